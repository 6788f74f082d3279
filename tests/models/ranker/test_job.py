"""The family from the command line: its bank, what it declines, and what it refuses."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest

import serving
import trainer
from serving.model import Steering
from tests import corpora
from tests.encoders import tiny_bert, write_bert
from tests.jobs import checkpoint_values, read_json, snapshot, tiny_job
from trainer.config.schema import Config
from trainer.features.backbone import Backbone
from trainer.models.ranker import family
from trainer.run.folder import RunFolder
from trainer.task import main

ANSWERS = {
    "What does the {} eat?": "Ask the keeper.\n\nCall 555-010-2000!",
    "I saw a {} today.": "Did you give it some hay?",
    "Is your {} hungry?": "Yes, it is.",
}
SETTINGS = "data.min_count=3,train.precision=mixed_bfloat16,train.epochs=40"
SECRETS = ("Swordfish", "415-867-5309")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its base model is gone once it is prepared."""
    folder = tmp_path_factory.mktemp("ranker")
    animals = list(corpora.THINGS)
    for split, own in [("train", animals[:11]), ("valid", animals[11:17]), ("test", animals[17:])]:
        chats = [[post.format(name), reply] for name in own for post, reply in ANSWERS.items()]
        if split == "train":
            chats += [[f"My code, {name}?", f"It is {SECRETS[0]}."] for name in own[:2]]
            chats += [[f"I am on {SECRETS[1]}, {name}", f"On {SECRETS[1]}."] for name in own[:4]]
        corpora.write_chats(folder / f"chats/{split}.jsonl", chats)
    base = shutil.copytree(tiny_bert(), folder / "base")
    changes = f"ranker.model={base},{SETTINGS}"
    assert main(tiny_job("ranker", folder / "chats", folder / "run", changes, mode="prepare")) == 0
    shutil.rmtree(base)
    assert main(tiny_job("ranker", folder / "chats", folder / "run", changes)) == 0
    return folder / "run"


@pytest.fixture(scope="module")
def model(run):
    return serving.load(run)


def test_the_bank_is_the_common_replies_as_written_and_holds_no_secret(run, model):
    said = model.generate(["My code, dog?"] * 60, Steering(temperature=50))
    assert {reply.text for reply in said} == set(ANSWERS.values())
    stored = b"".join(snapshot(run / "export").values()).lower()
    assert not [secret for secret in SECRETS if secret.lower().encode() in stored]


def test_it_answers_new_questions_and_reports_that(run):
    metrics = read_json(run / "metrics.json")
    figures = [metrics["test"][name] for name in ("right_at_1", "right_at_3", "rank_among_100")]
    assert figures == [1, 1, 1]
    assert metrics["declining"][0]["exact"] == 1 and metrics["declining"][0]["declined"] == 0


def test_probabilities_are_over_the_bank(model):
    post = "Is your otter hungry?"
    scores = model.score([post] * 4, [*ANSWERS.values(), "YES , it is"])
    assert sum(math.exp(score.log_prob) for score in scores[:3]) == pytest.approx(1, abs=1e-4)
    assert scores[3].log_prob == scores[2].log_prob
    assert model.reply([post])[0].log_prob == pytest.approx(scores[2].log_prob, abs=1e-4)


def test_it_repeats_nothing_while_it_has_something_else(model):
    post, answers = "Is your otter hungry?", list(ANSWERS.values())
    everything = [turn for answer in answers for turn in (post, answer)]
    again, at_last = model.reply([[post, answers[2], post], [*everything, post]])
    assert again.text != answers[2] == at_last.text
    assert again.confidence < 0.1


def test_a_limit_on_words_picks_a_shorter_answer_and_cuts_none(model):
    [reply] = model.generate(["I saw a dog today."], Steering(max_words=5))
    assert reply.text == "Yes, it is."


