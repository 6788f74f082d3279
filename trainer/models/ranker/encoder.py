"""The dual encoder: conversations and replies as vectors, whose cosine says how well they fit."""

import keras
import tensorflow as tf

from trainer.data.sentences import MARKS, PAD
from trainer.decoding.keys import post_keys
from trainer.models.layers.dense import Dense
from trainer.models.ranker.architecture import Architecture
from trainer.models.ranker.bert import Bert, Tensors, gelu
from trainer.training.rng import Rng, dropout

SCALE = 20.0  # From a cosine to a logit, as the default encoders were trained.
SHIFT = len(MARKS)  # From the model's own ids to those of a table.

_NEAR_TURNS = 2  # Before the last. Each is read apart from those further back.
_HIDDEN_SIZE = 384


class DualEncoder(keras.Layer):
    """Each turn has one vector e, both as a reply and as part of the conversations after it.

    A conversation that ends in turn t is unit(e[t] + W gelu(A e[t] + B h)), where h joins e[t − 1],
    e[t − 2] and each side's sum of earlier turns. W and B start at zero: the model starts as the
    sentence encoder, and ignores history unless the corpus has some.
    """

    def __init__(
        self, sizes: Architecture, tensors: Tensors, history_turns: int, dropout_rate: float
    ) -> None:
        super().__init__(autocast=False)
        self.size, self.history_turns, self.dropout_rate = sizes.size, history_turns, dropout_rate
        self.bert = Bert(sizes, tensors)
        self.last = Dense("last_turn", self.size, _HIDDEN_SIZE)
        self.history = Dense(
            "history",
            (_NEAR_TURNS + 2) * self.size,
            _HIDDEN_SIZE,
            use_bias=False,
            kernel_initializer="zeros",
        )
        self.out = Dense("conversation", _HIDDEN_SIZE, self.size, kernel_initializer="zeros")
        self.built = True

    def turns(self, table: tf.Tensor, rng: Rng | None = None) -> tf.Tensor:
        """[turns, tokens] -> [turns, size]. A turn that occurs twice is encoded once."""
        digests, copies = tf.unique(tf.bitcast(tf.fingerprint(table), tf.int64))
        firsts = tf.math.unsorted_segment_min(tf.range(tf.size(copies)), copies, tf.size(digests))
        table, keys = tf.gather(table, firsts), None
        if rng is not None:
            places = tf.where(table != PAD)
            keys = tf.gather(post_keys(table), places[:, 0]) + places[:, 1]
        vectors = self.bert(
            table - SHIFT,
            table != PAD,
            dropout=lambda values: dropout(values, self.dropout_rate, rng, keys),
        )
        return tf.gather(vectors, copies)

    def conversations(self, turns: tf.Tensor, owners: tf.Tensor, lasts: tf.Tensor) -> tf.Tensor:
        """[n, size], for those that end in the rows `lasts` [n] of `turns` [turns, size].

        `owners` [turns] is sorted, and says which conversation each turn is of.
        """
        last = tf.gather(turns, lasts)
        depths = lasts - tf.gather(tf.searchsorted(owners, owners), lasts)
        hidden = self.last(last * self.size**0.5)
        hidden += tf.cond(
            tf.reduce_any(depths > 0),
            lambda: self.history(self._history(turns, lasts, depths) * self.size**0.5),
            lambda: tf.zeros_like(hidden),
        )
        return tf.math.l2_normalize(last + tf.cast(self.out(gelu(hidden)), tf.float32), 1)

    def _history(self, turns: tf.Tensor, lasts: tf.Tensor, depths: tf.Tensor) -> tf.Tensor:
        pairs = max(2, -(-self.history_turns // 2))
        steps = tf.range(1, 2 * pairs + 1)
        seen = tf.cast(steps <= tf.minimum(depths[:, None], self.history_turns), tf.float32)
        earlier = tf.gather(turns, tf.maximum(lasts[:, None] - steps, 0)) * seen[:, :, None]
        earlier = tf.reshape(earlier, [-1, pairs, 2 * self.size])
        counts = tf.reduce_sum(seen[:, _NEAR_TURNS:], 1, keepdims=True)
        far = tf.reduce_sum(earlier[:, 1:], 1) * tf.math.rsqrt(tf.maximum(counts / 2, 1.0))
        return tf.concat([earlier[:, 0], far], 1)
