"""The command line: modes, resuming, and mistakes that must harm nothing."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from tests import corpora
from tests.job.conftest import BRIEF
from tests.jobs import checkpoint_values, snapshot, tiny_job
from trainer.run import lock
from trainer.run.checkpoints import latest_progress
from trainer.run.folder import RunFolder
from trainer.task import main


def test_help_and_flag_errors_come_before_tensorflow():
    code = "import sys; sys.modules['tensorflow'] = None; from trainer.task import main; main()"
    for flags, status, said in [
        (["--help"], 0, "--init_from"),
        (["--config", "nope"], 2, "nope is neither"),
    ]:
        done = subprocess.run([sys.executable, "-c", code, *flags], capture_output=True, text=True)
        assert done.returncode == status
        assert said in done.stdout + done.stderr


def test_prepare_shows_what_was_understood_and_follows_changed_data(tmp_path, capsys):
    data = tmp_path / "chats.jsonl"
    for rows in (corpora.pairs(), corpora.pairs()[:30] * 2):
        corpora.write_pairs(data, rows)
        assert main(tiny_job("seq2seq", data, tmp_path / "run", mode="prepare")) == 0
        assert sum(json.loads((tmp_path / "run/data.json").read_text())["pairs"].values()) == len(
            set(rows)
        )
    said = capsys.readouterr().out
    assert "30 duplicate" in said
    assert "  A: What does the dog eat?\n  B: It eats bone, I think." in said


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "chats.tsv"), (b"caf\xe9\toui\n" * 9, "data.encoding"), (None, "chats.tsv")],
)
def test_an_unusable_corpus_exits_2_and_leaves_no_folder(tmp_path, capsys, content, cause):
    if content is not None:
        (tmp_path / "chats.tsv").write_bytes(content)
    assert main(tiny_job("seq2seq", tmp_path / "chats.tsv", tmp_path / "run")) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--params_override", "model.decoder_size=99"], "model.decoder_size from 64 to 99"),
        (["--params_override", "train.learning_rate=0.5"], "train.learning_rate"),
        (["--params_override", "train.epoch=1"], "train.epoch"),
        (["--config", "ccm"], "knowledge.reader"),
        (["--data", "OTHER"], "--data (data.path) is not what"),
        (["--mode", "eval", "--knowledge", "missing.tsv"], "missing.tsv"),
    ],
)
def test_an_unsafe_change_is_refused_by_name_and_touches_nothing(
    run, tmp_path, capsys, flags, cause
):
    other, before = (
        corpora.write_pairs(tmp_path / "other.jsonl", corpora.pairs()[1:]),
        snapshot(run),
    )
    assert (
        main(["--model_dir", str(run), *(other if flag == "OTHER" else flag for flag in flags)])
        == 2
    )
    assert cause in capsys.readouterr().err
    assert snapshot(run) == before


def test_folders_that_are_not_this_versions_runs_are_left_alone(run, animals, tmp_path, capsys):
    (tmp_path / "data.json").write_text("mine")
    assert main(tiny_job("seq2seq", animals[0], tmp_path)) == 2
    assert (tmp_path / "data.json").read_text() == "mine"
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("format_version: 2", "format_version: 99"))
    assert main(["--model_dir", str(run), "--mode", "export"]) == 2
    assert "format_version 99" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("lost", "cause"),
    [
        ("prepared/manifest.json", "has lost prepared/"),
        ("prepared/dialogues.npz", "damaged"),
        ("checkpoints/ckpt-*", "only its best weights"),
    ],
)
def test_a_trimmed_run_is_never_trained_over(run, capsys, lost, cause):
    (run / "metrics.json").write_text("{}")
    for file in run.glob(lost):
        file.unlink()
    before = snapshot(run)
    assert main(["--model_dir", str(run)]) == 2
    assert cause in capsys.readouterr().err
    assert snapshot(run) == before


@pytest.mark.parametrize("name", ["r[1]", "file/run"])
def test_a_folder_that_cannot_work_is_refused_before_training(animals, tmp_path, name):
    (tmp_path / "file").touch()
    assert main(tiny_job("seq2seq", animals[0], tmp_path / name)) == 2


@pytest.mark.parametrize("name", ["runs/a", "."])
def test_a_run_folder_inside_the_corpus_folder_is_not_read_as_corpus(tmp_path, name):
    corpora.write_pairs(tmp_path / "logs/chats.jsonl", corpora.pairs())
    job = tiny_job("seq2seq", tmp_path, tmp_path / name, "train.epochs=1", mode="train")
    assert [main(job), main(job)] == [0, 0]
    files = json.loads((tmp_path / name / "data.json").read_text())["files"]
    assert [Path(file["name"]).name for file in files] == ["chats.jsonl"]


def test_a_job_that_drops_much_says_so_and_names_the_setting(tmp_path, capsys):
    rows = [
        (post, reply * (1 + 20 * (at % 3 > 0))) for at, (post, reply) in enumerate(corpora.pairs())
    ]
    data = corpora.write_pairs(tmp_path / "a.jsonl", rows)
    assert main(tiny_job("seq2seq", data, tmp_path / "run", mode="prepare")) == 0
    assert re.search(
        r"67% of the pairs were dropped.* data.max_reply_words=80", capsys.readouterr().out
    )


def test_linked_only_keeps_the_pairs_that_a_triple_links(animals, tmp_path):
    data = corpora.write_pairs(
        tmp_path / "a.jsonl", [*corpora.pairs(), ("Hello", "Hi"), ("A dog", "A cat")]
    )
    job = tiny_job("seq2seq", data, tmp_path / "run", "data.linked_only=true", mode="prepare")
    assert main([*job, "--knowledge", animals[1]]) == 0
    report = json.loads((tmp_path / "run/data.json").read_text())
    assert (sum(report["pairs"].values()), report["dropped"]) == (57, {"not_linked": 2})


def test_rare_words_do_not_enter_the_export_through_mined_triples(tmp_path):
    data = corpora.write_pairs(
        tmp_path / "a.jsonl", [*corpora.pairs(), *((f"dog {n}", f"secret{n}") for n in range(9))]
    )
    assert main(tiny_job("ccm", data, tmp_path / "run", "data.min_count=2", mode="prepare")) == 0
    graph = RunFolder(str(tmp_path / "run")).prepared().graph
    assert graph.facts
    assert not any("secret" in text for text in graph.facts + graph.entities)


def test_safe_changes_apply_and_the_best_checkpoint_outlives_rotation(run, animals, tmp_path):
    steps = latest_progress(f"{run}/checkpoints")["likelihood"].step
    moved = shutil.copy(animals[0], tmp_path / "moved.jsonl")
    assert main(tiny_job("seq2seq", moved, run, BRIEF, "train.epochs=12", mode="train")) == 0
    assert latest_progress(f"{run}/checkpoints")["likelihood"].step == 2 * steps
    assert len(list(run.glob("checkpoints/*.index"))) == 3
    changes = [
        "--params_override",
        "decode.beam_size=2,decode.max_words=2",
        "--knowledge",
        animals[1],
    ]
    assert main(["--model_dir", str(run), "--mode", "eval", *changes]) == 0
    metrics = json.loads((run / "metrics.json").read_text())["test"]
    assert metrics["length"] <= 2
    assert "entity_score" in metrics


def test_early_stopping_exports_the_best_weights_and_no_private_detail(tmp_path):
    names = corpora.invented_words(120, 0)
    rows = [
        (post, f"{reply} kim{reply}@example.org")
        for post, reply in zip(names[:60], names[60:], strict=True)
    ]
    data, run = corpora.write_pairs(tmp_path / "noise.jsonl", rows), tmp_path / "run"
    assert (
        main(
            tiny_job(
                "seq2seq",
                data,
                run,
                "train.keep=best,train.validations=60,train.checkpoint_steps=1",
            )
        )
        == 0
    )
    progress = latest_progress(f"{run}/checkpoints")["likelihood"]
    assert progress.best_step < progress.step < 60
    assert tf.train.latest_checkpoint(f"{run}/checkpoints/best").endswith(f"-{progress.best_step}")
    perplexity = json.loads((run / "metrics.json").read_text())["valid"]["perplexity"]
    assert perplexity == pytest.approx(np.exp(-progress.best_score), rel=1e-3)
    assert not any(b"@example.org" in content for content in snapshot(run).values())


def test_a_damaged_checkpoint_falls_back_to_the_one_before(run, trained):
    newest = Path(tf.train.latest_checkpoint(f"{run}/checkpoints") + ".data-00000-of-00001")
    newest.write_bytes(newest.read_bytes()[:1000])
    assert main(["--model_dir", str(run), "--mode", "train"]) == 0
    np.testing.assert_equal(checkpoint_values(run), checkpoint_values(trained))


def test_an_adversarial_stage_that_helps_nothing_says_so_and_keeps_the_generator(
    trained, animals, tmp_path, capsys
):
    job = tiny_job(
        "gan_ael",
        animals[0],
        tmp_path / "run",
        "adversarial.learning_rate=0,adversarial.rounds=2",
        mode="train",
    )
    assert main([*job, "--init_from", str(trained)]) == 0
    assert "No adversarial step beat the starting generator" in capsys.readouterr().out
    assert set(latest_progress(f"{tmp_path}/run/checkpoints")) == {"discriminator", "adversarial"}
    np.testing.assert_equal(
        checkpoint_values(tmp_path / "run", best=True), checkpoint_values(trained, best=True)
    )


def test_tensorboard_gets_curves_replies_settings_and_embeddings(trained):
    events = EventAccumulator(str(trained / "logs"))
    events.Reload()
    wanted = {"likelihood/loss", "likelihood/tokens_per_second", "valid/perplexity", "valid/dist_2"}
    assert set(events.Tags()["tensors"]) >= wanted | {"replies", "_hparams_/session_start_info"}
    words, vectors = (
        (trained / "logs" / name).read_text().splitlines()
        for name in ("words.tsv", "embeddings.tsv")
    )
    assert len(words) == len(vectors) > 50


@pytest.mark.parametrize("folder", ["local", "ram://busy"])
def test_a_second_job_in_one_folder_is_refused(folder, animals, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 0.2)
    folder = str(tmp_path / folder) if folder == "local" else folder
    job = tiny_job("seq2seq", animals[0], folder, mode="prepare")
    with lock.locked(folder):
        assert main(job) == 2
    assert "in use by another job" in capsys.readouterr().err
    assert main(job) == 0


def test_a_run_folder_can_be_on_another_file_system(animals, monkeypatch):
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 0.5)
    assert main(tiny_job("seq2seq", animals[0], "ram://runs/a", "train.epochs=2")) == 0
    assert main(["--model_dir", "ram://runs/a", "--mode", "export"]) == 0
    reply = tf.saved_model.load("ram://runs/a/export/2").signatures["serving_default"](
        post=tf.constant(["Hi"])
    )
    assert reply["reply"][0] != b""


def test_a_corpus_too_small_for_a_vocabulary_is_prepared_but_not_trained(tmp_path, capsys):
    data = corpora.write_pairs(tmp_path / "few.jsonl", [(f"a{n}", f"b{n}") for n in range(4)])
    job = ["--data", data, "--model_dir", str(tmp_path / "run")]
    assert main([*job, "--mode", "prepare"]) == 0
    assert main(job) == 2
    assert "no word occurs in data.min_count=3" in capsys.readouterr().err
