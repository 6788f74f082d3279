"""The rows of an Excel workbook."""

import datetime
import io
import itertools
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from trainer.data.readers.columns import Columns
from trainer.data.readers.delimited import Row
from trainer.data.readers.options import FileOptions
from trainer.data.readers.source import Source
from trainer.errors import InputError

_LAST_ROW = 2**20  # Excel's own limit.


def workbook_rows(
    source: Source, options: FileOptions, columns: Columns, dropped: Counter[str]
) -> Iterator[Row]:
    try:
        stored = source.stored_size()
        sheets = {
            sheet.title: partial(_rows, source, stored, sheet) for sheet in _load(source).worksheets
        }
        if options.sheet:
            candidates = [title for title in sheets if title == str(options.sheet)]
        else:
            candidates = _data_sheets(sheets, columns, dropped)
        if len(candidates) != 1:
            raise source.error(
                f"has the sheets {', '.join(map(repr, sheets))}. "
                f"Name the one that holds the data with {source.override(sheet='NAME')}."
            )
        yield from sheets[candidates[0]]()
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file.
        raise source.error(f"cannot be read as a workbook ({error}). Save it again.") from None


def _load(source: Source) -> Any:
    import openpyxl  # It is slow to import, and most runs never need it.

    with source.open() as stream:
        content = io.BytesIO(stream.read())
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(content).infolist())
        source.check_expansion("members", unpacked, source.stored_size())
    with warnings.catch_warnings(action="ignore"):  # They concern styles, not values.
        return openpyxl.load_workbook(content, read_only=True, data_only=True)


def _data_sheets(
    sheets: Mapping[str, Callable[[], Iterator[Row]]], columns: Columns, dropped: Counter[str]
) -> list[str]:
    """The sheets with a known header; failing that, those with anything on them."""
    tops = {
        title: list(itertools.islice((cells for _, cells in rows() if any(cells)), 10))
        for title, rows in sheets.items()
    }
    filled = [title for title in tops if tops[title]]
    headed = [title for title in filled if any(map(columns.match, tops[title]))]
    if headed and len(filled) > len(headed):
        dropped["other_sheet"] += len(filled) - len(headed)
    return headed or filled


def _rows(source: Source, stored: int, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs declare a smaller sheet than they write.
    size = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > _LAST_ROW:
            raise ValueError(f"it has more than {_LAST_ROW:,} rows")
        cells = [_text(value) for value in values]
        # A workbook stores a repeated text once, and empty cells not at all.
        size += len(cells) + sum(map(len, cells))
        source.check_expansion(f"sheet {sheet.title}", size, stored)
        yield number, cells


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    # Excel writes the carriage return of a line break as this escape.
    return "" if value is None else str(value).replace("_x000D_", "").replace("\r\n", "\n")
