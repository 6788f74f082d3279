"""Bounds the memory of a signature, whatever the size of its batch."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def in_pieces(work: Callable[[tf.Tensor], Any], sizes: tf.Tensor, most: int, blank: Any) -> Any:
    """Calls `work` with the numbers of `most` rows at a time, which are of similar `sizes`.

    `blank` is a nest of one row's outputs, for their types and shapes.
    """
    count = tf.size(sizes)
    order = tf.math.top_k(sizes, count).indices

    def next_piece(start: tf.Tensor, outputs: Any) -> tuple[tf.Tensor, Any]:
        rows = order[start : start + most]

        def placed(whole: tf.Tensor, part: tf.Tensor) -> tf.Tensor:
            return tf.tensor_scatter_nd_update(whole, rows[:, None], part)

        return start + most, tf.nest.map_structure(placed, outputs, work(rows))

    def repeated(row: tf.Tensor) -> tf.Tensor:
        return tf.gather([row], tf.zeros([count], tf.int32))

    start = 0, tf.nest.map_structure(repeated, blank)
    return tf.while_loop(lambda at, _: at < count, next_piece, start, parallel_iterations=1)[1]
