"""Attention weights over entries of which some are padding."""

import tensorflow as tf

from trainer.decoding.processors import IMPOSSIBLE


def masked_softmax(scores: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
    """Over the last axis. Absent entries get nothing, unless all are absent."""
    return tf.nn.softmax(scores + tf.cast(~present, scores.dtype) * IMPOSSIBLE)
