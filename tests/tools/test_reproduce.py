import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

import trainer
from tools import reproduce


class Launches(list):
    """Stands in for training: notes each job, and leaves what a finished one leaves."""

    stop_at = None

    def __call__(self, config, **arguments):
        job = SimpleNamespace(config=config, **arguments)
        self.append(job)
        if job.config[0] == self.stop_at:
            raise trainer.Interrupted(signal.SIGTERM)
        Path(job.model_dir, "export").mkdir(parents=True, exist_ok=True)
        Path(job.model_dir, "metrics.json").touch()

    def compare(self, arguments):
        self.compared = [Path(run).name for run in arguments[2:]]
        return 0

    def take(self):
        models = [job.config[0] for job in self]
        self.clear()
        return models


@pytest.fixture
def launches(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("data.txt").write_text("Hi.\tHello.\n")
    monkeypatch.setattr(trainer, "train", Launches())
    monkeypatch.setattr(reproduce, "compare", trainer.train.compare)
    return trainer.train


def test_every_model_gets_the_flags_and_adversarial_ones_a_parent(launches):
    given = ["--data", "data.txt", "--vectors", "data.txt", "--knowledge", "data.txt"]
    assert reproduce.main([*given, "--config", "tiny", "--params_override", "seed=2"]) == 0
    jobs = {job.config[0]: job for job in launches}
    assert set(jobs) >= {"mmi", "conditional", "memnet", "copynet"}
    assert not set(jobs) & {"tiny", "gpu", "paper", "quickstart"}
    assert launches.compared == list(jobs)
    assert launches.compared[0] == "seq2seq"
    for job in launches:
        assert job.config[1:] + job.overrides == ["tiny", "seed=2"]
        assert job.data == job.vectors == job.knowledge == "data.txt"
    assert jobs["gan_ael"].init_from == jobs["adver_regs"].init_from == jobs["seq2seq"].model_dir
    assert jobs["ccm"].init_from is None


def test_a_parent_is_a_model_with_the_very_same_generator():
    graph, adversarial = {"knowledge": {"reader": "graph"}}, {"adversarial": {"method": "x"}}
    configs = {
        "seq2seq": {},
        "both": graph | adversarial | {"decode": {"drafts": 4}},
        "more": graph | adversarial | {"planner": {"topic": True}},
        "ccm": graph,
    }
    jobs = reproduce.plan(configs, ["both", "more"])
    assert jobs == [("seq2seq", None), ("ccm", None), ("both", "ccm"), ("more", None)]


def test_it_resumes_and_skips_only_what_finished_on_the_same_input(launches):
    command = ["--data", "data.txt", "--models", "ccm", "gan_ael"]
    launches.stop_at = "ccm"
    assert (reproduce.main(command), launches.take()) == (143, ["seq2seq", "ccm"])
    launches.stop_at = None
    assert (reproduce.main(command), launches.take()) == (0, ["ccm", "gan_ael"])
    assert (reproduce.main(command), launches.take()) == (0, [])
    Path("data.txt").write_text("Hi.\tGoodbye.\n")
    assert (reproduce.main(command), len(launches.take())) == (0, 3)
    assert (reproduce.main([*command, "--params_override=seed=2"]), len(launches.take())) == (0, 3)


def test_mistakes_are_refused_before_anything_trains(launches, capsys):
    assert reproduce.main(["--data", "missing.csv"]) == 2
    with pytest.raises(SystemExit):
        reproduce.main(["--config", "ccm"])
    errors = capsys.readouterr().err
    assert "missing.csv: no such file" in errors
    assert "Choose models with --models" in errors
    assert not launches
