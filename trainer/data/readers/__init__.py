"""Reads conversations, triples and word vectors from files as people have them."""

from trainer.data.readers.answers import read_answers
from trainer.data.readers.corpus import Corpus, FileReport
from trainer.data.readers.discovery import fingerprint, input_files
from trainer.data.readers.options import ReadOptions, TripleOptions
from trainer.data.readers.roles import side_of
from trainer.data.readers.triples import Triple, read_labelled_triples, read_triples
from trainer.data.readers.turns import Conversation, Turn
from trainer.data.readers.vectors import read_vectors

__all__ = [
    "Conversation",
    "Corpus",
    "FileReport",
    "ReadOptions",
    "Triple",
    "TripleOptions",
    "Turn",
    "fingerprint",
    "input_files",
    "read_answers",
    "read_labelled_triples",
    "read_triples",
    "read_vectors",
    "side_of",
]
