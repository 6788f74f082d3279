"""Which pairs a run and its ancestors were trained on, so that none of them is ever held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import tensorflow as tf

from trainer.data import text
from trainer.data.sampling import chunks
from trainer.data.sentences import MARKS, UNKNOWN, Pairs, Sentences

_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class TrainedPairs:
    """A hash of each pair's words, which holds in any corpus and under any vocabulary."""

    digests: np.ndarray  # [pairs] uint64
    post_words: np.ndarray  # [pairs]: how much of the post's end its run read, and so hashed.

    @classmethod
    def of(cls, pairs: Pairs, words: Sequence[str], post_words: int) -> Self:
        """`pairs` are ids into `words`."""
        digests = np.unique(_pair_digests(pairs, _word_digests(words), post_words))
        return cls(digests, np.full(len(digests), post_words, np.int16))

    def joined(self, other: "TrainedPairs") -> "TrainedPairs":
        digests, firsts = np.unique(np.r_[self.digests, other.digests], return_index=True)
        return TrainedPairs(digests, np.r_[self.post_words, other.post_words][firsts])

    def holds(self, pairs: Pairs, words: Sequence[str]) -> np.ndarray:
        """[pairs] bool"""
        found, digests = np.zeros(len(pairs.posts), bool), _word_digests(words)
        for post_words in np.unique(self.post_words).tolist():
            found |= np.isin(_pair_digests(pairs, digests, post_words), self.digests)
        return found


NO_PAIRS = TrainedPairs(np.zeros(0, np.uint64), np.zeros(0, np.int16))


def _word_digests(words: Sequence[str]) -> np.ndarray:
    """Whatever their case. A lexicon holds a private detail as the unknown word."""
    plain = text.as_tensor([MARKS[UNKNOWN] if word == text.PRIVATE else word for word in words])
    return tf.strings.to_hash_bucket_fast(text.lower(plain), 2**63 - 1).numpy().astype(np.uint64)


def _pair_digests(pairs: Pairs, word_digests: np.ndarray, post_words: int) -> np.ndarray:
    digests = np.zeros(len(pairs.posts), np.uint64)
    for rows in chunks(len(digests)):
        posts, replies = pairs.posts.take(rows, last=post_words), pairs.replies.take(rows)
        digests[rows] = _digests(posts, word_digests) * _ODD + _digests(replies, word_digests)
    return digests


def _digests(sentences: Sentences, word_digests: np.ndarray) -> np.ndarray:
    """The sum, modulo 2⁶⁴, of a hash of each word and its position."""
    positions = np.arange(len(sentences.ids)) - np.repeat(sentences.offsets[:-1], sentences.lengths)
    mixed = (word_digests[sentences.ids] + positions.astype(np.uint64)) * _ODD
    mixed = (mixed ^ (mixed >> np.uint64(32))) * _ODD
    return np.diff(np.r_[np.uint64(0), np.cumsum(mixed)][sentences.offsets])
