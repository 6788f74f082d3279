"""What a reply may not say next, and what it must."""

from functools import reduce
from typing import NamedTuple

import tensorflow as tf

from trainer.data.sentences import END, PAD, UNKNOWN
from trainer.model.bands import Scores, spread
from trainer.model.component import IMPOSSIBLE


class Rules(NamedTuple):
    min_words: int
    no_repeat: int  # No run of this many words occurs twice. 0 allows all repeats.
    first_words: tf.Tensor | None = None  # [rows]; PAD leaves the choice to the model.

    def blocked(self, spoken: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
        """[n, position] -> [n, any]: ids that may not come next. PAD fills the spare places."""
        blocked = self._repeats(spoken)
        for mark in (PAD, UNKNOWN, _only(position < self.min_words, END)):
            blocked = tf.pad(blocked, [(0, 0), (0, 1)], constant_values=mark)
        return blocked

    def _repeats(self, spoken: tf.Tensor) -> tf.Tensor:
        if self.no_repeat <= 1:
            return spoken if self.no_repeat else spoken[:, :0]
        reach = self.no_repeat - 1
        padded = tf.pad(spoken, [(0, 0), (reach, 0)])
        tail = tf.split(padded[:, -reach:], reach, 1)
        again = (padded[:, at : at - reach] == word for at, word in enumerate(tail))
        completing = _only(reduce(tf.logical_and, again), spoken)
        if self.no_repeat == 2:
            return completing
        # "i i i" repeats no longer run, but it is a loop all the same.
        return tf.concat([completing, _only(tail[-1] == tail[-2], tail[-1])], 1)


def _only(kept: tf.Tensor, ids: tf.Tensor | int) -> tf.Tensor:
    """PAD, which is 0, where not `kept`. On so few numbers `tf.where` takes twice as long."""
    return tf.cast(kept, tf.int32) * ids


def without(scores: Scores, blocked: tf.Tensor) -> tf.Tensor:
    return scores.values + spread(scores.span, blocked, tf.fill(tf.shape(blocked), IMPOSSIBLE))
