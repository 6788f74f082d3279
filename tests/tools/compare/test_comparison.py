import json
import math
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import tensorflow as tf

from tests.browser import browser, page  # noqa: F401
from tests.tools.runs import answered_run, dull, perfect, prepare_run
from tools.compare import exports
from tools.compare.__main__ import main
from tools.compare.comparison import compare
from tools.compare.markdown import literal
from tools.compare.report import html_report
from tools.compare.systems import read_systems
from trainer.data import text
from trainer.evaluation.entities import entity_metrics
from trainer.evaluation.metrics import Scorer


def compared(tmp_path, *paths):
    comparison = compare(*read_systems(paths), str(tmp_path / "cache"))
    return comparison, {row.name: row.figures for row in comparison.rows}


def write_export(run, perplexity, version=1):
    """It gives every token one probability, and replies with a word for each tenth of a degree."""

    def score(post, reply):
        tokens = tf.strings.length(reply)
        return {"log_prob": -tf.cast(tokens, tf.float32) * math.log(perplexity), "tokens": tokens}

    def generate(post, temperature, seed, max_words, topic, first_word):
        return {
            "reply": tf.strings.substr("a " * 20, 0 * seed, tf.cast(20.1 * temperature, tf.int32))
        }

    def signature(function, *types):
        return tf.function(function, [tf.TensorSpec([None], t) for t in types], autograph=False)

    scoring = signature(score, tf.string, tf.string)
    steering = signature(generate, tf.string, tf.float32, *[tf.int32] * 3, tf.string)
    signatures = {"serving_default": scoring, "score": scoring, "generate": steering}
    tf.saved_model.save(tf.Module(), f"{run}/export/{version}", signatures)


def test_figures_equal_the_trainers_own(prepared, tmp_path):
    run = answered_run(prepared, tmp_path / "run", lambda post, reference: post + reference[:22])
    (system,), data = read_systems([run])
    dialogues, figures = data.dialogues, compared(tmp_path, run)[1]["run"]
    texts = (*map(dialogues.lexicon.decode, dialogues.test.pairs), text.words(system.replies))
    wanted = Scorer(dialogues.lexicon, data.vectors, dialogues.train).score(*texts)
    wanted |= entity_metrics(data.graph, dialogues.lexicon, *texts)
    assert wanted["entity_score"] > 0
    assert {name: figures[name, "all"].value for name in wanted} == pytest.approx(wanted)


def test_a_constant_reply_has_no_lift_and_no_doubt_about_it(prepared, tmp_path):
    figures = compared(tmp_path, answered_run(prepared, tmp_path / "run", dull))[1]
    lift = figures["run"]["lift", "all"]
    assert (lift.value, lift.margin) == pytest.approx((0, 0), abs=1e-9)
    assert figures["references"]["lift", "all"].margin > 0


def test_the_first_graph_measures_every_run(prepared, prepared_without_graph, tmp_path):
    bare = answered_run(prepared_without_graph, tmp_path / "bare", perfect)
    alone, _ = compared(tmp_path, bare)
    assert "linked" not in alone.subsets
    assert sum(alone.subsets.values()) == 2 * alone.subsets["all"]

    informed = answered_run(prepared, tmp_path / "informed", dull)
    report = json.loads(Path(informed, "data.json").read_text())
    report["knowledge"]["source"] = "mined from the training pairs"
    Path(informed, "data.json").write_text(json.dumps(report))
    comparison, figures = compared(tmp_path, bare, informed)
    assert figures["bare"]["entity_recall", "linked"].value == 1
    assert figures["informed"]["entity_score", "all"].value == 0
    assert any("informed's triples, which were mined" in note for note in comparison.notes)


def test_the_export_gives_the_curve_and_is_asked_once(prepared, tmp_path, monkeypatch):
    run = answered_run(prepared, tmp_path / "run", dull, perplexity=20)
    write_export(run, 20)
    comparison, figures = compared(tmp_path, run)
    lengths = [row.figures["length", "all"].value for row in comparison.of_kind("curve")]
    assert lengths == [0, 5, 7, 10]
    assert figures["run"]["perplexity", "linked"].value == pytest.approx(20)
    with monkeypatch.context() as patch:
        patch.delattr(exports, "SavedModel")
        assert len(compared(tmp_path, run)[0].of_kind("curve")) == 4

    shutil.rmtree(f"{run}/export")
    write_export(run, 30)
    comparison, figures = compared(tmp_path, run)
    assert not comparison.of_kind("curve")
    assert figures["run"]["perplexity", "all"] == (20, None)
    assert any("no export of its evaluated weights" in note for note in comparison.notes)


def test_the_report_stands_alone_and_keeps_text_as_text(prepared, tmp_path, page, capsys):  # noqa: F811
    reply, name, out = "<b>bold</b> & co", "<i>$a_^$|b", tmp_path / "out"
    runs = [
        answered_run(prepared, tmp_path / "base", dull),
        answered_run(prepared, tmp_path / name, lambda *_: reply, perplexity=18.5),
    ]
    assert main([*runs, "--out", str(out), "--samples", "3"]) == 0
    tables = (out / "tables.md").read_text()
    assert tables in capsys.readouterr().out
    assert r"| \<i\>\$a\_^\$\|b " in tables
    assert "-1.50 (+0.0% unknown) |" in tables
    assert (out / "diversity_against_lift.png").read_bytes().startswith(b"\x89PNG")
    posts = read_systems(runs)[1].dialogues.test.posts
    assert (out / "test_posts.txt").read_text().splitlines() == posts

    page.set_content((out / "report.html").read_text())
    assert page.locator(".replies td:last-child").all_inner_texts() == [reply] * 3
    assert page.locator(".replies th").last.inner_text() == name
    assert page.locator("b, i").count() == 0
    assert page.locator("img").evaluate("image => image.naturalWidth") > 0


