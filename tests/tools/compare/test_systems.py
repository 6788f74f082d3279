import json
from pathlib import Path

import pytest

from tests.tools.runs import answered_run, dull, perfect
from tools.compare.systems import read_systems
from trainer.errors import InputError


@pytest.fixture
def run(prepared, tmp_path):
    return answered_run(prepared, tmp_path / "run", perfect)


def rows_of(run):
    return [json.loads(line) for line in Path(run, "replies.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("start", "end_of_line", "end"),
    [("", "\n", "\n"), ("", "\n", ""), ("\ufeff", "\r\n", "\r\n\r\n")],
)
def test_a_file_reads_the_same_however_it_was_saved(run, tmp_path, start, end_of_line, end):
    replies = ["Café\u2028here", "", *["Yes."] * (len(rows_of(run)) - 2)]
    file = tmp_path / "other.txt"
    file.write_bytes((start + end_of_line.join(replies) + end).encode())
    assert read_systems([run, str(file)])[0][1][:3] == ("other", replies, None)


def test_json_lines_need_only_replies(run, tmp_path):
    file = tmp_path / "other.jsonl"
    file.write_text('{"reply": "a\\nb"}\n' * len(rows_of(run)))
    assert set(read_systems([run, str(file)])[0][1].replies) == {"a\nb"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[1:], "test pairs differ"),
        (lambda rows: rows[::-1], "line 1, has the post"),
        (lambda rows: [*rows[:-1], rows[-1] | {"reference": "No."}], "has the reference 'No.'"),
        (lambda rows: [rows[0], [], *rows[2:]], "line 2: expected a JSON object"),
    ],
)
def test_a_run_on_other_pairs_is_refused(prepared, run, tmp_path, change, message):
    other = answered_run(prepared, tmp_path / "other", dull)
    lines = map(json.dumps, change(rows_of(other)))
    Path(other, "replies.jsonl").write_text("\n".join(lines))
    with pytest.raises(InputError, match=message):
        read_systems([run, other])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("short.txt", b"Yes.\n", "has 1 lines"),
        ("latin.txt", b"caf\xe9\n", "not UTF-8"),
        ("sheet.csv", b"post,reply\n", "one reply a line"),
    ],
)
def test_a_file_that_cannot_be_aligned_is_refused(run, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_systems([run, str(tmp_path / name)])


def test_paths_that_are_no_evaluated_run_are_refused(prepared, run, tmp_path):
    for paths, message in [
        ([run, str(prepared)], "has not been evaluated"),
        ([run, str(tmp_path / "missing")], "not a run folder"),
        ([f"{run}/replies.jsonl", run], "Put a run folder first"),
        ([run, f"{run}/"], "given 2 times"),
    ]:
        with pytest.raises(InputError, match=message):
            read_systems(paths)


def test_runs_with_one_name_are_told_apart_by_path(prepared, run, tmp_path):
    twin = answered_run(prepared, tmp_path / "seed2" / "run", dull)
    assert [system.name for system in read_systems([run, twin])[0]] == [run, twin]
