"""Reads the post."""

from typing import NamedTuple

import keras
import tensorflow as tf

from trainer.config.schema import ModelConfig
from trainer.models.layers.dense import Dense
from trainer.models.layers.gru import Gru

_ROUNDING = 256


class Memory(NamedTuple):
    """What the decoder attends to. Rows that share a turn share its vectors."""

    table: tf.Tensor  # [any, decoder size]
    places: tf.Tensor  # [rows, words]

    def vectors(self) -> tf.Tensor:
        return tf.gather(self.table, self.places)


class Encoder(keras.Layer):
    """A bidirectional GRU. With `sinh_encoder`: orthogonal weights of gain √2, and h = sinh(h)."""

    def __init__(self, inputs: int, config: ModelConfig, cudnn: bool) -> None:
        super().__init__(name="encoder")
        self.sinh = config.sinh_encoder

        def direction(name: str) -> Gru:
            names = ("kernel_initializer", "recurrent_initializer") if self.sinh else ()
            starts = {name: keras.initializers.Orthogonal(2**0.5) for name in names}
            return Gru(name, inputs, config.encoder_size, cudnn, **starts)

        self.forwards, self.backwards = direction("forwards"), direction("backwards")
        self.to_memory = Dense(
            "to_memory", 2 * config.encoder_size + inputs, config.decoder_size, use_bias=False
        )
        self.built = True

    def call(
        self, vectors: tf.Tensor, places: tf.Tensor, lengths: tf.Tensor
    ) -> tuple[Memory, tf.Tensor]:
        """The memory, and the summary h [rows, 2 · size].

        `places` [rows, words] says which of `vectors` [n, inputs] each word is, so that a word's
        products are computed once however often it occurs.
        """
        ends, columns = lengths[:, None] - 1, tf.range(tf.shape(places)[1])
        mirrored = tf.where(columns <= ends, ends - columns, columns)
        ahead, index = self.forwards.over(vectors, places, lengths)
        back, _ = self.backwards.over(vectors, tf.gather(places, mirrored, batch_dims=1), lengths)
        last = tf.gather(index, lengths - 1, batch_dims=1)
        summary = tf.concat([tf.gather(ahead, last), tf.gather(back, last)], 1)

        words = tf.where(columns <= ends)
        real = rounded_up(words)
        from_back = tf.gather_nd(tf.gather(index, mirrored, batch_dims=1), real)
        states = tf.concat(
            [tf.gather(ahead, tf.gather_nd(index, real)), tf.gather(back, from_back)], 1
        )
        of_states, of_words = tf.split(
            tf.cast(self.to_memory.kernel, states.dtype), [states.shape[-1], vectors.shape[-1]]
        )
        table = tf.matmul(states, of_states)
        table += tf.gather(tf.matmul(vectors, of_words), tf.gather_nd(places, real))
        return Memory(table, numbered(words, places)), tf.sinh(summary) if self.sinh else summary


def rounded_up(places: tf.Tensor) -> tf.Tensor:
    """`places` [n, 2] and then some more, so that n takes few values: oneDNN compiles a product
    anew for each number of rows.
    """
    count = tf.shape(places)[0]
    return tf.pad(places, [(0, tf.where(count > _ROUNDING, -count % _ROUNDING, 0)), (0, 0)])


def numbered(real: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """In the shape of `like`: 0, 1, 2… at the places `real` [n, 2], and 0 elsewhere."""
    return tf.scatter_nd(real, tf.range(tf.shape(real)[0]), tf.shape(like, tf.int64))
