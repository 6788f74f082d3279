"""Reads a conversation: each distinct turn once, and then the turns in order."""

from typing import NamedTuple, Self

import keras
import tensorflow as tf

from trainer.config.schema import ModelConfig
from trainer.data.sentences import END, PAD
from trainer.models.layers.dense import Dense
from trainer.models.layers.gru import Gru

# Attention tells this many turns apart by their age. Older ones differ only in whose they are.
AGES = 8


class TurnLayout(NamedTuple):
    """Where the distinct turns of a batch of conversations lie in its rows."""

    turns: tf.Tensor  # [distinct, longest turn]: ids, an end mark, padding.
    tokens: tf.Tensor  # [rows, longest row]: each token's place in `turns`, flattened.
    order: tf.Tensor  # [rows, most turns]: a row's turns, oldest first, and then any.
    counts: tf.Tensor  # [rows]: how many turns each has.
    ages: tf.Tensor  # [rows, longest row]: 0 in the last turn, 1 in the one before; -1 at padding.

    @classmethod
    def of(cls, posts: tf.Tensor) -> Self:
        ends = tf.cast(posts == END, tf.int32)
        ages, counts = tf.cumsum(ends, 1, reverse=True) - 1, tf.reduce_sum(ends, 1)
        real = tf.where(posts != PAD)
        ids = tf.gather_nd(posts, real)
        turn = tf.cumsum(tf.gather_nd(ends, real), exclusive=True)
        offsets = tf.range(tf.size(turn)) - tf.searchsorted(turn, turn)
        total, longest = tf.reduce_sum(counts), tf.reduce_max(tf.pad(offsets, [(0, 1)])) + 1
        every = tf.scatter_nd(tf.stack([turn, offsets], 1), ids, [total, longest])
        digests, distinct = tf.unique(tf.bitcast(tf.fingerprint(every), tf.int64))
        firsts = tf.math.unsorted_segment_min(tf.range(total), distinct, tf.size(digests))
        places = tf.gather(distinct, turn) * longest + offsets
        steps = tf.range(tf.reduce_max(tf.pad(counts, [(0, 1)], constant_values=1)))
        order = tf.minimum(tf.cumsum(counts, exclusive=True)[:, None] + steps, total - 1)
        tokens = tf.scatter_nd(real, places, tf.shape(posts, tf.int64))
        return cls(tf.gather(every, firsts), tokens, tf.gather(distinct, order), counts, ages)

    @property
    def last(self) -> tf.Tensor:
        """[rows]: each row's last turn."""
        return tf.gather(self.order, self.counts - 1, batch_dims=1)

    def age_classes(self, dtype: str) -> tf.Tensor:
        """[rows, longest row, AGES], one-hot."""
        classes = tf.minimum(self.ages, AGES - 2 + self.ages % 2)
        return tf.one_hot(classes, AGES, dtype=dtype)


class HistoryEncoder(keras.Layer):
    """u = GRU over the turns' summaries, each marked as the model's own or the other side's.

    The post's summary gains W u, and every input of the decoder gains V u. Both start at zero, so
    a model that knew single posts starts as it was.
    """

    def __init__(self, config: ModelConfig, cudnn: bool) -> None:
        super().__init__(name="history")
        summary, size = 2 * config.encoder_size, config.decoder_size
        self.gru = Gru("gru", summary + 1, size, cudnn)
        self.parts = summary, config.embedding_size
        self.out = Dense("out", size, sum(self.parts), kernel_initializer="zeros")
        self.built = True

    def call(self, summaries: tf.Tensor, order: tf.Tensor, counts: tf.Tensor) -> list[tf.Tensor]:
        """[distinct turns, size] -> W u [rows, size] and V u [rows, embedding size]."""
        sides = [tf.pad(summaries, [(0, 0), (0, 1)], constant_values=side) for side in (-1, 1)]
        own = (counts[:, None] - tf.range(tf.shape(order)[1]) + 1) % 2
        places = order + own * tf.shape(summaries)[0]
        states, index = self.gru.over(tf.concat(sides, 0), places, counts)
        last = tf.gather(states, tf.gather(index, counts - 1, batch_dims=1))
        return tf.split(self.out(last), self.parts, 1)


def last_turns(posts: tf.Tensor) -> tf.Tensor:
    """[rows, longest last turn]: each conversation's last turn, with its end mark."""
    later_ends = tf.cumsum(tf.cast(posts == END, tf.int32), 1, reverse=True)
    starts, lengths = (
        tf.math.count_nonzero(of, 1, True, tf.int32) for of in (later_ends > 1, later_ends == 1)
    )
    columns = tf.range(tf.reduce_max(tf.pad(lengths, [(0, 1), (0, 0)], constant_values=1)))
    taken = tf.gather(posts, tf.minimum(starts + columns, tf.shape(posts)[1] - 1), batch_dims=1)
    return tf.where(columns < lengths, taken, PAD)
