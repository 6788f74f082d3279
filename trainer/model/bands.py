"""Parts of a word distribution that are computed only when they can matter."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf


class Span(NamedTuple):
    """The ids from `start` up to `stop`."""

    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    def columns(self, ids: tf.Tensor) -> tf.Tensor:
        """Each id's column; `size` or more for an id that is not here."""
        return tf.where(ids < self.start, self.size, ids - self.start) if self.start else ids

    def words(self, columns: tf.Tensor) -> tf.Tensor:
        return columns + self.start if self.start else columns


class Listed(NamedTuple):
    """Any ids, in rising order. It has the same methods as a Span."""

    ids: tf.Tensor

    @classmethod
    def among(cls, ids: tf.Tensor, least: int) -> "Listed":
        """The distinct `ids` from `least` up; never empty."""
        candidates = tf.concat([[least], tf.maximum(tf.reshape(ids, [-1]), least)], 0)
        return cls(tf.sort(tf.unique(candidates).y))

    @property
    def size(self) -> tf.Tensor:
        return tf.size(self.ids)

    def columns(self, ids: tf.Tensor) -> tf.Tensor:
        found = tf.reshape(tf.searchsorted(self.ids, tf.reshape(ids, [-1])), tf.shape(ids))
        return tf.where(self.words(tf.minimum(found, self.size - 1)) == ids, found, self.size)

    def words(self, columns: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.ids, columns)


class Scores(NamedTuple):
    span: Span | Listed
    values: tf.Tensor  # [rows, span's size]


class Band(NamedTuple):
    ceiling: tf.Tensor  # [rows, 1]: no word of the band scores above this.
    scores: Callable[[tf.Tensor | None], Scores]  # Of the given rows, or of all.
    generated: bool = True  # False for words that can only be copied.


def pick(values: tf.Tensor, rows: tf.Tensor | None) -> tf.Tensor:
    return values if rows is None else tf.gather(values, rows)


def spread(span: Span | Listed, ids: tf.Tensor, amounts: tf.Tensor) -> tf.Tensor:
    """[rows, n] twice -> [rows, span's size]: adds each amount to its id's column, if any."""
    columns = span.columns(ids)
    totals = tf.raw_ops.DenseBincount(input=columns, size=span.size, weights=amounts)
    totals.set_shape([None, span.size if isinstance(span, Span) else None])
    return totals
