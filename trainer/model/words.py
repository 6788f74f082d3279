"""A distribution over the next word, in which generating and copying a word add up."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import tensorflow as tf

from trainer.data.sentences import PAD, UNKNOWN
from trainer.model.bands import Band, Listed, Scores, Span, pick, spread
from trainer.model.component import IMPOSSIBLE
from trainer.model.embedding import Projection


class Copy(NamedTuple):
    """With probability σ(gate) the word is the neighbour of a triple, drawn by `weights`."""

    gate: tf.Tensor  # [rows, positions]
    weights: tf.Tensor  # [rows, positions, triples]
    neighbours: tf.Tensor  # [rows, triples]; PAD where there is no triple.

    def matches(self, ids: tf.Tensor) -> tf.Tensor:
        """[rows, positions, triples]: whether the triple offers the word at that position."""
        return tf.equal(self.neighbours[:, None], ids[:, :, None]) & (ids[:, :, None] != PAD)


class Words(NamedTuple):
    """P(w) = (1 − γ) softmax(features)_w + γ Σ weights of the triples whose neighbour is w."""

    projection: Projection
    features: tf.Tensor  # [rows, positions, size]
    copy: Copy | None = None

    def log_prob(self, ids: tf.Tensor) -> tf.Tensor:
        """[rows, positions] -> the same shape, zero at padding.

        A word outside the vocabulary that no triple offers counts as the unknown word.
        """
        if self.copy is None:
            return self._generic_log_prob(ids)
        return tf.where(ids != PAD, _log_add(*self.by_route(ids, self.copy)), 0.0)

    def by_route(self, ids: tf.Tensor, copy: Copy) -> tuple[tf.Tensor, tf.Tensor]:
        """The log-probabilities of generating, and of copying, each word."""
        matches = copy.matches(ids)
        only_copied = (ids >= self.projection.words) & tf.reduce_any(matches, -1)
        generated = tf.math.log_sigmoid(-copy.gate) + self._generic_log_prob(ids)
        weight = tf.reduce_sum(tf.where(matches, copy.weights, 0.0), -1)
        copied = tf.math.log_sigmoid(copy.gate) + _log(weight)
        return tf.where(only_copied, IMPOSSIBLE, generated), copied

    def bands(self) -> list[Band]:
        """The distribution band by band, with rows and positions flattened into one axis."""
        features = tf.reshape(self.features, [-1, self.features.shape[-1]])
        spans = [Span(*band) for band in self.projection.bands]
        head = tf.nn.log_softmax(self.projection.logits(features, 0))
        common, *shares = tf.split(head, [spans[0].size, *[1] * (len(spans) - 1)], 1)

        def tail(band: int, rows: tf.Tensor | None) -> Scores:
            within = tf.nn.log_softmax(self.projection.logits(pick(features, rows), band))
            return Scores(spans[band], within + pick(shares[band - 1], rows))

        bands = [Band(tf.zeros([1, 1]), lambda rows: Scores(spans[0], pick(common, rows)))]
        bands += [Band(share, partial(tail, at + 1)) for at, share in enumerate(shares)]
        return bands if self.copy is None else _with_copies(bands, spans, self.copy)

    def _generic_log_prob(self, ids: tf.Tensor) -> tf.Tensor:
        real = tf.where(ids != PAD)
        known = tf.gather_nd(tf.where(ids < self.projection.words, ids, UNKNOWN), real)
        log_probs = self.projection.log_prob(tf.gather_nd(self.features, real), known)
        return tf.scatter_nd(real, log_probs, tf.shape(ids, tf.int64))


def _with_copies(bands: list[Band], spans: list[Span], copy: Copy) -> list[Band]:
    """Adds copying to each band, and one more band for neighbours outside the vocabulary."""
    positions, triples = tf.shape(copy.weights)[1], tf.shape(copy.weights)[2]
    gate = tf.reshape(copy.gate, [-1, 1])
    generic = tf.sigmoid(-gate)
    copied = tf.sigmoid(gate) * tf.reshape(copy.weights, [-1, triples])
    neighbours = tf.reshape(tf.tile(copy.neighbours, [1, positions]), [-1, triples])

    def copied_into(inside: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.where(inside, copied, 0.0), 1, keepdims=True)

    def mixed(scores: Callable[[tf.Tensor | None], Scores], rows: tf.Tensor | None) -> Scores:
        span, log_probs = scores(rows)
        extra = spread(span, pick(neighbours, rows), pick(copied, rows))
        return Scores(span, _log(pick(generic, rows) * tf.exp(log_probs) + extra))

    def outside(rows: tf.Tensor | None) -> Scores:
        ids = pick(neighbours, rows)
        listed = Listed.among(ids, spans[-1].stop)
        return Scores(listed, _log(spread(listed, ids, pick(copied, rows))))

    result = []
    for band, span in zip(bands, spans, strict=True):
        inside = (neighbours >= span.start) & (neighbours < span.stop)
        ceiling = _log(generic * tf.exp(band.ceiling) + copied_into(inside))
        result.append(Band(ceiling, partial(mixed, band.scores)))
    return [*result, Band(_log(copied_into(neighbours >= spans[-1].stop)), outside, False)]


def _log(probabilities: tf.Tensor) -> tf.Tensor:
    """log, with a finite value and gradient at zero."""
    return tf.where(probabilities > 0, tf.math.log(probabilities + 1e-30), IMPOSSIBLE)


def _log_add(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    return tf.reduce_logsumexp(tf.stack([first, second]), 0)
