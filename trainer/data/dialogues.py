"""A corpus, ready for any model: its pairs as ids, its lexicon and its word vectors."""

import tempfile
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from trainer.config import DataConfig
from trainer.data.lexicon import Lexicon
from trainer.data.readers import Corpus, read_vectors
from trainer.data.sentences import MARKS, Pairs
from trainer.data.splits import split_pairs
from trainer.data.turns import read_turns
from trainer.data.vectors import compute_vectors
from trainer.data.vocabulary import build_lexicon
from trainer.errors import InputError

_LEAST_VECTOR_COVERAGE = 0.1


@dataclass(frozen=True)
class HeldOut:
    """Pairs that are also kept as text, since a model is evaluated from text to text."""

    pairs: Pairs
    posts: list[str]
    replies: list[str]

    def take(self, rows: np.ndarray) -> "HeldOut":
        posts, replies = ([side[row] for row in rows] for side in (self.posts, self.replies))
        return HeldOut(self.pairs.take(rows), posts, replies)


@dataclass(frozen=True)
class Dialogues:
    lexicon: Lexicon
    vectors: np.ndarray  # [lexicon's words, size]; zero for a word that has none.
    train: Pairs
    valid: HeldOut
    test: HeldOut
    report: dict[str, Any]  # What was read, kept and dropped.


def prepare_dialogues(corpus: Corpus, config: DataConfig, parent: Lexicon | None) -> Dialogues:
    dropped: Counter[str] = Counter()
    with tempfile.TemporaryFile() as spool:
        turns = read_turns(corpus, max(config.max_post_words, config.max_reply_words + 1), spool)
        splits = split_pairs(turns, config, dropped)
        valid, test = splits["valid"], splits["test"]
        valid_texts = turns.texts(valid), turns.texts(valid + 1)
        test_texts = turns.texts(test), turns.texts(test + 1)
        first = splits["train"][:3]
        examples = list(zip(turns.texts(first), turns.texts(first + 1), strict=True))
    pairs = {
        name: Pairs(
            turns.sentences.take(posts, last=config.max_post_words), turns.sentences.take(posts + 1)
        )
        for name, posts in splits.items()
    }
    forms, private_details = turns.forms, turns.private_details
    del turns  # As large as the pairs themselves.
    lexicon, ids = build_lexicon(forms, pairs["train"], config, parent)
    pairs = {name: split.renumbered(ids) for name, split in pairs.items()}
    vectors = _vectors(pairs["train"], lexicon, config)
    report = {
        "pairs": {name: len(posts) for name, posts in splits.items()},
        "vocabulary": lexicon.size,
        "dropped": dict(dropped + corpus.dropped),
        "private_details_removed": private_details,
        "reply_tokens": len(pairs["train"].replies.ids) + len(pairs["train"].replies),
        "vectors": "given" if config.vectors else "computed",
        "files": [file._asdict() for file in corpus.files],
        "ignored_files": corpus.ignored,
        "examples": examples,
    }
    held_out = HeldOut(pairs["valid"], *valid_texts), HeldOut(pairs["test"], *test_texts)
    return Dialogues(lexicon, vectors, pairs["train"], *held_out, report)


def _vectors(train: Pairs, lexicon: Lexicon, config: DataConfig) -> np.ndarray:
    if not config.vectors:
        # The run's seed stays out of this, so that all runs on a corpus share one yardstick.
        return compute_vectors(train, lexicon, config.vector_size, seed=0)
    vectors = read_vectors(config.vectors, lexicon.words, config.vectors_encoding)
    vectors[: len(MARKS)] = 0
    words = [at for at in range(len(MARKS), lexicon.size) if lexicon.words[at][0].isalpha()]
    covered = int(vectors[words].any(axis=1).sum())
    if covered < _LEAST_VECTOR_COVERAGE * len(words):
        raise InputError(
            f"{config.vectors}: has vectors for only {covered} of the vocabulary's {len(words)} "
            "words. Give vectors in the corpus's language, or leave --vectors out to compute them."
        )
    return vectors
