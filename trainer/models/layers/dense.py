"""A dense layer whose weights exist at once."""

from typing import Any

import keras
import tensorflow as tf


class Dense(keras.layers.Dense):
    """Built at once, since weights must exist before they are restored or mirrored."""

    def __init__(self, name: str, inputs: int, outputs: int, **options: Any) -> None:
        super().__init__(outputs, name=name, **options)
        self.build((None, inputs))

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        """Always as a matrix of rows, whose product and bias TensorFlow fuses into one op."""
        if inputs.shape.rank == 2:
            return super().call(inputs)
        outputs = super().call(tf.reshape(inputs, [-1, inputs.shape[-1]]))
        shaped = tf.reshape(outputs, tf.concat([tf.shape(inputs)[:-1], [self.units]], 0))
        shaped.set_shape([*inputs.shape[:-1], self.units])
        return shaped
