"""Dialogues in CSV, TSV and xlsx: a pair, a message or a whole conversation in each row."""

from collections.abc import Iterator

from trainer.data.readers import records, unnamed_columns
from trainer.data.readers.columns import plain
from trainer.data.readers.dialogue_columns import TURN_LISTS, dialogue_columns, may_hold_names
from trainer.data.readers.documents import listed_cell
from trainer.data.readers.message_fields import MessageFields
from trainer.data.readers.source import Source
from trainer.data.readers.splits import split_named
from trainer.data.readers.table import Table, read_table
from trainer.data.readers.turns import Conversation, ReadContext, alternating


def read(context: ReadContext, source: Source) -> Iterator[Conversation]:
    known = dialogue_columns(source, context.options)
    table = read_table(source, context.options, known, context.dropped)
    if not table.sample:
        return iter([])
    lists = _list_columns(table, context.options.turns_column)
    if lists or "input" in (table.columns or {}) or _is_rated(table):
        return _records(context, source, table, lists)
    columns = table.columns or unnamed_columns.guess(source, table, known, context.options)
    if "text" in columns:
        return _log(context, source, table, columns)
    if table.header and not known.chosen and may_hold_names(table.header[columns["post"]]):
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
    if not columns.keys() & {"time", "date", "number"}:
        found = unnamed_columns.time_column(table, columns)
        if found is not None:
            columns, fields.log.times.is_guess = {**columns, "time": found}, True
    fields.note_columns({role: table.name(index) for role, index in columns.items()})
    for number, cells in table.rows:
        fields.add({role: cells[index] for role, index in columns.items()}, number)
    return fields.log.conversations()


def _list_columns(table: Table, chosen: str) -> list[int]:
    """The columns whose cells are lists of turns, as when a data set is saved from pandas."""
    header, *rows = [table.header, *table.sample] if table.header else table.sample
    roles = {index: role for role, index in (table.columns or {}).items()}
    names = [plain(chosen)] if chosen else [*TURN_LISTS.split(), "history"]
    found = []
    for index, (name, *cells) in enumerate(zip(header, *rows, strict=False)):
        is_named = plain(name) in names and roles.get(index) not in ("text", "conversation")
        is_open = roles.get(index) in ("post", "reply") or not roles
        starts = {"".join(cell[:40].split())[:2] for cell in cells if cell}
        wanted = {"[{", "[]", *(["[[", '["', "['"] if is_named else [])}
        if (is_named or is_open) and starts - {"[]"} and starts <= wanted and name[:1] != "[":
            found.append(index)
    return found


def _records(
    context: ReadContext, source: Source, table: Table, lists: list[int]
) -> Iterator[Conversation]:
    header = table.header or next(table.rows)[1]
    wanted = {*lists, *(table.columns or {}).values()}
    wanted |= {index for index, name in enumerate(header) if plain(name) == "split"}

    def record(line: int, cells: list[str]) -> dict[str, object]:
        return {
            header[i]: listed_cell(source, cells[i], line) if i in lists else cells[i]
            for i in sorted(wanted)
        }

    rows = ((line, record(line, cells)) for line, cells in table.rows if cells != header)
    return records.read(context, source, rows)
