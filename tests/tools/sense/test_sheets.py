import csv
import re
from collections import Counter

import openpyxl
import pytest

from tests.tools.sense.studies import labels_by, study_of
from tools.judge.__main__ import main
from tools.sense import rules
from tools.sense.blank_sheet import HEADER, write_sheet
from tools.sense.filled_sheet import read_labels
from tools.sense.study import Labeller, SenseStudy
from trainer.errors import InputError

TURNS = ["=1+1", "007", '-Café, "now"\x07;\nB: 3/4']


@pytest.fixture
def study(tmp_path):
    return study_of(tmp_path / "study", [[0, 1, 2], [2, 2, 1]], TURNS)


def rows_of(study, path):
    write_sheet(study, path)
    if path.suffix == ".xlsx":
        return [[cell or "" for cell in row] for row in openpyxl.load_workbook(path).active.values]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def filled(study, tmp_path):
    rows = rows_of(study, tmp_path / "blank.csv")
    return rows[:7] + [[*row[:3], row[2][-1]] for row in rows[7:]]


def save(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_a_sheet_has_the_rules_and_plain_text_but_no_key(study, tmp_path, name):
    rows = rows_of(study, tmp_path / name)
    text = " ".join(cell for row in rows for cell in row)
    assert all(rule in text for rule in (rules.TASK, *rules.LABELS))
    assert not re.search(f"alpha|beta|real speaker|{study.secret}", text)
    assert rows[6] == HEADER
    assert rows[7][1] == 'A: =1+1\nB: 007\nA: -Café, "now" ;\n    B: 3/4'
    assert all(row[2].startswith("B: ") and not row[3] for row in rows[7:])


def test_no_system_keeps_a_place_and_each_labeller_has_an_order(tmp_path):
    study = study_of(tmp_path, [[0, 1, 2]] * 300)
    firsts = Counter(reply for id, (_, reply) in study.questions.items() if "r1-" in id)
    assert min(firsts[system] for system in range(3)) > 55
    order = study.order("anna")
    assert order == SenseStudy.read(tmp_path).order("anna") != study.order("ben")
    items = [study.questions[id].item for id in order]
    assert items[::3] == items[1::3] == items[2::3]


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda rows: rows, {}),
        (lambda rows: rows, {"delimiter": ";", "encoding": "cp1252"}),
        (lambda rows: rows, {"delimiter": "\t", "encoding": "utf-16"}),
        (lambda rows: [[row[3], row[0].upper()] for row in [rows[6], *rows[:6:-1]]], {}),
        (lambda rows: rows[:7] + [[*row[:3], f" {row[3]},00E+00"] for row in rows[7:]], {}),
        (lambda rows: [*rows[:9], [], *rows[6:], ["Done on Monday"]], {}),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(study, filled, tmp_path, change, options):
    path = save(tmp_path / "back.csv", change(filled), **options)
    assert read_labels(study, path) == labels_by(study)


def test_a_workbook_comes_back(study, tmp_path):
    write_sheet(study, path := tmp_path / "sheet.xlsx")
    book = openpyxl.load_workbook(path)
    for row in book.active.iter_rows(min_row=8):
        row[3].value = int(row[2].value[-1])
    book.create_sheet("Notes", 0)
    book.save(path)
    assert read_labels(study, path) == labels_by(study)


@pytest.mark.parametrize(
    ("last_rows", "message"),
    [
        (lambda row: [[*row[:3], "3"]], r"row 13 \(c2r3-...\): the label '3' is not 0, 1 or 2"),
        (lambda row: [[*row[:3], "1.5"]], "row 13 .* '1.5'"),
        (lambda row: [row[:3]], "row 13 .* the label is missing"),
        (lambda row: [], r"row 13 of the sheet as it went out \(c2r3-...\) is missing"),
        (lambda row: [row, [*row[:3], "0"]], "row 14 .* another label"),
        (lambda row: [row, ["c9r1-bbb", "", "", "0"]], "row 14: the id 'c9r1-bbb' is not of"),
    ],
)
def test_a_bad_or_missing_label_names_its_row(study, filled, tmp_path, last_rows, message):
    with pytest.raises(InputError, match=message):
        read_labels(study, save(tmp_path / "back.csv", filled[:-1] + last_rows(filled[-1])))


def test_another_studys_sheet_is_refused(filled, tmp_path):
    other = study_of(tmp_path / "other", [[0, 1, 2], [2, 2, 1]], TURNS)
    with pytest.raises(InputError, match="is not of"):
        read_labels(other, save(tmp_path / "back.csv", filled), partial=True)


def test_labels_are_recorded_whole_and_with_who_gave_them(study, filled, tmp_path):
    path = save(tmp_path / "back.csv", filled[:-1])
    command = [f"--out={study.folder}", f"--labels={path}", "--labeller=Bot 1"]
    with pytest.raises(SystemExit, match="2"):
        main(command)
    assert main([*command, "--by=model"]) == 2
    assert not study.labels()
    assert main([*command, "--by=model", "--partial"]) == 0
    assert len(study.labels()[Labeller("bot 1", "model")]) == 5


@pytest.mark.parametrize("name", ["back.csv", "study/sheet.csv", "sheet.pdf"])
def test_a_sheet_replaces_nothing_and_stays_apart_from_the_key(study, tmp_path, name):
    (tmp_path / "back.csv").write_text("a day's work")
    assert main([f"--out={study.folder}", f"--sheet={tmp_path / name}"]) == 2
    assert [path.read_text() for path in tmp_path.rglob("*.csv")] == ["a day's work"]
