"""Reads the post."""

import keras
import tensorflow as tf

from trainer.config.schema import ModelConfig
from trainer.models.layers.dense import Dense
from trainer.models.layers.gru import Gru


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
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The memory [rows, words, decoder size], and the summary h [rows, 2 · size].

        `places` [rows, words] says which of `vectors` [n, inputs] each word is, so that a word's
        products are computed once however often it occurs. Padding comes last in both directions,
        so it reaches no real word and needs no mask.
        """
        rows, words = tf.unstack(tf.shape(places))
        ends, columns, row = lengths[:, None] - 1, tf.range(words), tf.range(rows)[:, None]
        mirrored = tf.where(columns <= ends, ends - columns, columns)

        def take(states: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
            return tf.gather(tf.reshape(states, [-1, states.shape[-1]]), positions * rows + row)

        ahead = self.forwards.over(vectors, tf.transpose(places))
        back = self.backwards.over(vectors, tf.transpose(tf.gather(places, mirrored, batch_dims=1)))
        summary = tf.squeeze(tf.concat([take(ahead, ends), take(back, ends)], -1), 1)
        states = tf.concat([take(ahead, columns), take(back, mirrored)], -1)
        of_states, of_words = tf.split(
            tf.cast(self.to_memory.kernel, states.dtype), [states.shape[-1], vectors.shape[-1]]
        )
        memory = tf.matmul(tf.reshape(states, [-1, states.shape[-1]]), of_states)
        memory = tf.reshape(memory, [rows, words, memory.shape[-1]])
        memory += tf.gather(tf.matmul(vectors, of_words), places)
        return memory, tf.sinh(summary) if self.sinh else summary
