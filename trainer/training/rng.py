"""Stateless randomness, so that resuming and adding replicas change no draw."""

import itertools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

_MASKS = 128


class Rng:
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

    def shared(self, shape: Sequence[Any]) -> tf.Tensor:
        """Uniform numbers that belong to no row, and are the same on every replica."""
        return tf.random.stateless_uniform(shape, self._key())

    def _draw(self, sample: Any, shape: Sequence[Any]) -> tf.Tensor:
        whole = sample([shape[0] * self._replicas, *shape[1:]], self._key())
        return whole if self._replicas == 1 else whole[self._replica :: self._replicas]

    def _key(self) -> tf.Tensor:
        return tf.stack([tf.constant(self._seed << 16 | next(self._draws), tf.int64), self._step])


def dropout(values: tf.Tensor, rate: float, rng: Rng | None) -> tf.Tensor:
    """[rows, …, size]. Each position takes one of a few fresh masks: drawing all is slow."""
    if rng is None or not rate:
        return values
    masks = tf.where(rng.shared([_MASKS, values.shape[-1]]) < rate, 0.0, 1 / (1 - rate))
    choices = tf.cast(rng.uniform(tf.unstack(tf.shape(values))[:-1]) * _MASKS, tf.int32)
    return values * tf.gather(tf.cast(masks, values.dtype), choices)
