"""Dialogues in CSV, TSV and xlsx: one pair a row, or one message a row."""

import re
from collections.abc import Iterator

from trainer.data.readers.columns import Columns
from trainer.data.readers.dialogue_columns import column_remedy, dialogue_columns
from trainer.data.readers.message_log import MessageLog
from trainer.data.readers.source import Source
from trainer.data.readers.splits import split_named
from trainer.data.readers.table import Table, read_table
from trainer.data.readers.turns import Conversation, Reading

_IDENTIFIER = re.compile(r"[a-z0-9]+(_[a-z0-9]+)+|id", re.IGNORECASE)


def read(reading: Reading, source: Source) -> Iterator[Conversation]:
    known = dialogue_columns(source, reading.options)
    table = read_table(source, reading.options, known, reading.dropped)
    if not table.sample:
        return
    columns = table.columns or _two_columns(source, table, known, reading.options.header_row < 0)
    if "text" in columns:
        log = MessageLog(reading, source)
        for number, cells in table.rows:
            log.add({role: cells[index] for role, index in columns.items()}, number)
        yield from log.conversations()
        return
    post, reply, split = columns["post"], columns["reply"], columns.get("split")
    for _, cells in table.rows:
        named = None if split is None else split_named(cells[split])
        yield Conversation([cells[post], cells[reply]], named)


def _two_columns(source: Source, table: Table, known: Columns, in_doubt: bool) -> dict[str, int]:
    """With no names to go by, only a table of two columns of text is clear."""
    width = len(table.sample[0])
    if width == 1:
        raise source.error(
            "is not in a known format: each line holds just one piece of text. Separate post and "
            "reply with a tab, or see docs/formats.md. If it is one of two parallel files or holds "
            "no dialogues, give --data a folder or glob that matches the right files."
        )
    filled = [0, 1] if width == 2 else table.filled_columns()
    numbered = len(table.sample) > 2 and any(
        all(cells[index].isdigit() for cells in table.sample[1:])
        and not all(cells[other].isdigit() for cells in table.sample[1:] for other in filled)
        for index in filled[:1]
    )
    if known.chosen or len(filled) != 2 or (numbered and in_doubt):
        raise source.error(
            f"cannot tell the post and the reply among the columns {table.first_row()}. "
            f"{column_remedy(source)} A column's letter serves as its name."
        )
    first = [table.sample[0][index] for index in filled]
    if in_doubt and any(_is_like_name(cell, known) for cell in first):
        raise source.error(
            f"the first row, {table.first_row()}, could be a header or a pair. Add "
            f"{source.override(header_row=0)} if it is a pair. If it is a header: "
            f"{column_remedy(source)}"
        )
    return {"post": filled[0], "reply": filled[1]}


def _is_like_name(cell: str, known: Columns) -> bool:
    return len(cell) > 1 and (known.is_name(cell) or bool(_IDENTIFIER.fullmatch(cell)))
