"""Reads the post."""

import keras
import tensorflow as tf

from trainer.config import ModelConfig
from trainer.model.component import dense
from trainer.model.gru import Gru


class Encoder(keras.Layer):
    """A bidirectional GRU. With `sinh_encoder`: orthogonal weights of gain √2, and h = sinh(h)."""

    def __init__(self, inputs: int, config: ModelConfig, cudnn: bool) -> None:
        super().__init__()
        self.sinh = config.sinh_encoder

        def direction() -> Gru:
            names = ("kernel_initializer", "recurrent_initializer") if self.sinh else ()
            starts = {name: keras.initializers.Orthogonal(2**0.5) for name in names}
            return Gru(inputs, config.encoder_size, cudnn, **starts)

        self.forwards, self.backwards = direction(), direction()
        self.to_memory = dense(
            2 * config.encoder_size + inputs, config.decoder_size, use_bias=False
        )
        self.built = True

    def call(self, vectors: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """[rows, words, inputs] -> memory [rows, words, decoder size], summary h [rows, 2·size].

        Padding comes last in both directions, so it reaches no real word and needs no mask.
        """

        rows, words, _ = tf.unstack(tf.shape(vectors))
        starts, ends, columns = (
            tf.range(rows)[:, None] * words,
            lengths[:, None] - 1,
            tf.range(words),
        )
        mirrored = starts + tf.where(columns <= ends, ends - columns, columns)

        def take(sequences: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
            return tf.gather(tf.reshape(sequences, [-1, sequences.shape[-1]]), places)

        ahead, back = self.forwards(vectors), self.backwards(take(vectors, mirrored))
        last = tf.squeeze(starts + ends, 1)
        summary = tf.concat([take(ahead, last), take(back, last)], -1)
        memory = self.to_memory(tf.concat([ahead, take(back, mirrored), vectors], -1))
        return memory, tf.sinh(summary) if self.sinh else summary
