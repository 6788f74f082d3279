from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from tests.training.cases import cluster_of
from trainer.data.batches import Batch
from trainer.training.stage import Loss, Update, summed
from trainer.training.steps import measurement, training_step

REPLIES = np.array([[3, 4, 5], [6, 0, 0], [7, 8, 0]], np.int32)
BATCH = Batch(REPLIES, REPLIES, np.zeros(3, np.int32))


@pytest.fixture(params=[1, 2])
def cluster(request):
    return cluster_of(request.param)


def test_the_objective_is_each_weighted_total_over_its_own_global_count(cluster):
    with cluster.strategy.scope():
        weight = tf.Variable(1.0)

    def losses(batch, rng, step):
        values = weight * tf.cast(batch.replies, tf.float32)
        return {
            "words": summed(values, batch.replies > 0, 2.0),
            "openings": summed(values[:, 0], batch.replies[:, 0] > 0, tf.cast(step, tf.float32)),
            "logged": summed(values * np.inf, batch.replies > 0),
            "absent": Loss(0 * weight, 0.0, 1.0),
        }

    # This optimiser reports the gradient itself as its norm.
    optimizer = SimpleNamespace(moved=[weight], apply=lambda _, gradients, step: gradients[0])
    sums = training_step(Update(losses, optimizer), cluster, 0)(BATCH, 5)
    assert sums["gradient_norm"][0] == pytest.approx(2 * 33 / 6 + 5 * 16 / 3)
    assert sums["words"].tolist() == [33, 6]


def test_a_measurement_weighs_uneven_batches_by_their_counts(cluster):
    def losses(batch, rng, step):
        return {
            "words": summed(batch.replies, batch.replies > 0),
            "absent": summed(batch.replies, batch.replies > 9),
        }

    batches = [BATCH, Batch(*(part[:1] for part in BATCH))]
    assert measurement(losses, cluster)(batches) == {"words": (33 + 12) / (6 + 3)}
