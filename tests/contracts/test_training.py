"""What holds for the stages of every config."""

import signal
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from tests.generators import config_of, data_of, distinct, values
from tests.training.cases import cluster_of
from trainer.errors import Interrupted
from trainer.job.training import training_state
from trainer.models.registry import family_of
from trainer.models.seq2seq.tokens import examples
from trainer.run.checkpoints import Checkpoints
from trainer.training.inputs import TrainingInputs
from trainer.training.loop import Loop
from trainer.training.stage import Validation
from trainer.training.steps import training_step
from trainer.training.summaries import Summaries

# Odd batches leave a replica short of rows, and dropout makes every step draw noise.
BRIEF = (
    "train.epochs=2,train.batch_tokens=130,model.dropout=0.2,adversarial.batch_size=7,"
    "adversarial.max_words=6,adversarial.discriminator_steps=4,adversarial.rounds=3,"
    "adversarial.learning_rate=0.003"
)
CASES = [(name, "") for name in distinct("model", "planner", "knowledge", "adversarial")]
CASES += [("pretrained", "train.batch_tokens=200"), ("ranker", "")]
CASES += [("pretrained+combined", "train.batch_tokens=400"), ("combined+paper", "")]


def build(config, data, folder, devices=1):
    cluster = cluster_of(devices)
    with cluster.strategy.scope():
        model = family_of(config)(config, data, training=True)
        stages = model.stages(TrainingInputs(config, cluster, None))
    state = training_state(stages)
    everything = {key[8:]: weight for key, weight in state.items() if key.startswith("weights/")}
    for stage in stages:
        stage.validate = lambda: Validation(
            {"loss": 1.0, "perplexity": 1.0, "length": 1.0, "dist_2": 1.0}
        )
    checkpoints = Checkpoints(str(folder), model.weights, state)
    loop = Loop(cluster, checkpoints, Summaries(None), config.seed, 1000)
    return SimpleNamespace(
        loop=loop, stages=stages, weights=everything, saved=(model.weights, state)
    )


def watch(stage, on_step):
    batches = stage.batches
    stage.batches = SimpleNamespace(at=lambda step: (on_step(step), batches.at(step))[1])


@pytest.fixture(scope="module", params=CASES, ids=":".join)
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
        declared = {name for update in stage.updates for name in update.optimizer.names}
        assert moved <= declared
        assert len(moved) >= 0.9 * len(declared)
        if stage.name == "adversarial" and unbroken.config.adversarial.method == "feature_matching":
            assert not any(name.startswith(("encoder.", "embedding.")) for name in moved)
            assert not any(name.startswith("planner.") for name in moved)
            assert moved & {"decoder.gru.recurrent_kernel", "block_1.attention_in.up_kernel"}


def test_a_run_resumed_inside_each_stage_equals_an_unbroken_one(unbroken, tmp_path):
    run = unbroken.run

    def restart():
        """Forgets all that a new process would not have, but for the compiled steps."""
        for variable in run.saved[1].values():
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
        update = build(config, data, tmp_path, devices).stages[0].updates[0]
        sums.append(
            training_step(update, cluster_of(devices), 0)(
                examples(data, "train", config).batch(np.array([3])), 0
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


def test_what_a_checkpoint_stores_has_the_names_of_the_format(unbroken):
    """A name that is not listed is a new weight, or else needs a new format with a migration."""
    listed = set(Path(__file__).with_name("stored_weights.txt").read_text().split())
    assert set(unbroken.run.weights) <= listed
