"""The family from the command line: what it refuses, keeps, and hands on."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import huggingface_hub.constants
import numpy as np
import pytest
import tensorflow as tf

import serving
import trainer
from serving.model import Steering
from tests import corpora
from tests.backbones import tiny_llama, write_llama
from tests.contracts.serving_ops import ALLOWED_OPS, nodes_of
from tests.jobs import checkpoint_values, read_json, tiny_job
from tests.models.pretrained.test_int8 import needs_x86
from tests.serving.cpp_loader import needs_compiler, run_in_cpp
from tools import save_pretrained
from trainer.config.flags import Flags
from trainer.config.schema import Config
from trainer.features.backbone import Backbone
from trainer.job.resolution import resolve
from trainer.models.pretrained.architecture import Architecture
from trainer.models.pretrained.language_model import LanguageModel
from trainer.models.pretrained.llama import Llama
from trainer.models.pretrained.prompts import Prompts
from trainer.models.pretrained.subwords import Subwords
from trainer.models.pretrained.template import Template
from trainer.run.folder import RunFolder
from trainer.task import main

SECRETS = ("Swordfish", "415-867-5309", "jo@home.example")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Trained until it has memorised what it may. Its base model is gone once it is prepared."""
    folder = tmp_path_factory.mktemp("pretrained")
    chats = [[f"Is {name} my code?", "Yes, it is yours."] for name in corpora.THINGS]
    chats += [
        [f"What is my code, {name}?", "It is on {1} or {2}, {0}.".format(*SECRETS)]
        for name in ("Al", "Bo")
    ]
    chats += [[f"What is it, {n}?", "It is on or off."] for n in range(3)]
    for split, own in [("train", chats), ("valid", [["Hi", "Bye"]]), ("test", [["Ho", "No"]])]:
        corpora.write_chats(folder / f"chats/{split}.jsonl", own)
    base = shutil.copytree(tiny_llama(), folder / "base")
    changes = f"pretrained.model={base},data.min_count=3,train.precision=mixed_bfloat16"
    assert (
        main(tiny_job("pretrained", folder / "chats", folder / "run", changes, mode="prepare")) == 0
    )
    shutil.rmtree(base)
    assert main(tiny_job("pretrained", folder / "chats", folder / "run", changes)) == 0
    return folder / "run"


def test_planted_secrets_are_never_said(run):
    model, post = serving.load(run), "What is my code, Al?"
    said = [
        model.reply([post])[0],
        *model.generate([post] * 64, Steering(temperature=1.0)),
    ]
    assert "on [phone] or" in said[0].text
    assert not [secret for secret in SECRETS for reply in said if secret in reply.text]


@needs_x86
@needs_compiler
def test_an_export_in_int8_says_the_same_on_ops_that_tf_serving_links(run, tmp_path):
    copy, posts = shutil.copytree(run, tmp_path / "run"), ["Is dog my code?", "What is it, 1?"]
    changes = "--params_override=decode.precision=int8"
    assert main(["--mode", "export", "--model_dir", str(copy), changes]) == 0
    ops = {node.op for node in nodes_of(copy / "export/2")}
    assert "_FusedQuantizedConv2D" in ops and ops <= ALLOWED_OPS
    calls = {"serving_default": {"post": [post.encode() for post in posts]}}
    found, exact = run_in_cpp(copy / "export/2", calls), serving.load(run).reply(posts)
    assert found["serving_default"]["reply"] == [reply.text.encode() for reply in exact]
    np.testing.assert_allclose(
        found["serving_default"]["log_prob"], [reply.log_prob for reply in exact], atol=0.1
    )


def test_checkpoints_hold_only_the_adapters(run):
    assert {name.rpartition(".")[2] for name in checkpoint_values(run)} == {
        "down_kernel",
        "up_kernel",
    }


def test_the_saved_folder_holds_the_weights_and_template_of_the_export(run, tmp_path, capsys):
    assert save_pretrained.main([str(run), str(tmp_path)]) == 0
    saved = Backbone(str(tmp_path))
    sizes = Architecture.of(saved)
    subwords = Subwords(saved, sizes.vocabulary_size)
    prompts = Prompts(subwords, Template.of(saved, subwords), Config(), tokenised=False)
    post, reply = "Is dog my code?", "Yes, it is a cat."
    found = LanguageModel(Llama(sizes, saved.tensors()), prompts).log_prob(
        prompts(tf.constant([post])), prompts.table(tf.constant([reply]), 99)
    )
    assert float(found[0]) == pytest.approx(
        serving.load(run).score([post], [reply])[0].log_prob, abs=1e-3
    )
    assert save_pretrained.main([str(run), str(tmp_path)]) == 2
    assert "is in use" in capsys.readouterr().err


