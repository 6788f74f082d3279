import signal
from pathlib import Path

import pytest

from tools import reproduce
from trainer import flags


class Launches(list):
    """Stands in for the processes: notes each one, and leaves what a finished job leaves."""

    stop_at = None

    def __call__(self, module, arguments):
        if module == "tools.compare":
            self.compared = [Path(run).name for run in arguments[2:]]
            return 0
        job = flags.parse(arguments)
        self.append(job)
        if job.config[0] == self.stop_at:
            return 143
        Path(job.model_dir, "export").mkdir(parents=True, exist_ok=True)
        Path(job.model_dir, "metrics.json").touch()
        return 0

    def take(self):
        models = [job.config[0] for job in self]
        self.clear()
        return models


@pytest.fixture
def launches(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("data.txt").write_text("Hi.\tHello.\n")
    monkeypatch.setattr(reproduce, "_launch", Launches())
    return reproduce._launch


def test_every_model_gets_the_flags_and_adversarial_ones_a_parent(launches):
    given = ["--data", "data.txt", "--vectors", "data.txt", "--knowledge", "data.txt"]
    assert reproduce.main([*given, "--config", "tiny", "--params_override", "seed=2"]) == 0
    jobs = {job.config[0]: job for job in launches}
    assert set(jobs) >= {"mmi", "conditional", "memnet", "copynet"}
    assert not set(jobs) & {"tiny", "gpu", "quickstart"}
    assert launches.compared == list(jobs)
    assert launches.compared[0] == "seq2seq"
    for job in launches:
        assert job.config[1:] + job.params_override == ["tiny", "seed=2"]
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


def test_a_stop_reaches_the_job_which_has_time_to_save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("job.py").write_text(
        "import os, signal, time\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])\n"
        "os.kill(os.getppid(), signal.SIGINT)\n"
        "if signal.sigtimedwait([signal.SIGTERM], 30):\n"
        "    time.sleep(0.4)\n"
        "    open('checkpoint', 'w')\n"
    )
    before = signal.getsignal(signal.SIGINT)
    assert reproduce._launch("job", []) == 130
    assert Path("checkpoint").exists()
    assert signal.getsignal(signal.SIGINT) is before
