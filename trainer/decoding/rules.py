"""What a reply may not say next, and what it must."""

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
        marks = tf.where(position < self.min_words, [[PAD, UNKNOWN, END]], [[PAD, UNKNOWN, PAD]])
        marks = tf.broadcast_to(marks, tf.shape(spoken) * [1, 0] + [0, 3])
        return tf.concat([marks, *self._repeats(spoken)], 1)

    def _repeats(self, spoken: tf.Tensor) -> list[tf.Tensor]:
        if self.no_repeat <= 1:
            return [spoken] * self.no_repeat
        reach = self.no_repeat - 1
        padded = tf.pad(spoken, [(0, 0), (reach, 0)])
        again = [padded[:, at : at - reach] == padded[:, at - reach, None] for at in range(reach)]
        completing = tf.where(tf.reduce_all(again, 0), spoken, PAD)
        if self.no_repeat == 2:
            return [completing]
        # "i i i" repeats no longer run, but it is a loop all the same.
        last = padded[:, -1:]
        return [completing, tf.where(last == padded[:, -2:-1], last, PAD)]


def without(scores: Scores, blocked: tf.Tensor) -> tf.Tensor:
    return scores.values + spread(scores.span, blocked, tf.fill(tf.shape(blocked), IMPOSSIBLE))
