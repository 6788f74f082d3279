"""The names under which weights are stored, and how one model takes over another's."""

from collections.abc import Collection, Iterator, Mapping

import keras
import numpy as np
import tensorflow as tf

# For a matrix whose rows stand for several inputs joined: how many rows each has, in order.
RowBlocks = Mapping[str, Mapping[str, int]]


def named_weights(layer: keras.Layer, prefix: str = "") -> dict[str, tf.Variable]:
    """Trainable weights, each under the `name`s that it and the layers above it were given.

    No name comes from an attribute or from Keras's numbering, so moving code changes none.
    """

    def walk(owner: keras.Layer, path: str) -> Iterator[tuple[str, tf.Variable]]:
        for part in vars(owner).values():
            if isinstance(part, keras.Variable) and part.trainable:
                yield path + part.name, part.value
            elif isinstance(part, keras.layers.RNN):
                yield from walk(part.cell, path)
            elif isinstance(part, keras.Layer):
                yield from walk(part, f"{path}{part.name}.")

    return dict(sorted(walk(layer, prefix), key=lambda named: named[0]))


def transfer(
    values: Mapping[str, np.ndarray],
    their_blocks: RowBlocks,
    weights: Mapping[str, tf.Variable],
    own_blocks: RowBlocks,
    growing: Collection[str] = (),
) -> list[str]:
    """Assigns `values` to `weights` by name, and lists what had nothing to start from.

    A matrix takes its rows input by input. It starts by ignoring an input that is new to it.
    A `growing` weight has a row for each token, and keeps its own rows for those that are new.
    """
    fresh = []
    for name, weight in weights.items():
        value = values.get(name)
        if value is None or value.shape[1:] != tuple(weight.shape[1:]):
            fresh.append(name)
            continue
        if name in growing:
            weight.assign(np.concatenate([value, weight.numpy()[len(value) :]]))
            continue
        theirs = their_blocks.get(name, {"": len(value)})
        stored = dict(zip(theirs, np.split(value, np.cumsum(list(theirs.values()))), strict=False))
        own = own_blocks.get(name, {"": weight.shape[0]})
        new = [block for block, rows in own.items() if rows and theirs.get(block) != rows]
        if new and len(new) == np.count_nonzero(list(own.values())):
            fresh.append(name)
            continue
        parts = [
            stored[block] if theirs.get(block) == rows else np.zeros((rows, *value.shape[1:]))
            for block, rows in own.items()
        ]
        weight.assign(np.concatenate(parts).astype(value.dtype))
        fresh += [f"{name} (new inputs)"] * bool(new)
    return fresh
