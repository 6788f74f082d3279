import shutil

import pytest

from tests.jobs import tiny_job
from trainer.task import main

BRIEF = "train.epochs=6,train.checkpoint_steps=3"


@pytest.fixture(scope="session")
def trained(animals, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "run"
    assert main(tiny_job("seq2seq", animals[0], folder, BRIEF, mode="train")) == 0
    return folder


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")
