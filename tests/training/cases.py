"""A small model with a batch, for checking a loss against its equation."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import tensorflow as tf

from tests.generators import config_of, data_of, generator_of
from trainer.data.batches import Batch, filled
from trainer.models.seq2seq.tokens import examples
from trainer.training.cluster import Cluster
from trainer.training.inputs import TrainingInputs
from trainer.training.stage import Validation

REAL = np.array([True, True, True, False])


@cache
def _data(animals, name):
    return data_of(config_of(name), animals)


def case_of(animals, name, *changes, spread=0.1):
    config, data = config_of(name, *changes), _data(animals, name)
    model, pairs = generator_of(config, data, spread), examples(data, "train", config)
    inputs = TrainingInputs(config, Cluster(tf.distribute.get_strategy()), lambda: Validation({}))
    arguments = model, pairs, pairs, inputs
    return SimpleNamespace(
        model=model, config=config, train=pairs, valid=pairs, stage_arguments=arguments
    )


@cache
def cluster_of(devices):
    """Once only: a second MirroredStrategy in a process would reuse the first's collective keys."""
    if devices == 1:
        return Cluster(tf.distribute.OneDeviceStrategy("CPU:0"))
    return Cluster(tf.distribute.MirroredStrategy([f"CPU:{at}" for at in range(devices)]))


def batch_of(case):
    """Three pairs, and a filler row that no loss may count."""
    return Batch(*map(tf.constant, filled(case.train.batch(np.array([0, 20, 40])), 4)))


def assert_loss(loss, values, weight=0.0):
    """The loss is the sum of `values`, counts each once, and has this weight in the objective."""
    np.testing.assert_allclose(
        [loss.total, loss.count, loss.weight], [np.sum(values), np.size(values), weight], rtol=1e-4
    )