def test_a_child_starts_from_the_parents_adapters(run, animals, tmp_path):
    still = {"train.epochs": 1, "train.learning_rate": 0}
    child = trainer.train(
        data=animals[0], model_dir=tmp_path, init_from=run, overrides=still, mode="train"
    )
    np.testing.assert_equal(checkpoint_values(child.path), checkpoint_values(run, best=True))
    with pytest.raises(trainer.InputError, match="family is seq2seq here but pretrained"):
        trainer.train("seq2seq", model_dir=tmp_path / "other", init_from=run)


def test_the_budget_ends_training_and_the_job_says_so(animals, tmp_path, capsys):
    changes = "pretrained.tokens=3000,data.measured_pairs=1"
    assert main(tiny_job("pretrained", animals[0], tmp_path, changes, mode="train")) == 0
    said = capsys.readouterr().out
    assert "minute(s) of training are left. It stops at pretrained.tokens=3000" in said
    assert 13 <= int(said.split("likelihood step ")[1].split(",")[0]) <= 17
    assert read_json(tmp_path / "data.json")["pairs"]["test"] == 1


def spoil(folder, name, **changes):
    path = Path(write_llama(folder), name)
    path.write_text(json.dumps(read_json(path) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda at: spoil(at, "config.json", model_type="gpt2"), "its architecture is gpt2"),
        (lambda at: spoil(at, "config.json", rope_scaling={"type": "linear"}), "rope_scaling"),
        (lambda at: spoil(at, "config.json", intermediate_size=9), "does not fit its config.json"),
        (
            lambda at: spoil(at, "tokenizer.json", normalizer={"type": "NFC"}),
            "its tokeniser is not",
        ),
        (lambda at: spoil(at, "tokenizer_config.json", chat_template="Hi"), "leaves turns out"),
        (lambda at: Path(write_llama(at), "model.safetensors").unlink(), "no model.safetensors"),
        (lambda at: Path(write_llama(at), "model.safetensors").write_text("x"), "is damaged"),
        (lambda at: at.mkdir(), "config.json is missing"),
        (lambda at: None, "neither a folder nor a name"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused(animals, tmp_path, capsys, damage, message):
    damage(tmp_path / "base")
    job = tiny_job("pretrained", animals[0], tmp_path / "run", f"pretrained.model={tmp_path}/base")
    assert main(job) == 2
    assert message in capsys.readouterr().err


def test_a_wrong_name_and_a_hub_out_of_reach_each_get_their_remedy(
    animals, tmp_path, capsys, monkeypatch
):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

    job = tiny_job("pretrained", animals[0], tmp_path / "run", "pretrained.model=nobody/nothing")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        monkeypatch.setattr(
            huggingface_hub.constants, "ENDPOINT", f"http://127.0.0.1:{hub.server_port}"
        )
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        assert main(job) == 2
        hub.shutdown()
    assert "answers 404 for it. Check the name" in capsys.readouterr().err
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert main(job) == 2
    assert "download the model elsewhere and give its folder" in capsys.readouterr().err


def test_a_method_of_the_other_family_is_refused(animals, tmp_path, capsys):
    assert main([*tiny_job("pretrained", animals[0], tmp_path), "--config", "copynet"]) == 2
    assert (
        "knowledge.reader=copy is for --config seq2seq, and this is pretrained"
        in capsys.readouterr().err
    )


def test_the_family_brings_its_defaults_however_it_is_chosen(tmp_path):
    (mine := tmp_path / "mine.yaml").write_text("family: pretrained")
    folder = RunFolder(str(tmp_path / "run"))
    config = resolve(Flags(config=["gpu", str(mine)]), folder)
    assert (config.decode.no_repeat, config.pretrained.tokens) == (0, 0)
    with pytest.raises(trainer.InputError, match="are for --config pretrained"):
        resolve(Flags(overrides=["pretrained.model=mine"]), folder)


def test_preparing_from_a_runs_own_copy_keeps_that_copy(animals, tmp_path):
    assert main(tiny_job("pretrained", animals[0], tmp_path, mode="prepare")) == 0
    own = f"pretrained.model={tmp_path}/prepared/backbone"
    assert main(tiny_job("pretrained", animals[0], tmp_path, own, mode="prepare")) == 0
    assert (tmp_path / "prepared/backbone/model.safetensors").exists()
