"""The BERT encoder (Devlin et al., 2019), pooled as in Sentence-BERT. No product sees padding."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from trainer.decoding.processors import IMPOSSIBLE
from trainer.models.ranker.architecture import Architecture

Tensors = Mapping[str, np.ndarray]
Dropout = Callable[[tf.Tensor], tf.Tensor]


class _Layout(NamedTuple):
    """Where the n tokens of some texts lie in a table of [texts, longest]."""

    places: tf.Tensor  # [n], counted row by row.
    tokens: tf.Tensor  # [texts, longest]: the token in each place.
    bias: tf.Tensor  # [texts, 1, 1, longest]: very low for padding.


class Bert(keras.Layer):
    """Ids are those of the model's own tokeniser. The word embeddings never move."""

    def __init__(self, sizes: Architecture, tensors: Tensors) -> None:
        super().__init__(name="bert", autocast=False)
        words, positions, types = (
            tensors[f"embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        self.words = _weight(self, "words", words, trainable=False)
        self.positions = _weight(self, "positions", positions + types[0], trainable=False)
        self.norm = LayerNorm("norm", tensors, "embeddings.LayerNorm", sizes.epsilon)
        self.blocks = [Block(sizes, tensors, at) for at in range(sizes.layers)]
        self.built = True

    def call(self, ids: tf.Tensor, real: tf.Tensor, *, dropout: Dropout) -> tf.Tensor:
        """[texts, longest] -> [texts, size], of unit length. `dropout` takes the real tokens."""
        longest, flags = tf.shape(ids)[1], tf.reshape(real, [-1])
        places = tf.cast(tf.squeeze(tf.where(flags), 1), tf.int32)
        layout = _Layout(
            places,
            tf.reshape(tf.cumsum(tf.cast(flags, tf.int32)) - 1, tf.shape(ids)),
            tf.cast(tf.where(real, 0.0, IMPOSSIBLE), self.compute_dtype)[:, None, None],
        )
        # A look-up in a variable itself would make TensorFlow copy it at every later read.
        words, positions = map(tf.convert_to_tensor, (self.words, self.positions))
        states = tf.gather(words, tf.gather(tf.reshape(ids, [-1]), places))
        states = dropout(self.norm(states + tf.gather(positions, places % longest)))
        for block in self.blocks:
            states = block(states, layout, dropout=dropout)
        totals = tf.math.unsorted_segment_sum(states, places // longest, tf.shape(ids)[0])
        return tf.math.l2_normalize(totals, 1)


class Block(keras.Layer):
    """h = norm(h + Attention(h));  h = norm(h + W gelu(U h)).  h is [n, size], in float32."""

    def __init__(self, sizes: Architecture, tensors: Tensors, layer: int) -> None:
        super().__init__(name=f"block_{layer}", autocast=False)
        self.heads, self.head_size = sizes.heads, sizes.size // sizes.heads
        at = f"encoder.layer.{layer}."
        parts = [f"{at}attention.self.{part}" for part in ("query", "key", "value")]
        self.attention_in = Linear("attention_in", tensors, *parts)
        self.attention_out = Linear("attention_out", tensors, f"{at}attention.output.dense")
        self.feed_forward_in = Linear("feed_forward_in", tensors, f"{at}intermediate.dense")
        self.feed_forward_out = Linear("feed_forward_out", tensors, f"{at}output.dense")
        self.attention_norm, self.feed_forward_norm = (
            LayerNorm(f"{name}_norm", tensors, f"{at}{stored}output.LayerNorm", sizes.epsilon)
            for name, stored in [("attention", "attention."), ("feed_forward", "")]
        )
        self.built = True

    def call(self, states: tf.Tensor, layout: _Layout, *, dropout: Dropout) -> tf.Tensor:
        attended = self.attention_out(self._attend(states, layout))
        states = self.attention_norm(states + dropout(tf.cast(attended, tf.float32)))
        changes = self.feed_forward_out(gelu(self.feed_forward_in(states)))
        return self.feed_forward_norm(states + dropout(tf.cast(changes, tf.float32)))

    def _attend(self, states: tf.Tensor, layout: _Layout) -> tf.Tensor:
        joined = tf.reshape(self.attention_in(states), [-1, 3 * self.heads, self.head_size])
        by_head = tf.transpose(tf.gather(joined, layout.tokens), [0, 2, 1, 3])
        queries, keys, values = tf.split(by_head, 3, 1)
        scores = tf.matmul(queries, keys, transpose_b=True) * self.head_size**-0.5 + layout.bias
        attended = tf.transpose(tf.matmul(tf.nn.softmax(scores), values), [0, 2, 1, 3])
        return tf.gather(tf.reshape(attended, [-1, self.heads * self.head_size]), layout.places)


class Linear(keras.Layer):
    """x W + b, for several stored layers at once.

    As constants, oneDNN would rearrange the weights only once. But that suits one number of rows,
    and after a batch a lone post is slower than before.
    """

    def __init__(self, name: str, tensors: Tensors, *stored: str) -> None:
        super().__init__(name=name, autocast=False)
        kernel, bias = (
            np.concatenate([tensors[f"{part}.{kind}"] for part in stored]).T
            for kind in ("weight", "bias")
        )
        self.kernel, self.bias = _weight(self, "kernel", kernel), _weight(self, "bias", bias)
        self.built = True

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        parts = inputs, self.kernel, self.bias
        inputs, kernel, bias = (tf.cast(part, self.compute_dtype) for part in parts)
        return tf.nn.bias_add(tf.matmul(inputs, kernel), bias)


class LayerNorm(keras.Layer):
    """g ⊙ (h − mean) / √(variance + ε) + b"""

    def __init__(self, name: str, tensors: Tensors, stored: str, epsilon: float) -> None:
        super().__init__(name=name, autocast=False)
        self.scale = _weight(self, "scale", tensors[f"{stored}.weight"])
        self.bias, self.epsilon = _weight(self, "bias", tensors[f"{stored}.bias"]), epsilon
        self.built = True

    def call(self, states: tf.Tensor) -> tf.Tensor:
        centred = states - tf.reduce_mean(states, 1, keepdims=True)
        variance = tf.reduce_mean(tf.square(centred), 1, keepdims=True)
        return centred * tf.math.rsqrt(variance + self.epsilon) * self.scale + self.bias


def gelu(values: tf.Tensor) -> tf.Tensor:
    """In float32. `tf.nn.gelu` takes erfc, which has no fast kernel for bfloat16."""
    values = tf.cast(values, tf.float32)
    return 0.5 * values * (1.0 + tf.math.erf(values * 0.5**0.5))


def _weight(
    layer: keras.Layer, name: str, values: np.ndarray, trainable: bool = True
) -> keras.Variable:
    options = {"trainable": trainable, "autocast": False, "name": name}
    return layer.add_weight(values.shape, lambda shape, dtype: tf.cast(values, dtype), **options)
