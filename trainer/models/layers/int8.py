"""A frozen product in 8-bit integers, on a kernel that only x86 builds of TensorFlow have."""

import math

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_library

_LARGEST = 127.0
_LARGEST_WEIGHT = 63.0  # Without VNNI, the kernel adds pairs of products in 16 bits.
_ZERO = 128.0  # Rows are unsigned, since the kernel halves the weights for signed ones.
_WIDEST_ROTATION = 64


class Int8Linear(keras.Layer):
    """x W ≈ s t ⊙ round(x H / s) round(Hᵀ W / t), with an s for each row and a t for each column.

    A few of a language model's activations are so large that the rest would round to zero. The
    rotation H spreads each over its neighbours first (Ashkboos et al., 2024).
    """

    def __init__(self, kernel: np.ndarray) -> None:
        """`kernel` is [inputs, outputs]."""
        super().__init__(autocast=False)
        inputs, outputs = kernel.shape
        self._rotation = _hadamard(math.gcd(inputs, _WIDEST_ROTATION))
        blocks = kernel.astype(np.float32).reshape(-1, len(self._rotation), outputs)
        rotated = (self._rotation.T @ blocks).reshape(inputs, outputs)
        scales = np.maximum(np.abs(rotated).max(0), 1e-12) / _LARGEST_WEIGHT
        rounded = np.rint(rotated / scales)
        self.kernel = tf.Variable(rounded[None, None].astype(np.int8), trainable=False)
        self._scales, self._bias = scales, -_ZERO * rounded.sum(0)
        self.built = True

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        """[n, inputs] -> [n, outputs], in float32. It runs only in a traced graph."""
        rotated = tf.matmul(tf.reshape(inputs, [-1, len(self._rotation)]), self._rotation)
        rotated = tf.reshape(rotated, [-1, self.kernel.shape[2]])
        scales = tf.reduce_max(tf.abs(rotated), 1, keepdims=True) / _LARGEST + 1e-20
        rounded = tf.cast(rotated * (1 / scales) + (_ZERO + 0.5), tf.uint8)
        return _product(rounded, self.kernel, self._bias) * self._scales * scales


def _product(rows: tf.Tensor, kernel: tf.Variable, bias: np.ndarray) -> tf.Tensor:
    """As a 1×1 convolution, which keeps the kernel in the layout that it multiplies by.

    MatMul repacks it at each call, and without VNNI the quantised MatMul is 500 times slower.
    """
    factors = tf.bitcast(rows[None, None], tf.quint8), tf.bitcast(kernel, tf.qint8)
    ranges = 0.0, 255.0, -_LARGEST, _LARGEST  # Each integer stands for itself.
    product, _, _ = op_def_library.apply_op(
        "_FusedQuantizedConv2D",
        "int8_product",
        device_inputs=[],
        host_inputs=[*factors, bias, *ranges],
        Tdevice_outputs=[],
        Thost_outputs=[tf.qint32, tf.float32, tf.float32],
        Tbias=tf.float32,
        Tsummand=tf.qint32,
        fused_ops=["BiasAdd"],
        strides=[1, 1, 1, 1],
        padding="VALID",
        **dict.fromkeys(["is_filter_const", "is_bias_const"], True),
        **dict.fromkeys(["Tinput", "Tfilter", "out_type", "data_format"]),
        **dict.fromkeys(["explicit_paddings", "dilations", "alpha"]),
    )[1]
    return tf.reshape(tf.cast(tf.bitcast(product, tf.int32), tf.float32), [-1, kernel.shape[3]])


def _hadamard(size: int) -> np.ndarray:
    """Orthogonal, for a size that is a power of two."""
    if size == 1:
        return np.ones((1, 1), np.float32)
    return (np.kron([[1, 1], [1, -1]], _hadamard(size // 2)) / 2**0.5).astype(np.float32)
