"""`trainer.read`, `trainer.train`, `Run` and `serving.load`, as a notebook would call them."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import keras
import pytest

import serving
import trainer
from tests import corpora
from tests.jobs import snapshot


def test_read_gives_turns_with_speakers_and_needs_no_tensorflow(tmp_path):
    (tmp_path / "a.tsv").write_bytes("café?\toui\nnon?\tsi\n".encode("cp1252"))
    code = (
        "import sys; sys.modules['tensorflow'] = None; import trainer;"
        "first = next(trainer.read(sys.argv[1], encoding='cp1252'));"
        "print(ascii([(turn.speaker, turn.text) for turn in first.turns]))"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert done.stdout.strip() == r"[('A', 'caf\xe9?'), ('B', 'oui')]", done.stderr


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda path: trainer.read(path / "missing"), "no such file"),
        (lambda path: trainer.read(path, encodng="x"), "no option encodng"),
        (lambda path: trainer.train("nope", model_dir=path), "neither a file"),
        (lambda path: trainer.train(model_dir=path, mode="fly"), "mode must be one of"),
        (lambda path: trainer.train(model_dir=path, overrides={"train.epoch": 1}), "train.epochs"),
        (lambda path: trainer.train(data="", model_dir=path), "data is empty"),
        (lambda path: trainer.Run(path).metrics, "no metrics yet"),
        (lambda path: trainer.Run(path).evaluate(), "no trained model"),
    ],
)
def test_a_mistake_raises(tmp_path, call, cause):
    with pytest.raises(trainer.InputError, match=cause):
        call(tmp_path)


def test_two_runs_from_threads_are_equal_and_can_be_measured_and_served(animals, tmp_path):
    def train(name):
        changes = {"train.epochs": 30, "train": {"precision": "mixed_bfloat16"}}
        folder = tmp_path / name
        return trainer.train(
            ["seq2seq", "tiny"], data=animals[0], model_dir=folder, overrides=changes
        )

    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(train, "ab")
    assert keras.config.dtype_policy().name == "float32"
    assert first.metrics["test"] == second.metrics["test"]
    assert first.config["train"]["epochs"] == 30
    post, reply = corpora.pairs()[0]
    assert [answer.text for answer in serving.load(first).reply([post, [post]])] == [reply] * 2

    new = [(f"Well. {post}", reply) for post, reply in corpora.pairs()[:7]]
    march, before = (
        corpora.write_pairs(tmp_path / "march.jsonl", [*new, (post, reply)]),
        snapshot(first),
    )
    measured = first.evaluate(march)
    assert (measured["pairs"], measured["dropped"]) == (7, {"pair_in_train": 1})
    assert measured["test"]["unknown_rate"] == 0 < measured["test"]["perplexity"]
    assert snapshot(first) == before
