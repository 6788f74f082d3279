"""Attention weights over entries of which some are padding."""

import tensorflow as tf

from trainer.decoding.processors import IMPOSSIBLE


def masked_softmax(scores: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
    """Over the last axis. Absent entries get nothing, unless all are absent."""
    masked = scores + tf.cast(~present, scores.dtype) * IMPOSSIBLE
    # Inside a loop Grappler can lose the rank, and then logs an error that no log level hides.
    return tf.nn.softmax(tf.ensure_shape(masked, [None] * masked.shape.rank))
