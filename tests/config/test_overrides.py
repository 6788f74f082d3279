import re
from dataclasses import fields
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.generators import MODELS
from trainer.config.overrides import apply_file, apply_text, check, flatten
from trainer.config.schema import Config
from trainer.data.readers import ReadOptions
from trainer.errors import InputError

DEFAULTS = flatten(Config())


def changed(text):
    config = Config()
    apply_text(config, text)
    return {key: value for key, value in flatten(config).items() if value != DEFAULTS[key]}


@pytest.mark.parametrize(
    "text",
    [
        "train.learning_rate=1e-3,model.cutoffs=[8, 16],data.sheet=2024",
        "{train: {learning_rate: 1e-3}, model.cutoffs: [8, 16], data: {sheet: '2024'}}",
    ],
)
def test_both_forms(text):
    assert changed(text) == {
        "train.learning_rate": 0.001,
        "model.cutoffs": (8, 16),
        "data.sheet": "2024",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train.epoch=3", "no setting train.epoch. Did you mean train.epochs"),
        ("train.epochs=many", "train.epochs must be a whole number"),
        ("train.epochs=true", "train.epochs must be a whole number"),
        ("train.epochs=-1", "train.epochs must be from 0"),
        ("data.vector_size=2000000000", "data.vector_size must be from 2 to 4096"),
        ("model.decoder_size=2000000", "model.decoder_size must be from 1 to 4096"),
        ("decode.temperature=.nan", "decode.temperature must be a number"),
        ("knowledge.reader=ccm", "knowledge.reader must be one of"),
        ("train=3", "train is a section"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("{seed: &a 1, train: {epochs: *a}}", "aliases"),
    ],
)
def test_a_mistake_names_its_key(text, message):
    with pytest.raises(InputError, match=message):
        changed(text)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(sorted(DEFAULTS)),
    st.text(max_size=12) | st.integers().map(str) | st.floats().map(str),
)
def test_any_value_is_refused_or_has_its_keys_type_and_survives_yaml(key, value):
    try:
        found = changed(f"{key}={value}")
    except InputError:
        return
    assert all(type(new) is type(DEFAULTS[name]) for name, new in found.items())
    assert changed(yaml.safe_dump(found)) == found


@pytest.mark.parametrize("name", MODELS)
def test_every_model_takes_the_gpu_overlay(name):
    config = Config()
    apply_file(config, name)
    apply_file(config, "gpu")
    check(config)
    assert (config.name, config.train.batch_tokens) == (name, 8000)
    assert (
        config.model.decoder_size == 512
        if config.family == "seq2seq"
        else not getattr(config, name).tokens
    )


def test_the_reference_gives_every_setting_with_its_default():
    page = (Path(__file__).parents[2] / "docs/config.md").read_text()
    documented = dict(re.findall(r"^\| `([\w.]+)` \| `(.*?)` \|", page, re.MULTILINE))
    documented |= {
        f"answers.{of.name}": documented[f"data.{of.name}"] for of in fields(ReadOptions)
    }
    assert {key: yaml.safe_load(value) for key, value in documented.items()} == yaml.safe_load(
        yaml.safe_dump(DEFAULTS)
    )
