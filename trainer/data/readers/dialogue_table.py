"""Dialogues in CSV, TSV and xlsx: one pair a row, or one message a row."""

import re
from collections.abc import Iterator

from trainer.data.readers.columns import Columns
from trainer.data.readers.dialogue_columns import column_remedy, dialogue_columns
from trainer.data.readers.message_log import MessageLog
from trainer.data.readers.source import Source
from trainer.data.readers.splits import split_named
from trainer.data.readers.table import Table, read_table
from trainer.data.readers.turns import Conversation, ReadContext, alternating

_LABEL = re.compile(r"[\w()/#:-]{1,30}( [\w()/#:-]{1,30}){0,2}")


def read(context: ReadContext, source: Source) -> Iterator[Conversation]:
    known = dialogue_columns(source, context.options)
    table = read_table(source, context.options, known, context.dropped)
    if not table.sample:
        return
    columns = table.columns or _two_columns(source, table, known, context.options.header_row < 0)
    if "text" in columns:
        log = MessageLog(context, source)
        for number, cells in table.rows:
            log.add({role: cells[index] for role, index in columns.items()}, number)
        yield from log.conversations()
        return
    post, reply, split = columns["post"], columns["reply"], columns.get("split")
    for _, cells in table.rows:
        named = None if split is None else split_named(cells[split])
        yield alternating([cells[post], cells[reply]], named)


def _two_columns(source: Source, table: Table, known: Columns, in_doubt: bool) -> dict[str, int]:
    """With no names to go by, only a table of two columns of text is clear."""
    width = len(table.sample[0])
    if width == 1:
        raise source.error(
            "is not in a known format: each line holds just one piece of text. Give post and reply "
            "a column each, or see docs/formats.md. If it is one of two parallel files or holds "
            "no dialogues, give --data a folder or glob that matches the right files."
        )
    filled = [0, 1] if width == 2 else table.filled_columns()
    rows = [[cells[index] for index in filled] for cells in table.sample]
    if known.chosen or len(filled) != 2 or (in_doubt and _is_numbered(rows[1:])):
        raise source.error(
            f"cannot tell the post and the reply among the columns {table.first_row()}. "
            f"{column_remedy(source)} A column's letter serves as its name."
        )
    if in_doubt and [_is_like_header(row, known) for row in rows[:2]] == [True, False]:
        raise source.error(
            f"the first row, {table.first_row()}, could be a header or a pair. Add "
            f"{source.override(header_row=0)} if it is a pair, or {source.override(header_row=1)} "
            "if it is a header and the posts come first. Or name the columns post and reply."
        )
    return {"post": filled[0], "reply": filled[1]}


def _is_numbered(rows: list[list[str]]) -> bool:
    """Whether the columns are ids and texts, not posts and replies."""
    return len(rows) > 1 and all(first.isdigit() and not second.isdigit() for first, second in rows)


def _is_like_header(row: list[str], known: Columns) -> bool:
    """Short labels that hold a usual name, such as "Our answer", or are spelled like_this."""
    return all(_LABEL.fullmatch(cell) for cell in row) and any(
        "_" in word or (len(word) > 1 and known.is_name(word))
        for cell in row
        for word in cell.split()
    )
