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


class _Shortlisting(Index):
    """Reading a large table takes as long as the encoder. So it estimates each cosine from the
    table's principal directions, and works out only the highest ones exactly.
    """

    def __init__(self, vectors: np.ndarray) -> None:
        super().__init__(tf.Variable(vectors, trainable=False).value)
        self._directions = np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -_DIRECTIONS:]
        self._projected = tf.Variable(self._directions.T @ vectors.T, trainable=False)

    def cosines(self, vectors: tf.Tensor) -> tf.Tensor:
        estimates = tf.matmul(tf.matmul(vectors, self._directions), self._projected)
        best = tf.math.top_k(estimates, _SHORTLIST).indices
        exact = tf.matmul(self.vectors(best), vectors[:, :, None])[:, :, 0]
        rows = tf.broadcast_to(tf.range(tf.shape(best)[0])[:, None], tf.shape(best))
        return tf.tensor_scatter_nd_update(estimates, tf.stack([rows, best], 2), exact)


def fixed_index(vectors: np.ndarray) -> Index:
    if len(vectors) > _LARGE:
        return _Shortlisting(vectors)
    return Index(tf.Variable(vectors, trainable=False).value)
