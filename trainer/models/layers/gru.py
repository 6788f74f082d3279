"""A GRU with Keras's weights, whose loop holds nothing that can be done outside it."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf


class Gru(keras.Layer):
    """z, r = σ(W x + U s);  s' = z s + (1 − z) tanh(W_h x + r U_h s), with cuDNN's two biases.

    On a GPU, sequences go through the stock layer and so through cuDNN. Elsewhere that layer
    spends most of its time casting weights and slicing gates at every position.
    """

    def __init__(self, name: str, inputs: int, size: int, cudnn: bool, **options: Any) -> None:
        super().__init__(name=name)
        self.cudnn = cudnn
        self.stock = keras.layers.GRU(size, return_sequences=True, **options)
        self.stock.build((None, None, inputs))
        self.built = True

    def call(self, inputs: tf.Tensor, state: tf.Tensor | None = None) -> tf.Tensor:
        """[rows, positions, inputs] -> [rows, positions, size]: the state after each input."""
        if self.cudnn:
            return self.stock(inputs, initial_state=state)
        rows, positions, _ = tf.unstack(tf.shape(inputs))
        flat = tf.reshape(tf.transpose(inputs, [1, 0, 2]), [-1, inputs.shape[-1]])
        cell = self.cell()
        projected = tf.reshape(cell.project(flat), [positions, rows, 3 * self.stock.units])
        return tf.transpose(cell.scan(projected, state), [1, 0, 2])

    def over(self, vectors: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
        """[positions, rows, size], for `vectors` [n, inputs] at `places` [positions, rows]."""
        if self.cudnn:
            return tf.transpose(self(tf.gather(vectors, tf.transpose(places))), [1, 0, 2])
        cell = self.cell()
        return cell.scan(tf.gather(cell.project(vectors), places))

    def cell(self) -> "Cell":
        own = self.stock.cell
        kernel, recurrent, biases = (
            tf.cast(weight, self.compute_dtype)
            for weight in (own.kernel, own.recurrent_kernel, own.bias)
        )
        return Cell(kernel, recurrent, *tf.unstack(biases))


class Cell(NamedTuple):
    """The weights as tensors, read and cast once for a whole loop."""

    kernel: tf.Tensor
    recurrent_kernel: tf.Tensor
    bias: tf.Tensor
    recurrent_bias: tf.Tensor

    def project(self, inputs: tf.Tensor) -> tf.Tensor:
        return tf.nn.bias_add(tf.matmul(inputs, self.kernel), self.bias)

    def scan(self, projected: tf.Tensor, state: tf.Tensor | None = None) -> tf.Tensor:
        """[positions, rows, 3 · size] -> [positions, rows, size]."""
        if state is None:
            state = tf.zeros(
                [tf.shape(projected)[1], self.recurrent_kernel.shape[0]], projected.dtype
            )
        return tf.scan(self.step, projected, state)

    def step(self, state: tf.Tensor, projected: tf.Tensor) -> tf.Tensor:
        recurrent = tf.nn.bias_add(tf.matmul(state, self.recurrent_kernel), self.recurrent_bias)
        given, recalled = tf.split(projected, 3, 1), tf.split(recurrent, 3, 1)
        update, reset = tf.sigmoid(given[0] + recalled[0]), tf.sigmoid(given[1] + recalled[1])
        candidate = tf.tanh(given[2] + reset * recalled[2])
        return candidate + update * (state - candidate)
