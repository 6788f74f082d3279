"""Runs a batch as groups of rows of like length, side by side.

A search is a chain of small ops, which keeps one core busy and pads every post to the longest.
Groups of equal cost fill the other cores, and need little padding.
"""

from collections.abc import Callable

import tensorflow as tf

Outputs = dict[str, tf.Tensor]

# Costs are in bytes of a post, of which only the last words are read.
_REPLY_COST, _MOST_POST_COST = 60, 200
_LEAST_SPLIT_COST, _GROUP_COST = 1200, 4500  # About 10 posts, and about 35.
_GROUPS_AT_ONCE = 8


def in_groups(method: Callable[..., Outputs], inputs: Outputs) -> Outputs:
    """`method(**inputs)`, for rows that do not depend on each other."""
    order, groups, count = _grouped(inputs["post"])
    # Traced here only for the shapes of its outputs; the loop calls the same trace.
    specs = {name: tf.TensorSpec([None], rows.dtype) for name, rows in inputs.items()}
    traced = unordered(method).get_concrete_function(**specs)
    kinds = traced.structured_outputs

    def run(group: tf.Tensor, done: Outputs) -> tuple[tf.Tensor, Outputs]:
        rows = tf.gather_nd(order, tf.where(groups == group))
        found = traced(**{name: tf.gather(column, rows) for name, column in inputs.items()})
        return group + 1, {name: tf.concat([done[name], found[name]], 0) for name in done}

    _, done = tf.while_loop(
        lambda group, _: group < count,
        run,
        (0, {name: tf.zeros([0, *kind.shape[1:]], kind.dtype) for name, kind in kinds.items()}),
        (
            tf.TensorShape([]),
            {name: tf.TensorShape([None, *kind.shape[1:]]) for name, kind in kinds.items()},
        ),
        parallel_iterations=_GROUPS_AT_ONCE,
    )
    places = tf.math.invert_permutation(order)
    return {name: tf.gather(rows, places) for name, rows in done.items()}


def unordered(
    method: Callable[..., Outputs], specs: list[tf.TensorSpec] | None = None
) -> tf.types.experimental.PolymorphicFunction:
    """A function that writes no state, so that one group need not wait for the last one's reads."""
    return tf.function(
        method, specs, autograph=False, experimental_attributes={"_disable_acd": True}
    )


def _grouped(posts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The rows from longest to shortest, the group of each of them, and the number of groups."""
    sizes = tf.minimum(tf.strings.length(posts), _MOST_POST_COST)
    costs, order = tf.math.top_k(sizes + _REPLY_COST, tf.size(posts))
    total = tf.reduce_sum(costs)
    # An even number keeps two cores busy to the end.
    count = tf.where(total < _LEAST_SPLIT_COST, 1, 2 * (total // (2 * _GROUP_COST) + 1))
    return order, tf.cumsum(costs, exclusive=True) // (total // count + 1), count
