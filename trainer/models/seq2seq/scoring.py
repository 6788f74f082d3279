"""log P(reply | post), with a planner's topic summed out and its z integrated out."""

import numpy as np
import tensorflow as tf
from scipy import special, stats

from trainer.data.sentences import END, PAD
from trainer.models.seq2seq.generator import EncoderOutput, Generator

LATENT_DRAWS = 8


def log_likelihood(
    model: Generator, posts: tf.Tensor, replies: tf.Tensor, draws: int = LATENT_DRAWS
) -> tf.Tensor:
    """[rows]: log Σ_c P(c|X) P(Y₁…|X,c,Y₀) ∫ P(Y₀|z,X,c) P(z) dz, or plainly log P(Y|X)."""
    context = model.encode(posts)
    if model.planner is None:
        return reply_log_prob(model, context, replies)

    def given(topic: tf.Tensor) -> tf.Tensor:
        topics = tf.fill(tf.shape(posts)[:1], topic)
        return log_prob_given_topic(model, context, topics, replies, draws)

    # One topic at a time, so that memory does not grow with their number.
    topics = tf.range(model.planner.topics)
    by_topic = tf.map_fn(given, topics, fn_output_signature=tf.float32, parallel_iterations=2)
    joint = tf.transpose(by_topic) + model.planner.topic_log_probs(context.summary)
    return tf.reduce_logsumexp(joint, 1)


def reply_log_prob(model: Generator, context: EncoderOutput, replies: tf.Tensor) -> tf.Tensor:
    """[rows]: the log-probability of each reply, given the context's plan if it has one."""
    return tf.reduce_sum(model.predict(context, replies).log_prob(replies), 1)


def log_prob_given_topic(
    model: Generator,
    context: EncoderOutput,
    topics: tf.Tensor,
    replies: tf.Tensor,
    draws: int = LATENT_DRAWS,
) -> tf.Tensor:
    """log P(Y|X,c). The integral over z is importance-sampled from Q, at fixed Sobol points."""
    planner = model.planner
    assert planner is not None
    posterior = planner.posterior(context.summary, topics, model.embedding(replies[:, 0]))
    if posterior is None:
        return reply_log_prob(model, model.with_topics(context, topics), replies)
    points = stats.qmc.Sobol(planner.latent_size, rng=0).random(draws)
    normal = tf.constant(special.ndtri(points)[None], tf.float32)
    plan = planner(context.summary, topics, posterior.sample(normal))
    context = context._replace(plan=plan)
    states = tf.tile(model.start(context)[:, None], [1, draws, 1])
    starting = tf.fill(tf.shape(states)[:2], END)
    words = model.read(context, states, starting, model.embedding.projection())
    first = words.log_prob(tf.tile(replies[:, :1], [1, draws])) + posterior.log_prior_ratio(normal)
    words = model.predict(context._replace(plan=plan._replace(first_features=None)), replies)
    rest = words.log_prob(tf.pad(replies[:, 1:], [(0, 0), (1, 0)], constant_values=PAD))
    # The estimate for a word that is all but certain can come out above one.
    first = tf.minimum(tf.reduce_logsumexp(first, 1) - float(np.log(draws)), 0.0)
    return first + tf.reduce_sum(rest, 1)
