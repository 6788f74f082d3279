import io
import json
import zipfile
from functools import partial

import openpyxl
import pytest

from trainer.data.readers import ReadOptions, limits, read_answers
from trainer.data.speakers import answering
from trainer.errors import InputError

A, B, C = ANSWERS = ["Thanks, we will look.", 'Press "Reset".', "It costs $1,000; sorry."]
LINES = "\n".join(ANSWERS) + "\n"
CELLS = ['"Thanks, we will look."', '"Press ""Reset""."', '"It costs $1,000; sorry."']
CHAT = [("Ann", "Hi"), ("Bob", A), ("Ann", "And?"), ("Bob", B), ("Ann", "Price?"), ("Bob", C)]
PEERS = "speaker\ttext\n" + "".join(f"{name}\t{text}\n" for name, text in CHAT)
ROLES = PEERS.replace("Ann", "customer").replace("Bob", "agent")


def table(header, row):
    return header + "".join(row.format(i, cell) + "\n" for i, cell in enumerate(CELLS))


def workbook(*rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def answers_in(path, reply_as="auto", **options):
    return read_answers(str(path), ReadOptions(**options), partial(answering, reply_as=reply_as))


FILES = [
    ("a.txt", f"\ufeff {A}\r\n\r\n{B}\t\r\n{A}\r\n{C}", {}),
    ("a.txt", "Answers\n" + LINES, {}),
    ("a.txt", "Unser Text\n" + LINES, {"header_row": 1}),
    ("a.txt", table("id,answer\n", "{},{}"), {}),
    ("a.csv", LINES, {}),
    ("a.csv", f"```csv\n{LINES}```\n", {}),
    ("a.csv", "answer\n" + LINES, {}),
    ("a.csv", "Our macros\n\nText\n" + LINES + "Text\n", {}),
    ("a.csv", table("", "{1}"), {}),
    ("a.csv", table("sep=;\n", "{1}"), {}),
    ("a.csv", table(",Reply,\n", ",{1},"), {}),
    ("a.csv", table("id;Approved answer\n", "{};{}"), {}),
    ("a.csv", table("Macros,\nresponse,owner\n", "{1},Ann"), {}),
    ("a.csv", table("name,text\n", "macro {},{}"), {"reply_column": "text"}),
    ("a.csv", table("", "{},{},x"), {"reply_column": "B"}),
    ("a.csv", table("question,answer\n", "why {}?,{}"), {}),
    ("a.csv", table("", "why {}?,{}"), {}),
    ("a.tsv", LINES, {}),
    ("a.tsv", table("response\n", "{1}"), {}),
    ("a.tsv", ROLES, {}),
    ("a.tsv", ROLES, {"reply_as": "all"}),
    ("a.tsv", PEERS, {"reply_as": "Bob"}),
    ("a.xlsx", workbook([A], [B], [], [C]), {}),
    ("a.xlsx", workbook(["Macros"], [], [None, "Answer"], *([None, a] for a in ANSWERS)), {}),
    ("a.xlsx", workbook(["category", "reply"], *(["billing", a] for a in ANSWERS)), {}),
    ("a.json", json.dumps([A, B, "", None, C]), {}),
    ("a.json", json.dumps({"answers": ANSWERS}, indent=1), {}),
    ("a.json", json.dumps([{"id": 1, "answer": a} for a in ANSWERS]), {}),
    ("a.json", json.dumps([["Why?", a] for a in ANSWERS]), {}),
    ("a.jsonl", "\n".join(map(json.dumps, ANSWERS)), {}),
    ("a.jsonl", "\n".join(json.dumps(["Why?", a]) for a in ANSWERS), {}),
    ("a.yml", "".join(f"- {a}\n" for a in ANSWERS), {}),
]


@pytest.mark.parametrize(("name", "content", "options"), FILES, ids=range(len(FILES)))
def test_every_form_gives_the_same_answers(write, name, content, options):
    assert answers_in(write(name, content), **options) == ANSWERS


def test_quotation_marks_are_text_in_a_text_file(write):
    assert answers_in(write("a.txt", '"Soon"\n"Yes, today."\n')) == ['"Soon"', '"Yes, today."']


def test_a_cell_keeps_its_line_breaks(write):
    assert answers_in(write("a.csv", '"Hello,\n\nit is sent."\nBye.\n')) == [
        "Hello,\n\nit is sent.",
        "Bye.",
    ]


def test_lists_and_dialogues_mix_in_a_folder_archive_or_glob(write, tmp_path):
    files = {"a.txt": A, "b/questions.txt": "Why?", "b/answers.txt": B, "c.tsv": ROLES}
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, content in files.items():
            write(f"all/{name}", content)
            archive.writestr(name, content)
    for path in ("all", "all.zip", "all/**/*.t*"):
        assert answers_in(tmp_path / path) == ANSWERS


REFUSED = [
    ("a.txt", "\n \n", {}, "holds no answers"),
    ("a.csv", "answer\n", {}, "holds no answers"),
    ("a.json", "[]", {}, "holds no answers"),
    ("a.txt", "Voilà".encode("cp1252"), {}, "answers.encoding"),
    ("a.csv", "Hi, there\nYes, we do\n", {}, "one answer or several cells"),
    ("a.txt", "Hello\nWhy?\tBecause.\nBye\n", {}, "one answer or several cells"),
    ("a.csv", table("id,wording,owner\n", "{},{},Ann"), {}, "answers.reply_column"),
    ("a.csv", table("answer,reply\n", "{},{}"), {}, "answers.reply_column"),
    ("a.csv", "id,answer\n1,Yes, we do\n", {}, "line 2: has 3 cells"),
    ("a.csv", "question\nWhere is it?\n", {}, "a customer's"),
    ("a.json", '["Yes", ["No"]]', {}, "is not an answer"),
    ("a.txt", "Customer: Hi\nAgent: Hello\n", {}, "a customer's"),
    ("a.txt", "Q: Why?\nA: Because.\n", {}, "a customer's"),
    ("a.tsv", PEERS, {}, "data.reply_as"),
    ("a.tsv", ROLES, {"reply_as": "customer"}, "holds no answers"),
    ("a.tsv", ROLES, {"reply_column": "text"}, "answers.speaker_column"),
    ("a.tsv", ROLES, {"silence_hours": -1}, "answers.silence_hours"),
    ("a.txt", "x" * (limits.ANSWER_CHARACTERS + 1), {}, "limit of 4,000"),
    ("a.txt", "\n".join(map(str, range(limits.ANSWERS + 1))), {}, "limit of 200,000"),
]


@pytest.mark.parametrize(("name", "content", "options", "said"), REFUSED, ids=range(len(REFUSED)))
def test_refusals_name_the_remedy(write, name, content, options, said):
    with pytest.raises(InputError, match=said) as refusal:
        answers_in(write(name, content), **options)
    assert "data." not in str(refusal.value).replace("data.reply_as", "")
