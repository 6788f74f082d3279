"""Answers a batch in two halves, side by side: its long posts and its short ones.

A search is a chain of small ops, which keeps only one core busy and pads every post to the longest.
The halves are two calls and not a loop, because a session runs such a loop's turns one by one.
"""

from collections.abc import Callable
from functools import wraps

import tensorflow as tf

Outputs = dict[str, tf.Tensor]
Method = Callable[..., Outputs]

# Costs are in bytes of a post, of which only the last words are read.
_REPLY_COST, _MOST_POST_COST = 60, 200
_LEAST_SPLIT_COST = 1000  # About eight posts.


def in_halves(method: Method) -> Method:
    """`method` takes the posts first, and none of its rows may depend on another."""
    half = tf.function(method, autograph=False)

    # With automatic control dependencies, one half would wait until the other had read its table.
    @tf.function(autograph=False, experimental_attributes={"_disable_acd": True})
    def both(*columns: tf.Tensor) -> Outputs:
        traced = half.get_concrete_function(*(tf.TensorSpec([None], c.dtype) for c in columns))
        order, cut = _longest_first(columns[0])

        def answer(rows: tf.Tensor) -> Outputs:
            return _inlinable(traced(*(tf.gather(column, rows) for column in columns)))

        def nothing() -> Outputs:
            kinds = traced.structured_outputs.items()
            return {name: tf.zeros([0, *kind.shape[1:]], kind.dtype) for name, kind in kinds}

        long = answer(order[:cut])
        short = _inlinable(tf.cond(cut < tf.size(order), lambda: answer(order[cut:]), nothing))
        places = tf.math.invert_permutation(order)
        return {name: tf.gather(tf.concat([long[name], short[name]], 0), places) for name in long}

    @wraps(method)
    def call(*columns: tf.Tensor) -> Outputs:
        return both(*columns)

    return call


def _inlinable(outputs: Outputs) -> Outputs:
    """A session inlines, and so optimises, only a function whose stateful ops are sure to run."""
    tf.compat.v1.get_default_graph().control_outputs.append(next(iter(outputs.values())).op)
    return outputs


def _longest_first(posts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The rows in that order, and how many of them hold half of the cost; all, if it is small."""
    sizes = tf.minimum(tf.strings.length(posts), _MOST_POST_COST)
    costs, order = tf.math.top_k(sizes + _REPLY_COST, tf.size(posts))
    total = tf.reduce_sum(costs)
    share = tf.where(total < _LEAST_SPLIT_COST, total, total // 2)
    return order, tf.math.count_nonzero(tf.cumsum(costs) <= share, dtype=tf.int32)
