"""What holds for the generator of every config."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from tests.models import config_of, data_of, distinct, generator_of, planned, whole
from trainer.data.batches import Batch
from trainer.data.sentences import END, PAD
from trainer.decoding.steps import ModelStep
from trainer.model.component import named_weights
from trainer.model.likelihood import log_likelihood
from trainer.model.noise import Noise
from trainer.training.likelihood import likelihood_losses

SWITCHES = [
    (
        "ccm",
        "knowledge.feed_context=true,knowledge.self_loops=true,knowledge.word_embeddings=false",
    ),
    ("conditional", "planner.topic=false"),
    ("conditional", "planner.first_word=false"),
    ("seq2seq", "model.cutoffs=[]"),
]


@pytest.fixture(
    scope="module",
    params=[(name, "") for name in distinct("model", "planner", "knowledge")] + SWITCHES,
    ids=":".join,
)
def case(request, animals):
    config = config_of(*request.param)
    data = data_of(config, animals)
    batch = data.examples("train").batch(np.array([0, 1, 20, 40]))
    # The last post has no graph, and a word that no table knows.
    batch.posts[-1] = PAD
    batch.posts[-1, :3] = 3, 99_999, END
    return SimpleNamespace(config=config, model=generator_of(config, data, 0.12), batch=batch)


def test_probabilities_sum_to_one_and_stay_under_their_ceilings(case):
    words = case.model.predict(
        planned(case.model, case.batch.posts), tf.constant(case.batch.replies)
    )
    np.testing.assert_allclose(np.exp(whole(words)[1]).sum(1), 1, atol=1e-5)
    for band in words.bands():
        assert (band.scores(None).values.numpy() <= band.ceiling.numpy() + 1e-5).all()


def test_step_by_step_equals_teacher_forced(case):
    context, replies = planned(case.model, case.batch.posts), tf.constant(case.batch.replies)
    forced = case.model.predict(context, replies).log_prob(replies).numpy()
    step, rows = ModelStep(case.model, context), tf.range(len(replies))
    state = step.start()
    for position, words in enumerate(case.batch.replies.T):
        ids, log_probs = whole(step.read(state, rows, tf.constant(position)))
        stepped = log_probs[np.arange(len(words)), np.searchsorted(ids, words)] * (words != PAD)
        np.testing.assert_allclose(stepped, forced[:, position], atol=2e-4)
        state = step.advance(state, rows, tf.constant(words))


def test_padding_and_batch_mates_change_nothing(case):
    posts, replies, _ = case.batch
    padded = (tf.pad(side, [(0, 0), (0, 3)]) for side in (posts, replies))
    together = log_likelihood(case.model, *padded).numpy()
    for row in (0, len(posts) - 1):
        alone = (tf.constant([side[row][side[row] != PAD]]) for side in (posts, replies))
        assert log_likelihood(case.model, *alone).numpy()[0] == pytest.approx(
            together[row], abs=1e-3
        )


def test_losses_and_gradients_are_finite_even_with_a_saturated_gate(case):
    weights = named_weights(case.model)
    assert len(weights) == len(case.model.trainable_weights)
    for bias in (200.0, -200.0, 0.0) if case.model.gate is not None else (None,):
        if bias is not None:
            case.model.gate.bias.assign([bias])
        with tf.GradientTape() as tape:
            losses = likelihood_losses(
                case.model, case.config, Batch(*map(tf.constant, case.batch)), Noise(0, 0)
            )
            total = sum(loss.total * loss.weight for loss in losses.values())
        assert np.isfinite(total)
        assert np.isfinite(tf.linalg.global_norm(tape.gradient(total, list(weights.values()))))
