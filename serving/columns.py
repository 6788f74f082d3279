"""A signature's inputs or outputs as lists, and how to cut them into batches."""

from collections.abc import Iterable, Sequence
from typing import Any

# Each list has one item a row. Text is UTF-8 bytes.
Columns = dict[str, list[Any]]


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
