"""The CCM authors' perplexity tells the model, at each word, whether to copy or to generate."""

import numpy as np
import tensorflow as tf

from trainer.data.batches import Examples
from trainer.data.sentences import PAD
from trainer.model.generator import Generator

_ROWS_AT_ONCE = 128


def oracle_gate_gains(model: Generator, examples: Examples) -> np.ndarray:
    """[pairs]: what being told adds to each reply's log-probability; zero without a gate."""
    gains = np.zeros(len(examples.topics))
    if model.gate is None:
        return gains

    @tf.function(reduce_retracing=True, autograph=False)
    def gain(posts: tf.Tensor, replies: tf.Tensor, topics: tf.Tensor) -> tf.Tensor:
        words = model.predict(model.with_topics(model.encode(posts), topics), replies)
        assert words.copy is not None
        generated, copied = words.by_route(replies, words.copy)
        told = tf.where(
            tf.reduce_any(words.copy.matches(replies), -1),
            copied - tf.math.log_sigmoid(words.copy.gate),
            generated - tf.math.log_sigmoid(-words.copy.gate),
        )
        return tf.reduce_sum(tf.where(replies != PAD, told - words.log_prob(replies), 0.0), 1)

    order = np.argsort(examples.pairs.replies.lengths, kind="stable")
    for start in range(0, len(order), _ROWS_AT_ONCE):
        rows = order[start : start + _ROWS_AT_ONCE]
        gains[rows] = gain(*map(tf.constant, examples.batch(rows)))
    return gains
