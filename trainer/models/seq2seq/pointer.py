"""Attention that picks a word of the conversation to copy (See et al., 2017)."""

import keras
import tensorflow as tf

from trainer.config.schema import ModelConfig
from trainer.data.sentences import END
from trainer.models.layers.dense import Dense


class Pointer(keras.Layer):
    """score_i = (W s) · m_i / ⁴√size + (v · s + b) [word i follows the word that was just said].

    The second term carries a copy on through a name of several words, even unknown ones, whose
    vectors are all the same.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(name="pointer")
        self.query = Dense("query", config.decoder_size, config.decoder_size, use_bias=False)
        self.follow = Dense(
            "follow", config.decoder_size, 1, bias_initializer=keras.initializers.Constant(1.0)
        )
        self.built = True

    def continuing(self, states: tf.Tensor, previous: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
        """The second term [rows, positions, words], for the words `previous` [rows, positions]."""
        before = tf.pad(tokens[:, :-1], [(0, 0), (1, 0)], constant_values=END)
        follows = previous[:, :, None] == before[:, None]
        return tf.cast(follows, states.dtype) * (4 * self.follow(states))
