"""Streams a corpus through the tokeniser, keeping only ids in memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import IO

import numpy as np
import tensorflow as tf

from trainer.data import text
from trainer.data.readers import Conversation
from trainer.data.sentences import Sentences, hashed
from trainer.data.speakers import answering

SPLITS = ("train", "valid", "test")
_CHARACTERS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Turns:
    """Every turn of a corpus, in order."""

    sentences: Sentences  # Ids into `pieces`. A long turn keeps its end.
    pieces: list[str]
    words: list[str]
    word_ids: np.ndarray  # [pieces]: each one's place in `words`.
    digests: np.ndarray  # Equal for turns with the same words.
    conversations: np.ndarray
    splits: np.ndarray  # Positions in SPLITS.
    answers: np.ndarray  # Whether the turn's speaker is one whose turns are replies.
    speakers: dict[bool, Counter[str]]  # Turns by speaker, of those who answer and of the others.
    spool: IO[bytes]
    spool_offsets: np.ndarray

    @cached_property
    def depths(self) -> np.ndarray:
        """How many turns come before each in its conversation."""
        firsts = np.searchsorted(self.conversations, self.conversations)
        return (np.arange(len(firsts)) - firsts).astype(np.int32)

    @cached_property
    def history_digests(self) -> np.ndarray:
        """Equal for turns up to which two conversations are the same."""
        totals = np.r_[np.uint64(0), np.cumsum(hashed(self.digests, self.depths))]
        return totals[1:] - totals[np.arange(len(self.depths)) - self.depths]

    def owners(self, rows: np.ndarray) -> np.ndarray:
        """A number for the conversation of each of these turns. One that begins with the last turn
        of the one before, as the rows of a file of pairs may, goes on with that one.
        """
        return np.cumsum((self.depths == 0) & (self.digests != np.roll(self.digests, 1)))[rows]

    def in_words(self, rows: np.ndarray) -> Sentences:
        return self.sentences.take(rows).renumbered(self.word_ids)

    def texts(self, rows: np.ndarray) -> list[str]:
        """The given turns as they were written."""
        found = []
        for start, stop in zip(self.spool_offsets[rows], self.spool_offsets[rows + 1], strict=True):
            self.spool.seek(start)
            found.append(self.spool.read(stop - start).decode().replace(text.TURN_SEPARATOR, " "))
        return found


def read_turns(
    corpus: Iterable[Conversation], reply_as: str, longest: int, spool: IO[bytes]
) -> Turns:
    """Tokenises `corpus`. Texts go to `spool`, since only the held-out ones are needed again."""
    pieces: dict[bytes, int] = defaultdict(count().__next__)
    ids, lengths, digests, sizes = [], [], [], [np.zeros(1, np.int32)]
    turn_counts, splits, answers = list[int](), bytearray(), bytearray()
    speakers: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
    for chunk in _chunks(corpus):
        for conversation in chunk:
            names = [turn.speaker for turn in conversation.turns]
            learnt = answering(names, reply_as)
            for name in names:
                answers.append(name in learnt)
                speakers[name in learnt][name] += 1
            turn_counts.append(len(names))
            splits.append(SPLITS.index(conversation.split or "train"))
        written = text.as_tensor([turn.text for talk in chunk for turn in talk.turns])
        sentences, turn_digests = _number(written, pieces)
        sentences = sentences.take(np.arange(len(sentences)), last=longest)
        ids.append(sentences.ids)
        lengths.append(sentences.lengths.astype(np.int32))
        digests.append(turn_digests)
        spool.write(b"".join(written.numpy()))
        sizes.append(tf.strings.length(written).numpy())
    words, word_ids = tf.unique(text.to_words(tf.constant(list(pieces), tf.string)))
    return Turns(
        Sentences.from_lengths(_joined(ids, np.int32), _joined(lengths, np.int32)),
        [piece.decode() for piece in pieces],
        text.as_strings(words),
        word_ids.numpy(),
        _joined(digests, np.int64).astype(np.uint64),
        np.repeat(np.arange(len(turn_counts), dtype=np.int32), turn_counts),
        np.repeat(np.frombuffer(splits, np.int8), turn_counts),
        np.frombuffer(answers, bool),
        speakers,
        spool,
        np.cumsum(np.concatenate(sizes), dtype=np.int64),
    )


def _chunks(corpus: Iterable[Conversation]) -> Iterator[list[Conversation]]:
    chunk, size = [], 0
    for conversation in corpus:
        chunk.append(conversation)
        size += sum(len(turn.text) + 1 for turn in conversation.turns)
        if size >= _CHARACTERS_AT_ONCE:
            yield chunk
            chunk, size = [], 0
    if size:
        yield chunk


def _number(written: tf.Tensor, pieces: dict[bytes, int]) -> tuple[Sentences, np.ndarray]:
    """The texts as ids of pieces, and a hash of each one's words."""
    found, rows = text.pieces(written)
    distinct, places = tf.unique(found)
    ids = np.array([pieces[piece] for piece in distinct.numpy()], np.int32)[places.numpy()]
    words = tf.gather(text.to_words(distinct), places)
    joined = tf.strings.unsorted_segment_join(words, rows, len(written), separator=" ")
    digests = tf.strings.to_hash_bucket_fast(joined, 2**63 - 1).numpy()
    return Sentences.from_lengths(ids, np.bincount(rows.numpy(), minlength=len(written))), digests


def _joined(parts: list[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate([np.empty(0, dtype), *parts])
