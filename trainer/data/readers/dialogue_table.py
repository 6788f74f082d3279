"""Dialogues in CSV, TSV and xlsx: a pair, a message or a whole conversation in each row."""

import itertools
from collections.abc import Iterator

from trainer.data.readers import records, unnamed_columns
from trainer.data.readers.columns import plain
from trainer.data.readers.dialogue_columns import (
    TURN_LISTS,
    dialogue_columns,
    may_hold_names,
    names_a_text,
)
from trainer.data.readers.documents import listed_cell
from trainer.data.readers.message_fields import MessageFields
from trainer.data.readers.roles import side_of
from trainer.data.readers.source import Source
from trainer.data.readers.splits import split_named
from trainer.data.readers.table import Table, read_table
from trainer.data.readers.turns import Conversation, ReadContext, alternating

_LISTS = {"[{", "[[", '["', "['"}


def read(context: ReadContext, source: Source) -> Iterator[Conversation]:
    known = dialogue_columns(source, context.options)
    table = read_table(source, context.options, known, context.dropped)
    if not table.sample:
        return iter([])
    headed = table if table.header else _with_header_above_lists(table)
    lists = _list_columns(headed, context.options.turns_column)
    if lists or "input" in (table.columns or {}) or _is_rated(table):
        return _records(context, source, headed, lists)
    columns = table.columns or unnamed_columns.guess(source, table, known, context.options)
    if "text" in columns:
        return _log(context, source, table, columns)
    if table.header and not known.chosen and may_hold_names(table.header[columns["post"]]):
        if any(map(names_a_text, table.header)):  # As in customer,agent,message.
            raise unnamed_columns.unclear(source, table)
        if not side_of(table.header[columns["reply"]]):
            unnamed_columns.refuse_speakers(source, table, columns["post"], columns["reply"])
    return _pairs(table, columns)


def _is_rated(table: Table) -> bool:
    columns = table.columns or {}
    return {"reply", "approved"} <= columns.keys() and table.name(columns["reply"]) == "completion"


def _pairs(table: Table, columns: dict[str, int]) -> Iterator[Conversation]:
    post, reply, split = columns["post"], columns["reply"], columns.get("split")
    for _, cells in table.rows:
        named = None if split is None else split_named(cells[split])
        yield alternating([cells[post], cells[reply]], named)


def _log(
    context: ReadContext, source: Source, table: Table, columns: dict[str, int]
) -> Iterator[Conversation]:
    fields = MessageFields(context, source)
    if not (columns.keys() & {"speaker", "role", "inbound"} or context.options.speaker_column):
        columns = columns | unnamed_columns.speaker_column(source, table, columns)
    if not columns.keys() & {"time", "date", "number"}:
        found = unnamed_columns.time_column(table, columns)
        if found is not None:
            columns, fields.log.times.is_guess = {**columns, "time": found}, True
    fields.note_columns({role: table.name(index) for role, index in columns.items()})
    for number, cells in table.rows:
        fields.add({role: cells[index] for role, index in columns.items()}, number)
    return fields.log.conversations()


def _start(cell: str) -> str:
    return "".join(cell[:40].split())[:2]


def _with_header_above_lists(table: Table) -> Table:
    """Lists of turns show where the data starts, whatever their column is called."""
    has_lists = (not _LISTS.isdisjoint(map(_start, cells)) for cells in table.sample[:10])
    at = next((index for index, found in enumerate(has_lists) if found), 0)
    header = table.sample[at - 1] if at else [""] * len(table.sample[0])
    return Table(header, table.columns, table.sample[at:], itertools.islice(table.rows, at, None))


def _list_columns(table: Table, chosen: str) -> list[int]:
    """The columns whose cells are lists of turns, as when a data set is saved from pandas."""
    roles = {index: role for role, index in (table.columns or {}).items()}
    names = [plain(chosen)] if chosen else [*TURN_LISTS.split(), "history"]
    found = []
    for index, (name, *cells) in enumerate(zip(table.header, *table.sample, strict=False)):
        is_named = plain(name) in names and roles.get(index) not in ("text", "conversation")
        is_open = roles.get(index) in ("post", "reply") or not roles
        starts = {_start(cell) for cell in cells if cell and cell != name} - {"[]"}
        if (is_named or is_open) and starts and starts <= (_LISTS if is_named else {"[{"}):
            found.append(index)
    return found


def _records(
    context: ReadContext, source: Source, table: Table, lists: list[int]
) -> Iterator[Conversation]:
    header = [table.name(index) for index in range(len(table.sample[0]))]
    wanted = {*lists, *(table.columns or {}).values()}
    wanted |= {index for index, name in enumerate(header) if plain(name) == "split"}

    def record(line: int, cells: list[str]) -> dict[str, object]:
        return {
            header[i]: listed_cell(source, cells[i], line) if i in lists else cells[i]
            for i in sorted(wanted)
        }

    rows = ((line, record(line, cells)) for line, cells in table.rows if cells != header)
    return records.read(context, source, rows)
