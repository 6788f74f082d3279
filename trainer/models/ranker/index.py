"""The cosines of a vector to those of a bank's replies."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

_LARGE = 8000
_DIRECTIONS, _SHORTLIST = 64, 256


class Index:
    def __init__(self, table: Callable[[], tf.Tensor]) -> None:
        """`table` gives the replies' vectors, [replies, size]."""
        self._table = table

    def vectors(self, rows: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._table(), rows)

    def cosines(self, vectors: tf.Tensor) -> tf.Tensor:
        """[rows, size] -> [rows, replies]"""
        return tf.matmul(vectors, self._table(), transpose_b=True)


def fixed_index(vectors: np.ndarray) -> Index:
    return Index(tf.Variable(vectors, trainable=False).value)
