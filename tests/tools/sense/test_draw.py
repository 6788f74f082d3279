import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from tests.tools.runs import answered_run, dull, perfect
from tests.tools.sense.studies import labels_by
from tools.compare.__main__ import main as compare
from tools.judge.__main__ import main as judge
from tools.judge.sense import draw
from tools.judge.sense.conversations import conversations
from tools.sense.study import Labeller, SenseStudy, replies_digest
from trainer.errors import InputError


def held_out(*pairs, numbers=None):
    """Each pair is written as its turns' letters, the last of which is the reply."""
    posts = ["\x1e".join(pair[:-1]) for pair in pairs]
    replies, numbers = [pair[-1] for pair in pairs], np.array(numbers or range(len(pairs)))
    return SimpleNamespace(posts=posts, replies=replies, conversations=numbers)


def write_echoing_export(run):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def reply(post):
        return {"reply": post, "log_prob": tf.zeros_like(post, tf.float32)}

    tf.saved_model.save(tf.Module(), f"{run}/export/1", {"serving_default": reply})


@pytest.mark.parametrize(
    ("pairs", "numbers", "wanted"),
    [
        (["ab", "bc", "cd", "xy", "ab"], None, [["a", "ab", "abc"], ["x"], ["a"]]),
        (["ab", "abcdef", "fg"], [7, 7, 9], [["a", "abcde"], ["f"]]),
        (["abc", "cd"], [0, 1], [["ab"], ["c"]]),
    ],
    ids=["format 1 is chained", "a gap cuts nothing", "strangers are not joined"],
)
def test_pairs_are_grouped_by_conversation(pairs, numbers, wanted):
    found = conversations(held_out(*pairs, numbers=numbers))
    assert [["".join(pair.turns) for pair in talk] for talk in found] == wanted


def test_one_random_turn_is_drawn_from_each_conversation(monkeypatch):
    talks = [[f"{talk}/{turn}" for turn in range(4)] for talk in range(40)]
    pairs = held_out(*(talk[at : at + 2] for talk in talks for at in range(3)))
    monkeypatch.setattr(draw, "held_out_of", lambda *_: pairs)
    monkeypatch.setattr(draw, "_validation_replies", lambda *_: (["Hi."] * 40, ""))
    items = draw.draw_study(["run"], "valid", 200).items
    said = [[*item.turns, item.replies[item.given[-1]]] for item in items]
    assert sorted(turns[0] for turns in said) == sorted(talk[0] for talk in talks)
    assert all(any(turns == talk[: len(turns)] for talk in talks) for turns in said)
    assert {len(turns) for turns in said} == {2, 3, 4}


def test_equal_replies_are_one_and_spacing_gives_nobody_away(prepared, tmp_path):
    answers = {"a": "I ’ m here .", "b": "i'm HERE.", "c": ""}
    runs = [answered_run(prepared, tmp_path / n, lambda *_, n=n: answers[n]) for n in answers]
    drawn = draw.draw_study([*runs, answered_run(prepared, tmp_path / "d", perfect)], "test", 3)
    assert drawn.systems == ["a", "b", "c", "d", "real speaker"]
    assert [item.given for item in drawn.items] == [[0, 0, 1, 2, 2]] * 3
    assert drawn.items[0].replies[:2] == ["I'm here.", ""]


def test_validation_replies_come_from_the_export_or_from_a_file(prepared, tmp_path):
    run, posts = answered_run(prepared, tmp_path / "run", lambda post, _: post), tmp_path / "p.txt"
    with pytest.raises(InputError, match="export"):
        draw.draw_study([run], "valid", 5)
    write_echoing_export(run)
    assert judge(["--sense", run, f"--posts={posts}"]) == 0
    posts.write_text(posts.read_text().replace("\n", " Really?\n"))
    assert judge(["--sense", run, f"--posts={posts}"]) == 2

    drawn, test = draw.draw_study([run, str(posts)], "valid", 5), draw.held_out_of(run, "test")
    for item in drawn.items:
        assert item.turns[0] not in test.posts
        assert item.replies[:2] == [item.turns[0], f"{item.turns[0]} Really?"]
    assert drawn.digests == [replies_digest(test.posts), "", ""]

    stale = answered_run(prepared, tmp_path / "stale", dull)
    write_echoing_export(stale)
    assert draw.draw_study([stale], "valid", 5).digests == ["", ""]


def test_a_comparison_leads_with_the_labels_of_its_systems(prepared, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    answered_run(prepared, tmp_path / "good", perfect)
    answered_run(prepared, tmp_path / "dull", dull)
    assert judge(["--sense", "good", "dull", "--split=test", "--sheet=sheet.csv"]) == 0
    assert judge(["--sense", "dull", "good", "--split=test", "--sheet=other.csv"]) == 2
    study = SenseStudy.read(Path("runs/sense/test"))
    study.record(Labeller("bot", "model"), labels_by(study, lambda r: 2 - (r == dull("", ""))))
    capsys.readouterr()

    Path("good").rename("better")
    assert compare(["dull", "better"]) == 0
    title, table, *_ = capsys.readouterr().out.split("\n\n")
    assert title.endswith("test conversations, model-labelled (bot)**")
    assert "|better|100.0±0.0|+50.0±0.0|better|" in table.replace(" ", "")
    assert "|*realspeaker*|100.0" in table.replace(" ", "")
    report = Path("runs/comparison/report.html").read_text()
    assert report.index("<h2>") == report.index("<h2>Sense in")

    replies = Path("dull/replies.jsonl")
    rows = [json.loads(line) | {"reply": "Hm."} for line in replies.read_text().splitlines()]
    replies.write_text("\n".join(map(json.dumps, rows)))
    assert compare(["dull", "--sense=runs/sense/test"]) == 2
    assert "no labels for these systems" in capsys.readouterr().err