def test_a_parrot_echoes_all_of_a_post_that_the_model_reads_the_end_of(tmp_path):
    short = prepare_run(tmp_path / "short", False, "data.max_post_words=2")
    run, parrot = answered_run(short, tmp_path / "run", dull), tmp_path / "parrot.txt"
    parrot.write_text("\n".join(read_systems([run])[1].dialogues.test.posts))
    figures = compared(tmp_path, run, str(parrot))[1]
    assert figures["parrot"]["echo", "all"].value == 1
    assert figures["echo"]["length", "all"].value == figures["parrot"]["length", "all"].value


def with_history(data, earlier):
    test = data.dialogues.test
    test = replace(test, posts=[text.TURN_SEPARATOR.join([*earlier, post]) for post in test.posts])
    return replace(data, dialogues=replace(data.dialogues, test=test))


def test_only_echo_looks_at_earlier_turns(prepared, tmp_path):
    systems, data = read_systems([answered_run(prepared, tmp_path / "run", dull)])
    plain, longer = (
        compare(systems, own, str(tmp_path / "cache"))
        for own in (data, with_history(data, ["A dog, a cat and a zorilla.", dull("", "")]))
    )
    assert longer.rows[0].figures["echo", "all"].value == 1
    assert longer.subsets == plain.subsets

    def others(row):
        return {key: own and own.value for key, own in row.figures.items() if key[0] != "echo"}

    assert list(map(others, longer.rows)) == list(map(others, plain.rows))


def test_the_report_shows_the_last_turns_and_folds_the_rest(prepared, tmp_path, page):  # noqa: F811
    systems, data = read_systems([answered_run(prepared, tmp_path / "run", dull)])
    test = with_history(data, ["<b>one</b>", "two", "three", "four"]).dialogues.test
    page.set_content(html_report([], [], [], b"", systems, test, 1))
    assert page.locator(".turn:visible").all_inner_texts()[:2] == ["A: three", "B: four"]
    page.get_by_text("2 earlier").click()
    assert page.locator(".turn:visible").first.inner_text() == "A: <b>one</b>"


def test_a_perplexity_comes_with_its_unknown_rate(prepared, tmp_path, capsys):
    run = answered_run(prepared, tmp_path / "run", dull)
    write_export(run, 20)
    dialogues = read_systems([run])[1].dialogues
    rate = (dialogues.test.pairs.replies.ids >= dialogues.lexicon.size).mean()
    assert rate > 0
    assert main([run, "--out", str(tmp_path / "out")]) == 0
    tables = capsys.readouterr().out
    assert f"20.00 ±0.00 ({rate:.1%} unknown)" in tables
    assert tables.count(" 20.00 ") == tables.count("% unknown)") > 1


def test_the_export_that_the_metrics_name_is_used_and_a_damaged_cache_is_not(prepared, tmp_path):
    run = answered_run(prepared, tmp_path / "run", dull)
    write_export(run, 20, version=1)
    write_export(run, 30, version=2)
    Path(run, "metrics.json").write_text('{"export": 1, "test": {"perplexity": 20}}')
    for _ in range(2):
        assert len(compared(tmp_path, run)[0].of_kind("curve")) == 4
        for file in (tmp_path / "cache").iterdir():
            file.write_text("[1, ")


def test_only_a_comparisons_own_files_are_replaced(prepared, tmp_path, capsys):
    run, out = answered_run(prepared, tmp_path / "run", dull), tmp_path / "out"
    out.mkdir()
    (out / "tables.md").write_text("My notes")
    assert main([run, "--out", str(out)]) == 2
    assert "tables.md that tools.compare did not write" in capsys.readouterr().err
    assert [file.read_text() for file in out.iterdir()] == ["My notes"]

    (out / "tables.md").unlink()
    posts = out / "test_posts.txt"
    assert main([run, "--out", str(out)]) == 0
    assert main([run, str(posts), "--out", str(out)]) == 0
    posts.write_text(answers := posts.read_text().upper())
    assert main([run, str(posts), "--out", str(out)]) == 2
    assert posts.read_text() == answers


def test_a_comparison_that_fails_writes_nothing(prepared, tmp_path):
    run = answered_run(prepared, tmp_path / "run", dull)
    Path(run, "metrics.json").write_text("{}")
    assert main([run, "--out", str(tmp_path / "out")]) == 2
    assert not (tmp_path / "out").exists()


def test_any_text_prints_under_the_c_locale(prepared, tmp_path):
    run = answered_run(prepared, tmp_path / "café", dull)
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "tools.compare", run, "--out", str(tmp_path / "résumé")]
    done = subprocess.run(command, env=os.environ | locale, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "résumé/tables.md").read_bytes() in done.stdout
    assert "| café ".encode() in done.stdout


def test_a_mistake_is_one_message(tmp_path, capsys):
    assert main([str(tmp_path), "--out", str(tmp_path / "out")]) == 2
    assert capsys.readouterr().err.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_markdown_leaves_plain_names_alone():
    assert literal("gan_ael _x_\x1b") == r"gan_ael \_x\_ "
