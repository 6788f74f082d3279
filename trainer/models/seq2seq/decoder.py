"""The decoder's hidden layers."""

import keras
import tensorflow as tf

from trainer.config.schema import ModelConfig
from trainer.models.layers.dense import Dense
from trainer.models.layers.gru import Gru
from trainer.models.seq2seq.encoder import numbered, rounded_up


class Decoder(keras.Layer):
    """s_0 = tanh(W h);  s_t = GRU(s_{t−1}, x_t);  c_t = Σ_i softmax_i(s_t · m_i / ⁴√size) m_i.

    s_0 is read for the first word, so there is no start mark. Attention is not fed back, so a
    whole known reply is one call of the GRU.
    """

    def __init__(self, inputs: int, readings: int, config: ModelConfig, cudnn: bool) -> None:
        super().__init__(name="decoder")
        self.size = config.decoder_size
        self.bridge = Dense("bridge", 2 * config.encoder_size, self.size)
        self.gru = Gru("gru", inputs, self.size, cudnn)
        self.readout = Dense("readout", readings, 2 * config.embedding_size)
        self.built = True

    def call(self, state: tf.Tensor, inputs: tf.Tensor) -> tf.Tensor:
        """The state after one input [rows, inputs]."""
        cell = self.gru.cell()
        return cell.step(state, cell.project(inputs))

    def unroll(self, state: tf.Tensor, inputs: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        """[rows, positions, size]: the state after each input, as far as each row's length."""
        real = tf.where(tf.sequence_mask(lengths, tf.shape(inputs)[1]))
        places = numbered(real, inputs[:, :, 0])
        return tf.gather(
            *self.gru.over(tf.gather_nd(inputs, rounded_up(real)), places, lengths, state)
        )

    def features(self, readings: tf.Tensor) -> tf.Tensor:
        """f = W a ⊙ 2σ(V a), for a = [s; c; …]: the gate lets state and context interact."""
        values, gates = tf.split(self.readout(readings), 2, -1)
        return values * (2 * tf.sigmoid(gates))

    def scores(self, queries: tf.Tensor, memory: tf.Tensor) -> tf.Tensor:
        """[rows, positions, size] over [rows, words, size] -> [rows, positions, words]."""
        return tf.matmul(queries * self.size**-0.25, memory, transpose_b=True)
