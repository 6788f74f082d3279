"""What holds for the stages of every config."""

import signal
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from tests.models import config_of, data_of, distinct, generator_of, values
from trainer.errors import Interrupted
from trainer.model.component import named_weights
from trainer.training.checkpoints import Checkpoints
from trainer.training.cluster import Cluster
from trainer.training.loop import Loop
from trainer.training.setting import Setting
from trainer.training.stage import Validation
from trainer.training.steps import training_step
from trainer.training.summaries import Summaries
from trainer.training.train import build_stages

# Odd batches leave a replica short of rows, and dropout makes every step draw noise.
BRIEF = (
    "train.epochs=2,train.batch_tokens=130,model.dropout=0.2,adversarial.batch_size=7,"
    "adversarial.max_words=6,adversarial.discriminator_steps=4,adversarial.rounds=3,"
    "adversarial.learning_rate=0.003"
)
CASES = [(name, "") for name in distinct("model", "planner", "knowledge", "adversarial")]


@cache
def cluster_of(devices):
    """Once only: a second MirroredStrategy in a process would reuse the first's collective keys."""
    if devices == 1:
        return Cluster(tf.distribute.OneDeviceStrategy("CPU:0"))
    return Cluster(tf.distribute.MirroredStrategy([f"CPU:{at}" for at in range(devices)]))


def build(config, data, folder, devices=1):
    cluster = cluster_of(devices)
    with cluster.strategy.scope():
        model = generator_of(config, data)
        stages = build_stages(
            Setting(model, config, data.examples("train"), data.examples("valid"), cluster, None)
        )
    optimizers = {
        f"{stage.name}_{at}": move.optimizer
        for stage in stages
        for at, move in enumerate(stage.moves)
    }
    everything = named_weights(model)
    for optimizer in optimizers.values():
        everything |= dict(zip(optimizer.names, optimizer.moved, strict=True))
    for stage in stages:
        stage.validate = lambda: Validation(
            {"loss": 1.0, "lift": 1.0, "length": 1.0, "dist_2": 1.0}
        )
    checkpoints = Checkpoints(str(folder), named_weights(model), optimizers, writes=True)
    loop = Loop(cluster, checkpoints, Summaries(None), config.seed, 1000)
    return SimpleNamespace(
        loop=loop, stages=stages, weights=everything, saved=(named_weights(model), optimizers)
    )


def watch(stage, on_step):
    batches = stage.batches
    stage.batches = SimpleNamespace(at=lambda step: (on_step(step), batches.at(step))[1])


@pytest.fixture(
    scope="module", params=[*CASES, ("gan_ael", "adversarial.paper_recipe=true")], ids=":".join
)
def unbroken(request, animals, tmp_path_factory):
    config = config_of(request.param[0], BRIEF, request.param[1])
    data = data_of(config, animals)
    run, starts = build(config, data, tmp_path_factory.mktemp("unbroken")), []
    for stage in run.stages:
        watch(stage, lambda step: step or starts.append(values(run.weights)))
    run.loop.run(run.stages)
    return SimpleNamespace(
        config=config, data=data, run=run, stages=run.stages, states=[*starts, values(run.weights)]
    )


def test_only_a_stages_declared_weights_move(unbroken):
    for stage, before, after in zip(
        unbroken.stages, unbroken.states, unbroken.states[1:], strict=False
    ):
        moved = {name for name in before if (before[name] != after[name]).any()}
        declared = {name for move in stage.moves for name in move.optimizer.names}
        assert moved <= declared
        assert len(moved) >= 0.9 * len(declared)
        if stage.name == "adversarial" and unbroken.config.adversarial.method == "feature_matching":
            assert not any(name.startswith(("encoder.", "embedding.")) for name in moved)
            assert "decoder.gru.stock.cell.recurrent_kernel" in moved


def test_a_run_resumed_inside_each_stage_equals_an_unbroken_one(unbroken, tmp_path):
    run = unbroken.run

    def restart():
        """Forgets all that a new process would not have, but for the compiled steps."""
        for optimizer in run.saved[1].values():
            for variable in [
                *optimizer.means.values(),
                *optimizer.squares.values(),
                optimizer.updates,
            ]:
                variable.assign(tf.zeros_like(variable))
        for name, weight in run.weights.items():
            weight.assign(unbroken.states[0][name])
        checkpoints = Checkpoints(str(tmp_path), *run.saved, writes=True)
        loop = replace(run.loop, checkpoints=checkpoints, progress={})
        loop.run(run.stages)

    for stage in run.stages:
        watch(stage, lambda step: step == 2 and signal.raise_signal(signal.SIGTERM))
    for _ in run.stages:
        with pytest.raises(Interrupted):
            restart()
    restart()
    np.testing.assert_equal(values(run.weights), unbroken.states[-1])


def test_a_replica_with_no_rows_contributes_nothing(animals, tmp_path):
    config = config_of("seq2seq", BRIEF)
    data, sums = data_of(config, animals), []
    for devices in (1, 2):
        move = build(config, data, tmp_path, devices).stages[0].moves[0]
        sums.append(
            training_step(move, cluster_of(devices), 0)(
                data.examples("train").batch(np.array([3])), 0
            )
        )
    for name in ("loss", "gradient_norm"):
        np.testing.assert_allclose(sums[1][name], sums[0][name], rtol=1e-4)


def test_two_replicas_equal_one(unbroken, tmp_path):
    run = build(unbroken.config, unbroken.data, tmp_path, devices=2)
    run.loop.run(run.stages)
    first, last = unbroken.states[0], unbroken.states[-1]
    gaps = sum(np.square(value - last[name]).sum() for name, value in values(run.weights).items())
    travelled = sum(np.square(first[name] - last[name]).sum() for name in last)
    assert np.sqrt(gaps / travelled) < 0.01
