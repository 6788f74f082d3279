"""A job writes on nothing of the user's, and records no step before it has succeeded."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import corpora
from tests.jobs import read_json, snapshot, tiny_job
from trainer.job import results
from trainer.task import main


def test_a_finished_run_without_its_checkpoints_is_not_trained_over(run, tmp_path, capsys):
    (run / "export/1").mkdir(parents=True)
    shutil.rmtree(run / "checkpoints")
    other, before = corpora.write_pairs(tmp_path / "b.jsonl", corpora.pairs()[9:]), snapshot(run)
    for mode in ("train_and_eval", "prepare"):
        assert main(tiny_job("seq2seq", other, run, mode=mode)) == 2
        assert "finished run that has lost its checkpoints" in capsys.readouterr().err
    assert snapshot(run) == before


@pytest.mark.parametrize(
    "name", ["data.json", "replies.jsonl", "prepared/a.jsonl", "logs/words.tsv"]
)
def test_a_copied_config_does_not_make_a_folder_of_chats_a_run(trained, tmp_path, name):
    data = corpora.write_pairs(tmp_path / name, corpora.pairs())
    shutil.copy(trained / "config.yaml", tmp_path)
    before = snapshot(tmp_path)
    assert main(["--model_dir", str(tmp_path), "--data", data]) == 2
    assert snapshot(tmp_path) == before


def test_an_input_is_refused_where_its_run_would_write(animals, tmp_path, capsys):
    assert main(tiny_job("seq2seq", animals[0], tmp_path, mode="prepare")) == 0
    data, before = shutil.copy(animals[0], tmp_path / "replies.jsonl"), snapshot(tmp_path)
    assert main(tiny_job("seq2seq", data, tmp_path)) == 2
    assert "replies.jsonl is an input" in capsys.readouterr().err
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("mode", "step"), [("eval", "evaluate"), ("export", "export"), ("train_and_eval", "evaluate")]
)
def test_a_job_that_is_stopped_leaves_no_setting_behind(run, animals, monkeypatch, mode, step):
    def stop(*_):
        raise KeyboardInterrupt

    def kept():
        return {
            path: content for path, content in snapshot(run).items() if "logs" not in path.parts
        }

    monkeypatch.setattr(results, step, stop)
    before, changes = kept(), ["--params_override=decode.max_words=2", f"--knowledge={animals[1]}"]
    assert main(["--model_dir", str(run), "--mode", mode, *changes]) == 130
    assert kept() == before


def test_metrics_name_their_export_and_each_export_carries_its_own(run):
    def measured(mode, words):
        flags = ["--mode", mode, f"--params_override=decode.max_words={words}"]
        assert main(["--model_dir", str(run), *flags]) == 0
        return read_json(run / "metrics.json")

    first, second = measured("export", 9), measured("export", 2)
    assert (first["export"], second["export"]) == (1, 2)
    assert first["test"]["length"] > 2 >= second["test"]["length"]
    assert [read_json(run / f"export/{n}/assets.extra/metrics.json") for n in (1, 2)] == [
        first,
        second,
    ]
    assert [measured("eval", words)["export"] for words in (9, 3)] == [1, None]


def test_a_damaged_best_checkpoint_and_an_emptied_list_still_give_the_same_model(run, capsys):
    assert main(["--model_dir", str(run), "--mode", "eval"]) == 0
    whole = read_json(run / "metrics.json")
    assert "unknown_rate" in capsys.readouterr().out
    for file in [*run.glob("checkpoints/best/*.data*"), run / "checkpoints/checkpoint"]:
        file.write_bytes(b"")
    assert main(["--model_dir", str(run)]) == 0
    assert read_json(run / "metrics.json")["weights_sha256"] == whole["weights_sha256"]


def test_any_script_is_printed_under_an_ascii_locale(tmp_path):
    data = corpora.write_pairs(tmp_path / "a.jsonl", [(f"café {n}", f"你好 {n}") for n in range(9)])
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    job = tiny_job("seq2seq", data, tmp_path / "run", mode="prepare")
    done = subprocess.run(
        [sys.executable, "-m", "trainer.task", *job],
        env=os.environ | ascii_only,
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"caf\xe9" in done.stdout


def test_the_first_command_about_formats_works_after_the_quick_start(run, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/formats.md").read_text()
    monkeypatch.chdir(tmp_path)
    shutil.copytree(run, "runs/quickstart")
    corpora.write_pairs(tmp_path / "chats/a.jsonl", corpora.pairs()[3:])
    assert main(shlex.split(re.search("^python -m trainer.task (.*)", page, re.M)[1])) == 0