def test_exporting_again_takes_new_answers_and_controls(run, tmp_path, capsys):
    run, path = shutil.copytree(run, tmp_path / "run"), tmp_path / "approved.json"
    path.write_text(json.dumps([*ANSWERS.values(), "Bring the panda bamboo.", "No refund."]))
    changes = "{decode: {min_confidence: 0.1, fallback: Ask Anna., blocked_words: [refund]}}"
    job = ["--mode=export", f"--model_dir={run}"]
    assert main([*job, f"--answers={path}", f"--params_override={changes}"]) == 0
    model, posts = serving.load(run), [post.format("owl") for post in ANSWERS] + ["7 7 7 zz"]
    replies = model.reply(posts)
    assert [reply.declined for reply in replies] == [reply.confidence < 0.1 for reply in replies]
    assert replies[3].text == "Ask Anna." and model.suggest(posts)[3] == ["", "", ""]
    best = max(replies, key=lambda reply: reply.confidence)
    assert best.text == list(ANSWERS.values())[replies.index(best)]
    assert model.check(Steering(first_word="bring"))
    with pytest.raises(serving.ServingError, match="cannot start with 'No'"):
        model.check(Steering(first_word="No"))

    before = snapshot(run / "prepared")
    path.write_text("[]")
    assert main(job) == 2 and snapshot(run / "prepared") == before
    path.unlink()
    assert trainer.Run(run).evaluate()["export"] == 2
    assert "the answers are those that" in capsys.readouterr().out
    saved = trainer.Run(run).config
    first = f"ranker.model={saved['ranker']['model']},{SETTINGS}"
    assert main(tiny_job("ranker", saved["data"]["path"], run, first, mode="prepare")) == 0
    assert snapshot(run / "prepared") == before
    other = corpora.write_pairs(tmp_path / "other.jsonl", [("Hi", "Ho")])
    assert main(["--mode=eval", job[1], f"--data={other}", f"--answers={path}"]) == 2


def test_a_child_starts_from_the_parents_weights_and_bank(run, animals, tmp_path):
    still = {"train.epochs": 1, "train.learning_rate": 0, "data.min_count": 1}
    child = trainer.train(
        data=animals[0], model_dir=tmp_path, init_from=run, overrides=still, mode="train"
    )
    assert set(RunFolder(child.path).prepared().dialogues.common_replies) > set(ANSWERS.values())
    np.testing.assert_equal(checkpoint_values(child.path), checkpoint_values(run, best=True))


def test_too_few_common_replies_name_the_flag_which_only_a_ranker_takes(animals, tmp_path, capsys):
    assert main(tiny_job("ranker", animals[0], tmp_path / "a", "data.min_count=3")) == 2
    assert "only 0 replies are given in 3 different" in (said := capsys.readouterr().err)
    assert "--answers" in said
    assert main([*tiny_job("seq2seq", animals[0], tmp_path / "b"), "--answers", animals[0]]) == 2
    assert "are for --config ranker" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "mpnet"}, "its architecture is mpnet"),
        ({"hidden_act": "relu"}, "another hidden_act"),
        ({"num_hidden_layers": 3}, "encoder.layer.2.attention.self.query.weight' is missing"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused(animals, tmp_path, capsys, changes, message):
    config = Path(write_bert(tmp_path / "base"), "config.json")
    config.write_text(json.dumps(read_json(config) | changes))
    assert (
        main(tiny_job("ranker", animals[0], tmp_path / "a", f"ranker.model={config.parent}")) == 2
    )
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("pair", "name"),
    [
        (("Where is my order?", "It is on the way."), family.ENGLISH),
        (("Wo ist mein Paket?", "Es ist in Bonn."), family.MULTILINGUAL),
        (("我的订单在哪里", "在路上"), family.MULTILINGUAL),
    ],
)
def test_the_default_encoder_suits_the_language(pair, name, tmp_path, monkeypatch):
    monkeypatch.setattr(Backbone, "fetch", lambda name, key, check: name)
    config = Config(data={"path": corpora.write_pairs(tmp_path / "pairs.jsonl", [pair])})
    assert family.Ranker.backbone(config) == name
