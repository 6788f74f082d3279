"""Figures, their targets, and the table that shows them."""

from collections.abc import Iterable
from typing import Any, NamedTuple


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
    lines = [["measurement", "figure", "target", "notes"], ["---", "---:", "---", "---"]]
    lines += [[row.name, _figure(row.value, row.unit), _target(row), row.note] for row in rows]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _figure(value: float | None, unit: str) -> str:
    if value is None:
        return "not reached"
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{number}{unit if unit in ('', '×') else f' {unit}'}"


def _target(row: Row) -> str:
    if row.met is None:
        return ""
    sign, bound = ("≥", row.at_least) if row.at_least is not None else ("≤", row.at_most)
    return f"{sign} {_figure(bound, row.unit)}: {'met' if row.met else '**missed**'}"
