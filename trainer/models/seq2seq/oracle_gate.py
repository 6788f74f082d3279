"""The CCM authors' perplexity tells the model, at each word, whether to copy or to generate."""

import numpy as np
import tensorflow as tf

from trainer.data.sampling import chunks
from trainer.data.sentences import PAD
from trainer.models.seq2seq.generator import Generator

_ROWS_AT_ONCE = 128


def oracle_gate_gains(model: Generator, posts: tf.Tensor, replies: tf.Tensor) -> np.ndarray:
    """[pairs]: what being told adds to each reply's log-probability; zero if it copies no triple.

    A planner's gain is taken under its likeliest topic.
    """
    if not model.copies_triples:
        return np.zeros(len(posts))

    @tf.function(reduce_retracing=True, autograph=False)
    def gain(posts: tf.Tensor, replies: tf.Tensor) -> tf.Tensor:
        context = model.encode(posts)
        if model.planner is not None:
            topics = tf.argmax(model.planner.topic_log_probs(context.summary), 1)
            context = model.with_topics(context, topics)
        predicted = model.predict(context, replies)
        assert predicted.copy is not None
        generated, copied = predicted.by_route(replies, predicted.copy)
        told = tf.where(
            tf.reduce_any(predicted.copy.matches(replies), -1),
            copied - tf.math.log_sigmoid(predicted.copy.gate),
            generated - tf.math.log_sigmoid(-predicted.copy.gate),
        )
        return tf.reduce_sum(tf.where(replies != PAD, told - predicted.log_prob(replies), 0.0), 1)

    pieces = chunks(len(posts), _ROWS_AT_ONCE)
    return np.concatenate([gain(tf.gather(posts, at), tf.gather(replies, at)) for at in pieces])
