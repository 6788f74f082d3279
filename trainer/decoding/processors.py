"""Logit processors: which tokens a reply may not take next, and how its scores show that."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from trainer.data.sentences import END, PAD, UNKNOWN

IMPOSSIBLE = -1e9  # Stands for log 0 and stays finite in sums, in bfloat16 too.
_LONGEST_LOOP, _LEAST_REPEATED = 24, 8  # In tokens. A number may well have eight digits alike.

# Whether each reply so far [n, tokens], to the post of that number [n], may not be said.
Forbids = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


class Constraints(NamedTuple):
    min_words: int
    no_repeat: int  # No run of this many tokens occurs twice. 0 allows all repeats.
    first_tokens: tf.Tensor | None = None  # [posts, any]; PAD leaves the choice to the model.
    no_loops: bool = False  # For subwords, whose short runs must be free to repeat.
    forbids: Forbids | None = None

    def blocked(self, prefixes: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
        """[n, position] -> [n, any]: tokens that may not come next. PAD fills the spare places."""
        blocked = self._repeats(prefixes)
        if self.no_loops:
            blocked = tf.concat([blocked, _looping(prefixes)], 1)
        for mark in (PAD, UNKNOWN, _only(position < self.min_words, END)):
            blocked = tf.pad(blocked, [(0, 0), (0, 1)], constant_values=mark)
        return blocked

    def _repeats(self, prefixes: tf.Tensor) -> tf.Tensor:
        if self.no_repeat <= 1:
            return prefixes if self.no_repeat else prefixes[:, :0]
        reach = self.no_repeat - 1
        padded = tf.pad(prefixes, [(0, 0), (reach, 0)])
        tail = tf.split(padded[:, -reach:], reach, 1)
        again = (padded[:, at : at - reach] == token for at, token in enumerate(tail))
        completing = _only(reduce(tf.logical_and, again), prefixes)
        if self.no_repeat == 2:
            return completing
        # "i i i" repeats no longer run, but it is a loop all the same.
        return tf.concat([completing, _only(tail[-1] == tail[-2], tail[-1])], 1)


def _looping(prefixes: tf.Tensor) -> tf.Tensor:
    """[n, periods]: the token that would go on with a cycle that has had two laps, or PAD."""
    periods, back = np.arange(1, _LONGEST_LOOP + 1)[:, None], np.arange(_LONGEST_LOOP)
    recent = tf.pad(prefixes[:, ::-1], [(0, 0), (0, 2 * _LONGEST_LOOP)])
    again = recent[:, None, :_LONGEST_LOOP] == tf.gather(recent, back + periods, axis=1)
    cycles = tf.reduce_all(again | (back >= np.maximum(periods, _LEAST_REPEATED)), 2)
    return _only(cycles, recent[:, :_LONGEST_LOOP])


def block(scores: tf.Tensor, blocked: tf.Tensor) -> tf.Tensor:
    """Rules the columns `blocked` [n, any] out of `scores` [n, tokens]."""
    return scores + scatter_like(scores, blocked, tf.fill(tf.shape(blocked), IMPOSSIBLE))


def scatter_like(scores: tf.Tensor, columns: tf.Tensor, amounts: tf.Tensor) -> tf.Tensor:
    """Each row's amounts, added up by column, in the shape of `scores`. Later columns are lost."""
    size = scores.shape[1] or tf.shape(scores)[1]
    totals = tf.raw_ops.DenseBincount(input=columns, size=size, weights=amounts)
    totals.set_shape([None, scores.shape[1]])
    return totals


def _only(kept: tf.Tensor, tokens: tf.Tensor | int) -> tf.Tensor:
    """PAD, which is 0, where not `kept`. On so few numbers `tf.where` takes twice as long."""
    return tf.cast(kept, tf.int32) * tokens
