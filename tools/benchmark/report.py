"""Figures, their targets, and the table that shows them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from tools.compare.markdown import literal, pipe_table


class Row(NamedTuple):
    """A figure, in `unit`. A target is a bound on the figure."""

    name: str
    value: float | None  # None: it was never reached.
    unit: str = ""
    note: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return self.value is not None and self.value >= self.at_least
        if self.at_most is not None:
            return self.value is not None and self.value <= self.at_most
        return None


class Part(NamedTuple):
    rows: list[Row]
    measurements: dict[str, Any]


def table(rows: Iterable[Row]) -> str:
    lines = [[literal(row.name), _figure(row), _target(row), row.note] for row in rows]
    return pipe_table(["measurement", "figure", "target", "notes"], lines)


def _figure(row: Row) -> str:
    if row.value is None:
        return "not reached"
    return f"{row.value:{',.0f' if row.value >= 100 else '.3g'}} {row.unit}".replace(" ×", "×")


def _target(row: Row) -> str:
    bound = f"≥ {row.at_least}" if row.at_least else f"≤ {row.at_most}"
    return "" if row.met is None else f"{bound}{row.unit}: {'met' if row.met else '**missed**'}"
