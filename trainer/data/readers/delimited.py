"""The rows of CSV and TSV files."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from trainer.data.readers import limits
from trainer.data.readers.columns import Columns
from trainer.data.readers.options import FileOptions
from trainer.data.readers.source import Source
from trainer.errors import InputError

Row = tuple[int, list[str]]  # The number of its first line, and its cells.
_DELIMITERS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_SAMPLE_ROWS = 200

csv.field_size_limit(limits.LINE_CHARACTERS)


def delimited_rows(source: Source, options: FileOptions, columns: Columns) -> Iterator[Row]:
    delimiter = _delimiter(source, options, columns)
    if _is_quoted(source, options, delimiter):
        return _quoted_rows(source, delimiter)
    return enumerate((line.split(delimiter) for line in source.lines()), 1)


def undivided_rows(source: Source, options: FileOptions) -> Iterator[Row]:
    """The rows of a file with one column. Outside .csv and .tsv, quotation marks are text."""
    is_table = source.suffix in (".csv", ".tsv") or options.quotes == "csv"
    if _is_quoted(source, options, "," if source.suffix == ".csv" else "\t") and is_table:
        return _quoted_rows(source, "\0")  # No text holds this delimiter.
    return enumerate(([line] for line in source.lines()), 1)


def _is_quoted(source: Source, options: FileOptions, delimiter: str) -> bool:
    if options.quotes not in ("auto", "csv", "literal"):
        raise InputError(f"{source.section}.quotes must be auto, csv or literal.")
    return options.quotes == "csv" or (
        options.quotes == "auto" and (delimiter != "\t" or _has_quoted_cells(source))
    )


def _parse(lines: Iterable[str], delimiter: str, strict: bool) -> Any:
    ended = (line + "\n" for line in lines)
    return csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _quoted_rows(source: Source, delimiter: str) -> Iterator[Row]:
    reader = _parse(map(str.rstrip, source.lines(), itertools.repeat(" ")), delimiter, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise source.error(
            f"a quoted cell is not closed properly ({error}). Double the quotation marks inside "
            f"it or, if they are all just text, add {source.override(quotes='literal')}.",
            line,
        ) from None


def _has_quoted_cells(source: Source) -> bool:
    """Spreadsheets quote the cells of a TSV file; scripts do not, and their quotes are text."""
    if not any('"' in line for line in source.lines()):
        return False
    try:
        cells = itertools.chain.from_iterable(_parse(source.lines(), "\t", strict=True))
        swallows_rows = sum("\n" in cell and "\t" in cell for cell in cells)
    except csv.Error:
        return False
    return not swallows_rows or len({line.count("\t") for _, line in source.filled_lines()}) > 1


def _delimiter(source: Source, options: FileOptions, columns: Columns) -> str:
    if options.delimiter != "auto":
        delimiter = _DELIMITERS.get(options.delimiter, options.delimiter)
        if delimiter not in _DELIMITERS.values():
            raise InputError(
                f"{source.section}.delimiter must be {', '.join(_DELIMITERS)} or auto."
            )
        return delimiter
    if declared := re.match(r"sep=([\t,;|])\n", source.head):
        return declared[1]
    samples = {name: _sample(source, mark) for name, mark in _DELIMITERS.items()}
    for name, rows in samples.items():
        if any(sum(map(columns.is_name, row)) > 1 and columns.match(row) for row in rows[:10]):
            return _DELIMITERS[name]
    # Prose is full of commas, so without a header only .csv and .tsv files are cut at them.
    tabbed = sum(len(row) > 1 for row in samples["tab"])
    if source.suffix == ".csv" and tabbed * 2 < len(samples["tab"]):
        return _most_regular(source, samples)
    return _most_regular(source, samples) if source.suffix == ".tsv" and not tabbed else "\t"


def _sample(source: Source, delimiter: str) -> list[list[str]]:
    rows = _parse(source.head.split("\n"), delimiter, strict=False)
    return list(itertools.islice((row for row in rows if any(row)), _SAMPLE_ROWS))


def _most_regular(source: Source, samples: dict[str, list[list[str]]]) -> str:
    """The delimiter that gives the most rows one width, and is least like punctuation."""
    scores = {}
    for name, rows in samples.items():
        widths = Counter(len(row) for row in rows if len(row) > 1)
        spaced = source.head.count(_DELIMITERS[name] + " ") == source.head.count(_DELIMITERS[name])
        scores[name] = (max(widths.values(), default=0) / max(len(rows), 1), not spaced)
    best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    if not scores[best][0]:
        return "," if source.suffix == ".csv" else "\t"
    if scores[best] == scores[second]:
        raise source.error(
            f"its cells could be separated by {best} or by {second}. "
            f"Say which, as in {source.override(delimiter=second)}."
        )
    divided = sum(len(row) > 1 for row in samples[best])
    return _DELIMITERS[best] if divided * 3 > len(samples[best]) else "\t"
