"""Lets a discriminator's gradient reach the generator through the choice of a word."""

import keras
import tensorflow as tf

from trainer.data.sentences import PAD
from trainer.models.layers.distribution import TokenDistribution
from trainer.models.layers.embedding import TiedEmbedding


class ApproximateEmbedding(keras.Layer):
    """ê = Σ_j e_j P(j), with P = softmax(W_p(h + z) + b_p) and any copying mixed in.

    With `straight_through`, the value is the chosen word's own vector and only the gradient is
    ê's: a blurred vector is something that no real reply has, and that a discriminator spots.
    """

    def __init__(self, straight_through: bool) -> None:
        super().__init__()
        self.straight_through = straight_through
        self.built = True

    def __call__(
        self, predicted: TokenDistribution, chosen: tf.Tensor, embedding: TiedEmbedding
    ) -> tf.Tensor:
        # Keras's own __call__ would cast the copy weights, which must stay float32.
        return self.call(predicted, chosen, embedding)

    def call(
        self, predicted: TokenDistribution, chosen: tf.Tensor, embedding: TiedEmbedding
    ) -> tf.Tensor:
        """[rows, positions, size]. Nothing is computed where `chosen` is padding."""
        real = tf.where(chosen != PAD)
        shares = tf.exp(predicted.projection.log_probs(tf.gather_nd(predicted.features, real)))
        table = embedding(tf.range(embedding.vocabulary_size))
        expected = tf.matmul(tf.cast(shares, table.dtype), table)
        expected = tf.scatter_nd(real, expected, tf.shape(predicted.features, tf.int64))
        if predicted.copy is not None:
            gate = tf.cast(tf.sigmoid(predicted.copy.gate), expected.dtype)[..., None]
            copied = tf.matmul(
                tf.cast(predicted.copy.weights, gate.dtype), embedding(predicted.copy.sources)
            )
            expected += gate * (copied - expected)
        if not self.straight_through:
            return expected
        return embedding(chosen) + (expected - tf.stop_gradient(expected))
