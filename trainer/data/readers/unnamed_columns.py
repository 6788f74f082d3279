"""What a table's cells say about its columns, where no header does."""

import itertools
import re

from trainer.data.readers.columns import Columns
from trainer.data.readers.dialogue_columns import column_remedy
from trainer.data.readers.options import ReadOptions
from trainer.data.readers.roles import side_of
from trainer.data.readers.source import Source
from trainer.data.readers.table import Table
from trainer.data.readers.times import is_time
from trainer.errors import InputError

_LABEL = re.compile(r"[\w()/#:-]{1,30}( [\w()/#:-]{1,30}){0,2}")
_NAME = re.compile(r"[^\s?!,？！，。]{1,30}( [^\s?!,]{1,30}){0,2}(?<![.…])")
_SAYS = re.compile(r"([^:]{1,30}): ")
_STAMPED = re.compile(r"\[\d\d?:\d\d|\[?\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\W{1,3}\d\d?:\d\d")
_EVERYDAY_WORDS = ("from", "who", "name", "line", "comment", "character", "nick", "id")


def guess(source: Source, table: Table, known: Columns, options: ReadOptions) -> dict[str, int]:
    """With no names to go by, only a table of two columns of text is clear."""
    width = len(table.sample[0])
    if width == 1:
        raise source.error(
            "is not in a known format: each line holds just one piece of text. Give post and reply "
            "a column each, or see docs/formats.md. If it is one of two parallel files or holds "
            f"no dialogues, give --{source.section} a folder or glob that matches the right files."
        )
    filled = [0, 1] if width == 2 else table.filled_columns()
    rows = [[cells[index] for index in filled] for cells in table.sample]
    if known.chosen or len(filled) != 2 or _is_numbered(rows[1:]):
        raise unclear(source, table)
    first, second = filled
    speakers = {row[0].rstrip(":") for row in rows}
    if {side_of(speaker) for speaker in speakers} == {"asking", "answering"}:
        return {"speaker": first, "text": second}
    if _mostly([is_time(row[0]) or bool(_STAMPED.match(row[0])) for row in rows[1:] or rows]):
        raise source.error(
            "its first column holds times, not posts. Add a column that says who wrote each "
            "message, and a header such as time,speaker,text."
        )
    named = [match[1] for row in rows if (match := _SAYS.match(row[0]))]
    if len(named) >= 0.8 * len(rows) and 1 < len(set(named)) <= len(named) / 2:
        raise source.error(
            "its lines start with speakers' names, so they are not posts. Put the names in a "
            "column of their own, under the header speaker,text."
        )
    refuse_speakers(source, table, first, second)
    if options.header_row < 0 and [_is_like_header(row, known) for row in rows[:2]] == [
        True,
        False,
    ]:
        raise source.error(
            f"the first row, {table.first_row()}, could be a header or a pair. Add "
            f"{source.override(header_row=0)} if it is a pair, or {source.override(header_row=1)} "
            "if it is a header and the posts come first. Or name the columns post and reply."
        )
    return {"post": first, "reply": second}


def unclear(source: Source, table: Table) -> InputError:
    return source.error(
        f"cannot tell what the columns {table.first_row()} hold. {column_remedy(source)} If the "
        f"first row is no header, give letters for names, and add {source.key('header_row')}=0."
    )


def refuse_speakers(source: Source, table: Table, post: int, reply: int) -> None:
    """A few short labels that recur beside varied texts are who speaks, not what is said."""
    labels = [cells[post] for cells in table.sample if cells[post]]
    has_header = not table.header and labels[:1] and labels[0] not in labels[1:]
    distinct = len(set(labels))
    recur = distinct * 3 <= len(labels) * 2 and distinct < len({row[reply] for row in table.sample})
    if len(labels) > 2 and recur and _mostly([bool(_NAME.fullmatch(label)) for label in labels]):
        flag = source.override(speaker_column=table.name(post), text_column=table.name(reply))
        if not table.header:
            flag += f",{source.key('header_row')}=0"
            flag += f" (or 1, if {table.first_row()} is a header)" if has_header else ""
        raise source.error(
            f"column {table.name(post)} looks like speakers, {sorted(set(labels))[:4]}, and not "
            f"posts. If each row is one message, oldest first, add {flag}. If each row is a "
            "pair, give the columns the header post and reply."
        )


def speaker_column(source: Source, table: Table, taken: dict[str, int]) -> dict[str, int]:
    """A log's free column of roles. One that may hold names is refused: runs would be misread."""
    chats = [
        cells[taken["conversation"]] if "conversation" in taken else "" for cells in table.sample
    ]
    for index, cells in enumerate(zip(*table.sample, strict=False)):
        if index in taken.values() or not all(map(_NAME.fullmatch, cells)):
            continue
        if set(map(side_of, cells)) == {"asking", "answering"}:
            return {"speaker": index}
        rows = list(zip(chats, cells, strict=True))
        changes = [a[1] != b[1] for a, b in itertools.pairwise(rows) if a[0] == b[0]]
        if len(set(rows)) <= 2 * len(set(chats)) and len(changes) / 2 <= sum(changes) < len(
            changes
        ):
            raise source.error(
                f"column {table.name(index)} may say who wrote each message. Add "
                f"{source.override(speaker_column=table.name(index))} if it does, or "
                f"{source.override(speaker_column='none')} if two speakers simply take turns."
            )
    return {}


def time_column(table: Table, taken: dict[str, int]) -> int | None:
    """The first free column that is full of times."""
    for index, cells in enumerate(zip(*table.sample, strict=False)):
        if index not in taken.values() and all(map(is_time, cells)):
            return index
    return None


def _mostly(facts: list[bool]) -> bool:
    return sum(facts) >= 0.8 * len(facts)


def _is_numbered(rows: list[list[str]]) -> bool:
    """Whether the columns are ids and texts, not posts and replies."""
    return len(rows) > 1 and all(first.isdigit() and not second.isdigit() for first, second in rows)


def _is_like_header(row: list[str], known: Columns) -> bool:
    """Short labels that hold a usual name, such as "Our answer", or are spelled like_this."""
    return all(_LABEL.fullmatch(cell) for cell in row) and any(
        "_" in word
        or (len(word) > 1 and known.is_name(word) and word.lower() not in _EVERYDAY_WORDS)
        for cell in row
        for word in cell.split()
    )
