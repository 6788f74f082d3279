"""What the model's Keras components share."""

from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

IMPOSSIBLE = -1e9  # Stands for log 0 and stays finite in sums, in bfloat16 too.


class Dense(keras.layers.Dense):
    """Built at once, since weights must exist before they are restored or mirrored."""

    def __init__(self, inputs: int, outputs: int, **options: Any) -> None:
        super().__init__(outputs, **options)
        self.build((None, inputs))

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        """Always as a matrix of rows, whose product and bias TensorFlow fuses into one op."""
        if inputs.shape.rank == 2:
            return super().call(inputs)
        outputs = super().call(tf.reshape(inputs, [-1, inputs.shape[-1]]))
        shaped = tf.reshape(outputs, tf.concat([tf.shape(inputs)[:-1], [self.units]], 0))
        shaped.set_shape([*inputs.shape[:-1], self.units])
        return shaped


def masked_softmax(scores: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
    """Over the last axis. Absent entries get nothing, unless all are absent."""
    return tf.nn.softmax(scores + tf.cast(~present, scores.dtype) * IMPOSSIBLE)


def named_weights(layer: keras.Layer) -> dict[str, tf.Variable]:
    """Trainable weights by their path of attributes, which, unlike Keras's names, is stable."""

    def walk(owner: keras.Layer, prefix: str) -> Iterator[tuple[str, tf.Variable]]:
        for name, value in sorted(vars(owner).items()):
            if isinstance(value, keras.Variable) and value.trainable:
                yield prefix + name.lstrip("_"), value.value
            elif isinstance(value, keras.Layer):
                yield from walk(value, f"{prefix}{name}.")

    return dict(walk(layer, ""))
