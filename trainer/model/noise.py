"""Stateless randomness, so that resuming and adding replicas change no draw."""

import itertools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf


class Noise:
    """The random draws of one training step.

    Each draw is made for the whole global batch, of which replica r holds rows r, r + n, …
    """

    def __init__(self, seed: int, step: Any, replica: Any = 0, replicas: int = 1) -> None:
        self._seed, self._step = seed, tf.cast(step, tf.int64)
        self._replica, self._replicas = replica, replicas
        self._draws = itertools.count()

    def uniform(self, shape: Sequence[Any]) -> tf.Tensor:
        return self._draw(tf.random.stateless_uniform, shape)

    def normal(self, shape: Sequence[Any]) -> tf.Tensor:
        return self._draw(tf.random.stateless_normal, shape)

    def _draw(self, sample: Any, shape: Sequence[Any]) -> tf.Tensor:
        key = tf.constant(self._seed << 16 | next(self._draws), tf.int64)
        whole = sample([shape[0] * self._replicas, *shape[1:]], tf.stack([key, self._step]))
        return whole if self._replicas == 1 else whole[self._replica :: self._replicas]


def dropout(values: tf.Tensor, rate: float, noise: Noise | None) -> tf.Tensor:
    """[rows, …, size]. A row keeps one mask for all its positions, which makes masks cheap."""
    if noise is None or not rate:
        return values
    shape = [tf.shape(values)[0], *[1] * (values.shape.rank - 2), values.shape[-1]]
    return values * tf.cast(
        tf.where(noise.uniform(shape) < rate, 0.0, 1 / (1 - rate)), values.dtype
    )


def uniform_by_key(keys: tf.Tensor, count: int, stream: int) -> tf.Tensor:
    """[rows, count] in (0, 1). A row's numbers depend on its own key, never on its batch-mates."""
    counters = keys[:, None] + (tf.range(count, dtype=tf.int64) + (stream << 32))
    digests = tf.bitcast(tf.fingerprint(tf.reshape(counters, [-1, 1])), tf.int64)
    return tf.reshape((tf.cast(digests % 2**23, tf.float32) + 0.5) / 2**23, [-1, count])
