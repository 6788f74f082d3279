"""Lets a discriminator's gradient reach the generator through the choice of a word."""

import keras
import tensorflow as tf

from trainer.data.sentences import PAD
from trainer.model.embedding import TiedEmbedding
from trainer.model.words import Words


class ApproximateEmbedding(keras.Layer):
    """ê = Σ_j e_j P(j), with P = softmax(W_p(h + z) + b_p) and any copying mixed in.

    With `straight_through`, the value is the chosen word's own vector and only the gradient is
    ê's: a blurred vector is something that no real reply has, and that a discriminator spots.
    """

    def __init__(self, straight_through: bool) -> None:
        super().__init__()
        self.straight_through = straight_through
        self.built = True

    def __call__(self, words: Words, chosen: tf.Tensor, embedding: TiedEmbedding) -> tf.Tensor:
        # Keras's own __call__ would cast the copy weights, which must stay float32.
        return self.call(words, chosen, embedding)

    def call(self, words: Words, chosen: tf.Tensor, embedding: TiedEmbedding) -> tf.Tensor:
        """[rows, positions, size]. Nothing is computed where `chosen` is padding."""
        real = tf.where(chosen != PAD)
        generic = Words(words.projection, tf.gather_nd(words.features, real)[:, None])
        parts = []
        for band in generic.bands():
            span, log_probs = band.scores(None)
            vectors = embedding(span.words(tf.range(span.size)))
            parts.append(tf.matmul(tf.cast(tf.exp(log_probs), vectors.dtype), vectors))
        expected = tf.scatter_nd(real, sum(parts), tf.shape(words.features, tf.int64))
        if words.copy is not None:
            gate = tf.cast(tf.sigmoid(words.copy.gate), expected.dtype)[..., None]
            copied = tf.matmul(
                tf.cast(words.copy.weights, gate.dtype), embedding(words.copy.neighbours)
            )
            expected += gate * (copied - expected)
        if not self.straight_through:
            return expected
        return embedding(chosen) + (expected - tf.stop_gradient(expected))
