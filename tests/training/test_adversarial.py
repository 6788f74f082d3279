import pytest

from tests.training.cases import case_of
from trainer.models.layers.weights import named_weights
from trainer.models.methods.adversarial import adversarial_stages
from trainer.models.seq2seq.family import adversarial_method


def stages_of(case):
    method = adversarial_method(case.model, case.config)
    return adversarial_stages(method, *case.stage_arguments[1:])


@pytest.mark.parametrize(("name", "generator_steps"), [("gan_ael", 1), ("adver_regs", 2)])
def test_who_moves_in_each_round_and_at_what_rate(animals, name, generator_steps):
    case = case_of(
        animals,
        name,
        "adversarial.update_ratio=3,adversarial.rounds=10,adversarial.discriminator_steps=7",
        "adversarial.discriminator_rate=0.5,adversarial.learning_rate=0.2,train.warmup=0",
    )
    pretraining, stage = stages_of(case)
    (judge,), generator = pretraining.updates, stage.updates[-1].optimizer
    optimizers = [judge.optimizer] * 3 + [generator] * generator_steps
    assert [update.optimizer for update in stage.updates] == optimizers
    assert (pretraining.steps, stage.steps) == (7, 10 * len(optimizers))
    assert judge.optimizer.schedule(5) == 0.5
    assert float(generator.schedule(stage.steps // 2)) == pytest.approx(0.1)
    assert pretraining.selection_metric is None and stage.start_competes

    weights = named_weights(case.model)
    assert not set(map(id, judge.optimizer.moved)) & set(map(id, weights.values()))
    decoder = {path for path in weights if path.startswith("decoder.")}
    everything = {*weights, "baseline.kernel", "baseline.bias"}
    assert set(generator.names) == (decoder if name == "gan_ael" else everything)


@pytest.mark.parametrize(("ceiling", "most"), [(1, 30), (1.2, 36)])
def test_diversity_counts_only_while_perplexity_and_length_hold(animals, ceiling, most):
    case = case_of(animals, "gan_ael", f"adversarial.perplexity_ceiling={ceiling}")
    score = stages_of(case)[-1].selection_metric
    start = {"dist_2": 0.1, "perplexity": 30.0, "length": 10.0}
    held = {"dist_2": 0.9, "perplexity": most - 0.01, "length": 7.1}
    assert score(held, start) > score(start, start)
    for worse in ({"dist_2": 0.05}, {"perplexity": most + 0.01}, {"length": 6.9}):
        assert score(held | worse, start) < score(start, start)


def test_the_guard_measures_the_generator_as_it_is_now(animals):
    case = case_of(animals, "gan_ael")
    stage = stages_of(case)[-1]
    start = stage.validate().scalars["perplexity"]
    assert stage.validate().scalars["perplexity"] == start
    for weight in stage.updates[-1].optimizer.moved:
        weight.assign(20 * weight + 1)
    assert stage.validate().scalars["perplexity"] > 1.2 * start
