import pytest

from tests.tools.runs import answered_run, dull, perfect
from tools.judge.__main__ import main
from tools.judge.items import draw_items
from tools.judge.study import Item, Question, Study
from trainer.errors import InputError

ITEMS = [Item(f"post {n}", ["a", "b"], "high", same=n == 0) for n in range(41)]


def test_each_judge_has_a_lasting_order_with_even_sides(tmp_path):
    sheet = Study.begin(tmp_path, ["a", "b"], ITEMS).sheet("anna")
    again = Study.begin(tmp_path, ["a", "b"], ITEMS)
    assert sorted(sheet) == list(range(1, 41))
    assert sum(sheet.values()) == 20
    assert list(again.sheet("anna").items()) == list(sheet.items())
    assert list(again.sheet("ben")) != list(sheet)


def test_another_study_cannot_take_over_the_folder(tmp_path):
    Study.begin(tmp_path, ["a", "b"], ITEMS).record(Question("anna", 1, "informativeness"), "win")
    with pytest.raises(InputError, match="holds a study of other"):
        Study.begin(tmp_path, ["b", "a"], ITEMS)
    assert list(Study.read(tmp_path).judgements().values()) == ["win"]


def test_a_log_without_its_last_line_end_takes_more_answers(tmp_path):
    study, log = Study.begin(tmp_path, ["a", "b"], ITEMS), tmp_path / "judgements.jsonl"
    study.record(Question("anna", 1, "informativeness"), "win")
    log.write_text(log.read_text().rstrip())
    study.record(Question("anna", 2, "informativeness"), "tie")
    assert list(study.judgements().values()) == ["win", "tie"]


def test_a_damaged_line_is_named(tmp_path, capsys):
    Study.begin(tmp_path, ["a", "b"], ITEMS)
    (tmp_path / "judgements.jsonl").write_text('\n{"judge": "an')
    assert main(["--out", str(tmp_path)]) == 2
    assert "judgements.jsonl, line 2" in capsys.readouterr().err


def test_items_come_from_two_runs(prepared_without_graph, tmp_path):
    def run(name, answer):
        return answered_run(prepared_without_graph, tmp_path / name, answer)

    runs = [run("good", perfect), run("dull", dull)]
    names, items = draw_items(runs, 6, equal_bands=False)
    assert (names, len(items)) == (["good", "dull"], 6)
    assert {item.replies[1] for item in items} == {dull("", "")}
    bands = sorted({item.band for item in draw_items(runs, 99, equal_bands=False)[1]})
    assert len(bands) > 1
    assert sorted(item.band for item in draw_items(runs, len(bands), equal_bands=True)[1]) == bands
    with pytest.raises(InputError, match="nothing to judge"):
        draw_items([runs[1], run("shouted", lambda *pair: dull(*pair).upper())], 6, False)
