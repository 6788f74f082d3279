"""Answers that stand alone: lines of text, a table's column, or a list in JSON or YAML."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from trainer.data.readers.columns import Columns, names, position, ranked
from trainer.data.readers.delimited import Row, delimited_rows, undivided_rows
from trainer.data.readers.dialogue_columns import dialogue_columns
from trainer.data.readers.documents import json_values, yaml_values
from trainer.data.readers.options import ReadOptions
from trainer.data.readers.roles import side_of
from trainer.data.readers.source import Source
from trainer.data.readers.table import read_table
from trainer.data.readers.turns import scalar
from trainer.data.readers.workbook import workbook_rows

_ANSWER = names(
    " ".join(
        f"{kind}{noun} {noun}text"
        for kind in ("", "approved", "canned", "saved", "agent")
        for noun in ("answer", "answers", "reply", "replies", "response", "responses")
    )
    + " antwort antworten respuesta respuestas réponse réponses 回答 答案 回复"
)
_TEXT = names("text texts message messages content body")
_BESIDE = names("id title name category topic intent tag tags shortcut")
_SPEAKER = ranked("role speaker sender author from")
_QUOTED_CELL = re.compile(r'(?<![^\n\t,;|])"(?:[^"]|"")*+"?')
_DIVIDER = re.compile(r"\t|[;|](?![ )])|(?<!\d),(?! )|,(?![ \d])|\?,")  # Not as prose has them.
_MARKUP = re.compile(r"```\w*|sep=.?")
_QUESTION_LABEL = re.compile(r"(q|questions?|posts?|prompts?) ?\d*(:|$)", re.IGNORECASE)
_SAMPLE_ROWS = 200
_TITLE_ROWS = 10


def listed_answers(kind: str, source: Source, options: ReadOptions) -> Iterable[str] | None:
    """The answers in a file of the format `kind`, or None if it is to be read as dialogues."""
    if options.post_column or options.text_column or options.turns_column:
        return None
    columns = Columns(source, options, [{"reply": _ANSWER}], {"speaker": _SPEAKER})
    if kind in ("json", "yaml"):
        return _in_document(kind, source, options, columns)
    if kind != "table":
        return None
    lone = Columns(source, options, [{"reply": _ANSWER + _TEXT}], {})
    if source.suffix == ".xlsx":
        rows = workbook_rows(source, options, columns, Counter())
    elif _is_undivided(source, options, lone):
        rows = undivided_rows(source, options)
    else:
        rows = delimited_rows(source, options, _wide(source, options))
    filled = ((n, cells) for n, row in rows if any(cells := [cell.strip() for cell in row]))
    top = list(islice(filled, _SAMPLE_ROWS))
    under = next((i for i, (_, cells) in enumerate(top) if lone.is_name("".join(cells))), 0)
    used = {index for _, cells in top[under:] for index, cell in enumerate(cells) if cell}
    if len(used) < 2 and all(sum(map(bool, cells)) == 1 for _, cells in top):
        return _only_column(source, options, lone, top, filled)
    return _named_column(source, options, columns, top)


def _wide(source: Source, options: ReadOptions) -> Columns:
    """Knows the names beside an answer's too, which shows a header and its delimiter."""
    return Columns(source, options, [{"reply": _ANSWER}, {"reply": _BESIDE}], {})


