import numpy as np
import pytest
import tensorflow as tf

from tests.training.cases import batch_of, case_of
from trainer.data.sentences import PAD
from trainer.models.layers.attention import masked_softmax
from trainer.training.rng import Rng, dropout

ONES = tf.ones([20, 10, 200])


def test_a_share_is_dropped_and_the_rest_keep_the_mean():
    dropped = dropout(ONES, 0.2, Rng(0, 0)).numpy()
    np.testing.assert_allclose(np.unique(dropped), [0, 1.25])
    assert np.mean(dropped == 0) == pytest.approx(0.2, abs=0.015)
    assert len(np.unique(dropped.reshape(200, 200), axis=0)) > 80
    assert np.all(dropout(ONES, 0.2, None) == ONES)


def test_masks_follow_from_the_seed_and_the_step_and_differ_between_uses():
    rng = Rng(0, 0)
    first = dropout(ONES, 0.5, rng)
    assert np.all(dropout(ONES, 0.5, Rng(0, 0)) == first)
    for other in (rng, Rng(0, 1), Rng(1, 0)):
        assert np.mean(dropout(ONES, 0.5, other) == first) == pytest.approx(0.5, abs=0.03)


def test_each_replica_drops_what_one_device_would_in_its_rows():
    np.testing.assert_array_equal(
        dropout(ONES[1::2], 0.5, Rng(0, 0, replica=1, replicas=2)),
        dropout(ONES, 0.5, Rng(0, 0))[1::2],
    )


def test_every_part_of_the_generator_drops_in_training(animals):
    case = case_of(
        animals, "conditional", "model.dropout=0.5,model.copy=false,data.history_turns=0"
    )
    model, (posts, replies, topics) = case.model, batch_of(case)
    context, latents = model.encode(posts), tf.ones([4, 1, model.planner.latent_size])
    for part in (
        lambda rng: model.encode(posts, rng).summary,
        lambda rng: model.teacher_force(context, replies, rng),
        lambda rng: model.planner.topic_log_probs(context.summary, rng),
        lambda rng: model.planner(context.summary, topics, latents, rng=rng).first_features,
    ):
        assert not np.allclose(part(Rng(0, 0)), part(None), atol=1e-3)

    rng = Rng(0, 0)
    states = model.teacher_force(context, replies, rng)
    memory = context.memory.vectors()
    weights = masked_softmax(model.decoder.scores(states, memory), posts[:, None] != PAD)
    readings = tf.concat([states, weights @ memory], 2)
    wanted = dropout(model.decoder.features(dropout(readings, 0.5, rng)), 0.5, rng)
    np.testing.assert_allclose(model.predict(context, replies, Rng(0, 0)).features, wanted)
