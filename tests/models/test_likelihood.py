"""A planner's perplexity against brute force."""

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import logsumexp

from tests.generators import config_of, data_of, generator_of
from trainer.data.batches import Batch
from trainer.models.seq2seq.scoring import log_likelihood, reply_log_prob
from trainer.models.seq2seq.stages.likelihood import likelihood_losses
from trainer.models.seq2seq.tokens import examples
from trainer.training.rng import Rng


@pytest.fixture(scope="module")
def case(animals):
    config = config_of("conditional", "planner.latent_size=1")
    data = data_of(config, animals)
    model = generator_of(config, data, 0.1)
    # z must matter, and Q must be near enough to the posterior to sample from.
    model.planner.first_word_picker.hidden.kernel.value[-1].assign(tf.linspace(-1.0, 1.0, 48))
    model.planner.recognition.out.kernel.assign(model.planner.recognition.out.kernel * 0.1)
    return config, model, examples(data, "train", config)


def brute_force(model, batch):
    """The sum over topics, and Gauss-Hermite quadrature over z."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    topics, latents = (grid.ravel() for grid in np.meshgrid(np.arange(model.planner.topics), nodes))
    context = model.encode(tf.constant(np.repeat(batch.posts, len(topics), 0)))
    plan = model.planner(
        context.summary, tf.constant(topics), tf.constant(latents[:, None, None], tf.float32)
    )
    given = reply_log_prob(
        model, context._replace(plan=plan), tf.constant(np.repeat(batch.replies, len(topics), 0))
    )
    assert np.ptp(given.numpy()[topics == 0][20:40]) > 0.5
    priors = model.planner.topic_log_probs(context.summary)[0].numpy()[topics]
    return logsumexp(
        given + priors + np.repeat(np.log(weights / weights.sum()), model.planner.topics)
    )


@pytest.mark.parametrize("row", [0, 25])
def test_it_equals_brute_force_and_the_elbo_lies_below(case, row):
    config, model, pairs = case
    batch = pairs.batch(np.array([row]))
    exact = brute_force(model, batch)
    posts, replies = tf.constant(batch.posts), tf.constant(batch.replies)
    assert log_likelihood(model, posts, replies, draws=512).numpy()[0] == pytest.approx(
        exact, abs=0.02
    )
    assert log_likelihood(model, posts, replies).numpy()[0] == pytest.approx(exact, abs=0.3)
    many = Batch(*map(tf.constant, pairs.batch(np.full(500, row))))
    losses = likelihood_losses(model, config, many, Rng(0, 0), training=False)
    terms = [losses[f"elbo_{term}"].total for term in ("topic", "first_word", "other_words", "kl")]
    assert float(sum(terms)) == pytest.approx(float(losses["loss"].total), rel=1e-4)
    assert -losses["loss"].total / 500 < exact
