"""Triples in CSV, TSV and xlsx, with or without a header."""

import math
import re
from collections import Counter
from collections.abc import Iterator

from trainer.data.readers.columns import Columns, names
from trainer.data.readers.options import TripleOptions
from trainer.data.readers.source import Source
from trainer.data.readers.table import Table, read_table

_LAYOUT = {
    "head": names("head subject subj headentity entity1 arg1 h s", "start source from node1"),
    "relation": names("relation predicate rel pred relationship r p", "property edge type"),
    "tail": names("tail object obj tailentity entity2 arg2 t o", "end target to node2 value"),
}
_OPTIONAL = {
    "weight": names("weight score confidence strength"),
    "label": names("label truth true istrue valid correct"),
}
_TRUTH = {"true": 1.0, "yes": 1.0, "t": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "f": 0.0, "n": 0.0}
_RELATION = re.compile(r"/r/.+|([A-Z][a-z]+)+[A-Z][a-z]*|Causes|Desires|Synonym|Antonym")
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(\d{1,2}|\d{4,}))")  # 1,234 could be thousands.


def read(
    source: Source, options: TripleOptions, dropped: Counter[str]
) -> Iterator[tuple[str, str, str, float]]:
    known = Columns(source, options, [_LAYOUT], _OPTIONAL)
    table = read_table(source, options, known, dropped)
    if not table.sample:
        return
    columns = table.columns or _unnamed_columns(source, table, known)
    head, relation, tail = (columns[role] for role in _LAYOUT)
    weight, label = columns.get("weight"), columns.get("label")
    if weight is None and label is None:
        label = _unnamed_label(table, columns)
    for line, cells in table.rows:
        if not (cells[head] and cells[relation] and cells[tail]):
            raise source.error("needs a head, a relation and a tail. Complete or remove it.", line)
        value = 1.0 if weight is None else _number(source, cells[weight], line)
        if label is not None:
            truth = _number(source, cells[label], line)
            value = truth if weight is None or truth <= 0 else value
        yield cells[head], cells[relation], cells[tail], value


def _unnamed_label(table: Table, columns: dict[str, int]) -> int | None:
    """With no header, a fourth column is a weight or a label: false triples must not slip in."""
    others = [index for index in table.filled_columns() if index not in columns.values()]
    return others[0] if others and not table.header else None


def _unnamed_columns(source: Source, table: Table, known: Columns) -> dict[str, int]:
    filled = table.filled_columns()
    named = sum(map(known.is_name, table.sample[0])) > 1
    adjacent = len(filled) in (3, 4) and filled[-1] - filled[0] < len(filled)
    if adjacent and not known.chosen and not named:
        at = _relation_index([[cells[index] for cells in table.sample] for index in filled[:3]])
        if at is not None:
            relation = filled.pop(at)
            roles = dict(zip(["head", "tail", "weight"], filled, strict=False))
            return {"relation": relation, **roles}
    raise source.error(
        f"cannot tell the head, relation and tail among the columns {table.first_row()}. Add a "
        "header with those names, or give each column's name or letter, as in "
        f"{source.override(head_column='A', relation_column='B', tail_column='C')}."
    )


def _relation_index(columns: list[list[str]]) -> int | None:
    """The column spelled like ConceptNet's relations; else the middle one, if it varies least."""
    spelled = [
        index
        for index, cells in enumerate(columns)
        if sum(bool(_RELATION.fullmatch(cell[:60])) for cell in cells) * 2 > len(cells)
    ]
    if len(spelled) == 1:
        return spelled[0]
    first, middle, last = (len(set(cells)) for cells in columns)
    return 1 if middle < min(first, last) else None


def _number(source: Source, cell: str, line: int) -> float:
    try:
        value = float(cell)
    except ValueError:
        if _DECIMAL_COMMA.fullmatch(cell):
            return float(cell.replace(",", ".")[:30])
        value = _TRUTH.get(cell.lower(), math.nan)
    if not math.isfinite(value):
        raise source.error(
            f"{cell[:30]!r} is no weight or label. Write a number such as 1.5, or true or false.",
            line,
        )
    return value
