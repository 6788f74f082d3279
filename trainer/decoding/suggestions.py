"""Chooses replies to offer beside the best one: likely ones that say something else."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from trainer.data.sentences import END, PAD
from trainer.decoding import reranking
from trainer.decoding.search import SearchResult

_RARE = 2e-3  # A word of this share of the text weighs half as much as a very rare one.
_SAME_SUBSTANCE = 0.45
# How far an alternative may lie behind the best one, in nats.
_OPENING_MARGIN, _FLUENCY_MARGIN = 1.6, 0.6
_SYNONYMS = ("hi hey hello", "yes yeah yep yup ya sure ok okay", "no nope nah", "thanks thank")
_STEMS = {word: group for group in _SYNONYMS for word in group.split()}


class Alternatives(NamedTuple):
    """Replies that were each made to begin differently."""

    ids: tf.Tensor  # [rows, n, longest]
    log_probs: tf.Tensor  # [rows, n]
    opening_log_probs: tf.Tensor  # [rows, n]: of the choice that sets each apart.


class Suggester:
    """Two replies are the same in substance if the words that they share carry about half the
    weight of either. Rare words weigh most, and "I'm" is the same word as "Im".
    """

    def __init__(self, words: Sequence[str], counts: np.ndarray) -> None:
        """`words` are the vocabulary, and `counts` how often training saw each."""
        firsts: dict[str, int] = {}
        stems = np.array([firsts.setdefault(_stem(word), at) for at, word in enumerate(words)])
        shares = np.bincount(stems, counts, len(words)) / max(counts.sum(), 1)
        weights = _RARE / (_RARE + shares) * [any(map(str.isalnum, word)) for word in words]
        weights[: END + 1] = 0
        self._stems = tf.constant(stems, tf.int32)
        self._weights = tf.constant([*weights, 1.0], tf.float32)

    def __call__(self, reply: tf.Tensor, others: Alternatives, count: int) -> list[SearchResult]:
        """The `count` replies to offer after `reply` [rows, any]. Padding fills a place for which
        no alternative is good.

        A model goes on fluently from any opening, so an unlikely opening rules a reply out.
        """
        fluency = reranking.per_token(others.log_probs, others.ids)
        good = _near_best(others.opening_log_probs, _OPENING_MARGIN)
        good &= _near_best(tf.where(good, fluency, tf.float32.min), _FLUENCY_MARGIN)
        chosen, scores = list[SearchResult](), others.opening_log_probs + fluency
        for _ in range(count):
            good &= ~self._same(others.ids, reply[:, None])
            best, log_probs = reranking.best(others[:2], tf.where(good, scores, tf.float32.min))
            reply = tf.where(tf.reduce_any(good, 1, keepdims=True), best, PAD)
            chosen.append(SearchResult(reply, log_probs))
        return chosen

    def _same(self, first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        """[rows, n, a] and [rows, 1, b] -> [rows, n]"""
        size = self._stems.shape[0]
        first, second = (
            tf.where(ids < size, tf.gather(self._stems, tf.minimum(ids, size - 1)), ids)
            for ids in (first, second)
        )
        equal = first[..., None] == second[..., None, :]

        def covered(stems: tf.Tensor, shared: tf.Tensor) -> tf.Tensor:
            weights = tf.gather(self._weights, tf.minimum(stems, size))
            found = tf.reduce_sum(tf.where(shared, weights, 0.0), 2)
            return found >= _SAME_SUBSTANCE * tf.reduce_sum(weights, 2)

        return covered(first, tf.reduce_any(equal, 3)) | covered(second, tf.reduce_any(equal, 2))


def _near_best(scores: tf.Tensor, margin: float) -> tf.Tensor:
    return scores >= tf.reduce_max(scores, 1, keepdims=True) - margin


def _stem(word: str) -> str:
    return _STEMS.get(word, word.replace("'", ""))
