from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from trainer.data.batches import Batch
from trainer.errors import InputError
from trainer.run.checkpoints import Checkpoints
from trainer.training.cluster import Cluster
from trainer.training.loop import Loop
from trainer.training.optimizer import Optimizer
from trainer.training.stage import Loss, Stage, Update, Validation
from trainer.training.summaries import Summaries

BATCH = Batch(np.ones((1, 1), np.int32), np.ones((1, 1), np.int32), np.zeros(1, np.int32))


class Counter:
    """A model of one weight, which each step raises by its rate."""

    def __init__(self, folder):
        cluster = Cluster(tf.distribute.OneDeviceStrategy("CPU:0"))
        with cluster.strategy.scope():
            self.weight = tf.Variable(0.0)
        self.checkpoints = Checkpoints(str(folder), {"weight": self.weight}, {}, writes=True)
        self.loop = Loop(cluster, self.checkpoints, Summaries(None), seed=0, checkpoint_steps=100)

    def update(self, rate=1.0, slope=-1.0):
        with self.loop.cluster.strategy.scope():
            optimizer = Optimizer({"weight": self.weight}, lambda _: rate)
        return Update(lambda *_: {"loss": Loss(slope * self.weight, 1.0, 1.0)}, optimizer)

    def stage(self, scores, name="first", **changes):
        """Its validations, one after each step, have these scores."""
        scripted = iter(scores)
        settings = {
            "steps": len(scores) - changes.get("start_competes", 0),
            "batches": SimpleNamespace(at=lambda _: BATCH),
            "updates": [self.update()],
            "validate": lambda: Validation({"score": next(scripted)}),
            "validate_every": 1,
            "selection_metric": lambda now, first: now["score"],
        }
        return Stage(name, **settings | changes)

    def best(self):
        self.checkpoints.restore_best()
        return round(float(self.weight))


@pytest.mark.parametrize(
    ("scores", "changes", "steps", "best"),
    [
        ([1, 0, 3, 2, 2, 9], {"patience": 2}, 5, 3),
        ([3, 2, 1, 0], {"patience": 0}, 4, 1),
        ([0, 0, 0], {"patience": 1}, 3, 3),
        ([np.nan, 1, np.inf], {}, 3, 2),
        ([1, 1, 0], {"start_competes": True}, 2, 0),
        ([1, 2, 2], {"start_competes": True}, 2, 1),
        ([1, 2], {"steps": 5, "validate_every": 3}, 5, 5),
    ],
)
def test_when_a_stage_stops_and_which_weights_it_keeps(tmp_path, scores, changes, steps, best):
    counter = Counter(tmp_path)
    progress = counter.loop.run([counter.stage(scores, **changes)])["first"]
    assert (progress.step, progress.best_step, counter.best()) == (steps, best, best)
    np.testing.assert_equal(progress.first, {"score": scores[0]})


def test_a_stage_starts_from_the_best_weights_and_takes_its_updates_in_turn(tmp_path):
    counter = Counter(tmp_path)
    updates = [counter.update(10.0), counter.update(100.0)]
    counter.loop.run(
        [counter.stage([1, 2, 0]), counter.stage([1, 2, 3], "second", updates=updates)]
    )
    assert counter.best() == 2 + 10 + 100 + 10


def test_an_early_stop_holds_until_more_steps_are_asked_for(tmp_path):
    for steps, taken in [(5, 2), (5, 2), (6, 3)]:
        counter = Counter(tmp_path)
        stage = counter.stage([-steps, -9], steps=steps, patience=1)
        assert counter.loop.run([stage])["first"].step == taken


def test_a_stage_whose_gradients_are_not_finite_is_stopped(tmp_path):
    counter = Counter(tmp_path)
    with pytest.raises(InputError, match="diverged"):
        counter.loop.run([counter.stage([0] * 6, updates=[counter.update(slope=np.nan)])])
