"""A signature's inputs or outputs as lists, and how to cut them into batches."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

# Each list has one item a row. Text is UTF-8 bytes.
Columns = dict[str, list[Any]]

# Work is in bytes of a post, of which only the last words of the last turns are read.
_REPLY_WORK, _MOST_POST_WORK = 60, 1000
_LEAST_ROWS = 4  # A smaller batch saves less than a second thread costs.


def count_rows(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def to_rows(columns: Columns) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def take(columns: Columns, rows: Sequence[int]) -> Columns:
    return {name: [column[row] for row in rows] for name, column in columns.items()}


def concatenate(parts: Sequence[Columns]) -> Columns:
    return {name: [value for part in parts for value in part[name]] for name in parts[0]}


def reassemble(outputs: Iterable[Columns], parts: list[list[int]]) -> Columns:
    """Puts the outputs of batches, which held the row numbers in `parts`, in their first order."""
    rows = [row for part in parts for row in part]
    return take(concatenate(list(outputs)), sorted(range(len(rows)), key=rows.__getitem__))


def split_by_length(columns: Columns, threads: int, most_rows: int) -> list[list[int]]:
    """Row numbers in batches of like length, which need little padding, longest first.

    Rows too few for a full batch on each of `threads` are shared out by their estimated work.
    """
    texts = [column for column in columns.values() if isinstance(column[0], bytes | str)]
    lengths = [sum(len(column[row]) for column in texts) for row in range(count_rows(columns))]
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    if len(order) > threads * most_rows:
        return [order[start : start + most_rows] for start in range(0, len(order), most_rows)]
    parts: list[list[int]] = [[] for _ in range(min(threads, len(order) // _LEAST_ROWS) or 1)]
    work = list(accumulate(_REPLY_WORK + min(lengths[row], _MOST_POST_WORK) for row in order))
    for row, done in zip(order, work, strict=True):
        parts[(done - 1) * len(parts) // work[-1]].append(row)
    return [part for part in parts if part]