def _is_undivided(source: Source, options: ReadOptions, lone: Columns) -> bool:
    """Whether each line is one answer, so that its commas are text."""
    if options.delimiter != "auto" or position(options.reply_column):
        return False
    usual = (_wide(source, options), dialogue_columns(source, options))
    for line in source.head.split("\n")[:_TITLE_ROWS]:
        cells = re.split("[\t,;|]", line.strip())
        if sum(any(one.is_name(cell) for one in usual) for cell in cells) > 1:
            return False
        if len(cells) == 1 and lone.is_name(cells[0]):
            return True
    lines = _QUOTED_CELL.sub("cell", source.head).split("\n")[:_SAMPLE_ROWS]
    lines = [line.strip() for line in lines if line.strip() and not line.startswith("sep=")]
    if source.suffix not in (".csv", ".tsv"):
        lines = [re.sub("[,;|]", "", line) for line in lines]
    divided = [line for line in lines if _DIVIDER.search(line)]
    if len(divided) * 2 > len(lines):
        return False
    marks = ",;|" if source.suffix == ".csv" else ""
    if divided or any(sum(mark in line for line in lines) > 0.8 * len(lines) for mark in marks):
        raise source.error(
            f"{(divided or lines)[0][:60]!r} could be one answer or several cells. If each line "
            "is one answer, put the header answer above them. Otherwise name the columns in a "
            f"header, or the delimiter, as in {source.override(delimiter='comma')}."
        )
    return True


def _only_column(
    source: Source, options: ReadOptions, lone: Columns, top: list[Row], rest: Iterator[Row]
) -> Iterator[str]:
    texts = {number: "".join(cells) for number, cells in top}
    sides = {side_of(text.partition(":")[0]) for text in texts.values() if ":" in text}
    if sides >= {"asking", "answering"} or any(map(_QUESTION_LABEL.match, texts.values())):
        raise source.error(
            "its labels show that some lines are a customer's. Keep only the answers, or make it "
            "a table with the header question,answer or speaker,text."
        )
    headers = (number for number in islice(texts, _TITLE_ROWS) if lone.is_name(texts[number]))
    header = next(headers, 0) if options.header_row < 0 else options.header_row
    for number, cells in chain(top, rest):
        text, *others = filter(None, cells)
        if others:
            raise source.error("has several cells. Name every column in a header.", number)
        if number > header and text != texts.get(header) and not _MARKUP.fullmatch(text):
            yield text


def _named_column(
    source: Source, options: ReadOptions, columns: Columns, top: list[Row]
) -> Iterable[str] | None:
    if options.header_row < 0:
        wide = [row for row in top[:_TITLE_ROWS] if sum(map(bool, row[1])) > 1]
        dialogue = dialogue_columns(source, options)
        for number, cells in wide:
            if not options.reply_column and dialogue.match(cells):
                return None
            if any(map(columns.is_name, cells)):
                options = replace(options, header_row=number)
                break
    table = read_table(source, options, _wide(source, options), Counter())
    found = columns.match(table.header or [""] * max(len(cells) for _, cells in top))
    if not found:
        return None
    if "speaker" in found and any(side_of(r[found["speaker"]]) == "asking" for r in table.sample):
        return None
    return (cells[found["reply"]] for _, cells in table.rows)


def _in_document(
    kind: str, source: Source, options: ReadOptions, columns: Columns
) -> Iterable[str] | None:
    values = iter(yaml_values(source)) if kind == "yaml" else (v for _, v in json_values(source))
    first: list[Any] = list(islice(values, 2))
    items: Iterable[Any] = chain(first, values)
    if len(first) == 1 and source.suffix not in (".jsonl", ".ndjson"):
        whole = first[0]
        if isinstance(whole, dict) and len(whole) == 1 and columns.match(list(whole)):
            (whole,) = whole.values()
        items = first = whole if isinstance(whole, list) else [whole]
    key = None
    if first and isinstance(first[0], dict):
        keys = list(first[0])
        if dialogue_columns(source, options).match(keys):
            return None
        if not (found := columns.match(keys)) or "speaker" in found:
            return None
        key = keys[found["reply"]]
        if isinstance(first[0][key], dict | list):
            return None
    elif first and isinstance(first[0], list):
        return None
    return (_text(source, item, key) for item in items)


def _text(source: Source, item: Any, key: str | None) -> str:
    value = item.get(key, item) if isinstance(item, dict) else item
    if isinstance(value, dict | list):
        raise source.error(f"{str(item)[:60]} is not an answer. Make each one a string.")
    return scalar(value)
