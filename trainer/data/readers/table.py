"""A table as people save it: finds the header under any title, and evens out the rows."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from trainer.data.readers import limits
from trainer.data.readers.columns import Columns, position
from trainer.data.readers.delimited import Row, delimited_rows
from trainer.data.readers.options import FileOptions
from trainer.data.readers.source import Source
from trainer.data.readers.workbook import workbook_rows

_SAMPLE_ROWS = 200
_TITLE_ROWS = 20


class _ShortRow(list[str]):
    """Reads as if padded with empty cells. Real padding would cost rows × columns."""

    def __getitem__(self, index: Any) -> Any:
        return "" if isinstance(index, int) and index >= len(self) else super().__getitem__(index)


class Table(NamedTuple):
    header: list[str]  # Empty if there is none.
    columns: dict[str, int] | None  # Each role's index, if the header or the options tell.
    sample: list[list[str]]  # The first rows of data.
    rows: Iterator[Row]  # All rows of data, stripped. Cells past the end of a short row are "".

    def filled_columns(self) -> list[int]:
        return [i for i, cells in enumerate(zip(*self.sample, strict=False)) if any(cells)]

    def name(self, index: int) -> str:
        """What the options call a column."""
        if self.header and self.header[index]:
            return self.header[index]
        return chr(ord("A") + index) if index < 26 else str(index + 1)

    def first_row(self) -> str:
        """For messages."""
        return repr([cell[:30] for cell in (self.header or self.sample[0])[:12]])


def read_table(
    source: Source, options: FileOptions, columns: Columns, dropped: Counter[str]
) -> Table:
    if source.suffix == ".xlsx":
        rows = _filled(source, workbook_rows(source, options, columns, dropped))
    else:
        rows = _filled(source, delimited_rows(source, options, columns))
    top = list(itertools.islice(rows, _SAMPLE_ROWS + max(options.header_row, 0)))
    at = _header_index(source, options, columns, top)
    header = [] if at is None else top[at][1]
    titles = _count_titles(top) if at is None else at
    if titles:
        dropped["title_row"] += titles
    top = top[titles + bool(header) :]
    width = _width(header) if at is not None else _usual_width(top)
    sample = [cells[:width] + [""] * (width - len(cells)) for _, cells in top]
    body = _even(source, itertools.chain(top, rows), header[:width], width, dropped)
    return Table(header, columns.match(header or [""] * width), sample, body)


def _filled(source: Source, rows: Iterable[Row]) -> Iterator[Row]:
    for number, cells in rows:
        if len(cells) > limits.COLUMNS:
            raise source.error(
                f"has more cells than the limit of {limits.COLUMNS:,}. Check its line ends.", number
            )
        stripped = [cell.strip() for cell in cells]
        if any(stripped):
            yield number, stripped


def _width(cells: list[str]) -> int:
    return max(index for index, cell in enumerate(cells, 1) if cell)


def _usual_width(rows: list[Row]) -> int:
    """The commonest width, leaving aside rows of one cell: they are titles, or lack a reply."""
    widths = Counter(width for _, cells in rows if (width := _width(cells)) > 1)
    if not widths:
        return min(2, max((len(cells) for _, cells in rows), default=0))
    return widths.most_common(1)[0][0]


def _count_titles(rows: list[Row]) -> int:
    """Without a header, titles are leading rows of one cell that cannot be posts with no reply."""
    lone = next((i for i, (_, cells) in enumerate(rows[:_TITLE_ROWS]) if _width(cells) > 1), 0)
    set_apart = lone and rows[lone][0] > rows[lone - 1][0] + 1
    if set_apart or _usual_width(rows) > 2:
        return lone
    return sum(1 for _ in itertools.takewhile(_is_undivided, rows[:lone]))


def _is_undivided(row: Row) -> bool:
    return len(row[1]) == 1 or row[1][0] == "sep="


def _header_index(
    source: Source, options: FileOptions, columns: Columns, rows: list[Row]
) -> int | None:
    if options.header_row == 0:
        return None
    if options.header_row > 0:
        numbers = [number for number, _ in rows]
        if options.header_row not in numbers:
            raise source.error(
                f"is empty, so it is not the header. Correct {source.section}.header_row.",
                options.header_row,
            )
        return numbers.index(options.header_row)
    by_position = columns.chosen and None not in map(position, columns.chosen.values())
    for index, (number, cells) in enumerate(rows[:_TITLE_ROWS]):
        named = sum(map(columns.is_name, cells))
        if named >= (1 if by_position else 2) and columns.match(cells):
            if index and _runs_into(rows[index - 1], rows[index]):
                raise source.error(
                    "looks like a header, but the row above it looks like data. Add "
                    f"{source.override(header_row=number)} if it is the header, or "
                    f"{source.override(header_row=0)} if there is none.",
                    number,
                )
            return index
    return None


def _runs_into(above: Row, header: Row) -> bool:
    """Whether a row is as full as the header and right above it, as a title would not be."""
    return above[0] + 1 == header[0] and sum(map(bool, above[1])) >= sum(map(bool, header[1]))


def _even(
    source: Source, rows: Iterable[Row], header: list[str], width: int, dropped: Counter[str]
) -> Iterator[Row]:
    for number, cells in rows:
        if len(cells) != width:
            if any(cells[width:]):
                raise source.error(
                    f"has {_width(cells)} cells where the table has {width}. Put quotation marks "
                    "around a cell that holds the delimiter, or name every column in a header.",
                    number,
                )
            cells = cells[:width] if len(cells) > width else _ShortRow(cells)
        if cells == header:  # Exports that were joined end to end.
            dropped["repeated_header"] += 1
        else:
            yield number, cells
