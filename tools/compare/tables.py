"""The tables of a comparison, and their Markdown."""

from collections.abc import Sequence
from typing import NamedTuple

from tools.compare.comparison import Comparison, Row
from tools.compare.evaluator import ALL, Figures
from tools.compare.markdown import literal, pipe_table

_PAPER = ("average", "greedy", "extrema", "dist_1", "dist_2", "novelty", "lift", "echo")
_OTHER = ("bleu", "length", "top_reply_share")
_MATCHES = ("entity_precision", "entity_recall")
_DIFFERENCES = ("perplexity", "dist_2", "lift", "echo", "entity_score")
_DECIMALS = {"perplexity": 2, "length": 1, "bleu": 2}

Columns = dict[str, tuple[str, str]]  # The metric and subset under each heading.


class Line(NamedTuple):
    name: str
    kind: str
    cells: list[str]


class Table(NamedTuple):
    title: str
    headings: list[str]
    lines: list[Line]


def metric_tables(comparison: Comparison) -> list[Table]:
    rows, plain = comparison.rows, comparison.of_kind("system", "reference")
    triples = f" (triples {comparison.triples})"
    linked = {"entity_precision, linked": ("entity_precision", "linked")}

    def by_subset(metric: str) -> Columns:
        sizes = comparison.subsets.items()
        return {f"{name} ({size:,})": (metric, name) for name, size in sizes}

    found = [
        _table("Relevance and diversity", rows, _overall(_PAPER)),
        _table("Overlap and length", rows, _overall(_OTHER)),
        *_perplexities(comparison.of_kind("system"), by_subset("perplexity")),
        _table("Entity score, by subset of the pairs" + triples, plain, by_subset("entity_score")),
        _table("Entities that the reference has too" + triples, plain, _overall(_MATCHES) | linked),
        _differences(comparison.of_kind("system")),
    ]
    return [table for table in found if table.lines]


def markdown(tables: list[Table], notes: list[str]) -> str:
    parts = [
        f"**{literal(table.title)}**\n\n"
        + pipe_table(
            ["", *map(literal, table.headings)],
            [[_label(line), *line.cells] for line in table.lines],
        )
        for table in tables
    ]
    return "\n\n".join([*parts, "\n".join(f"- {literal(note)}" for note in notes)])


def _label(line: Line) -> str:
    return literal(line.name) if line.kind == "system" else f"*{line.name}*"


def _overall(metrics: Sequence[str]) -> Columns:
    return {metric: (metric, ALL) for metric in metrics}


def _perplexities(systems: list[Row], columns: Columns) -> list[Table]:
    """A table for each vocabulary."""
    count, tables = max(row.vocabulary for row in systems), []
    for number in range(1, count + 1):
        title = "Perplexity, by subset of the pairs"
        if count > 1:
            title += f" (vocabulary {number} of {count}: not comparable across tables)"
        tables.append(_table(title, [row for row in systems if row.vocabulary == number], columns))
    return tables


def _differences(systems: list[Row]) -> Table:
    first, rows = systems[0], []
    for row in systems[1:]:
        pairs = {key: (own, first.figures.get(key)) for key, own in row.figures.items()}
        gains = {key: own and base and own.minus(base) for key, (own, base) in pairs.items()}
        if row.vocabulary != first.vocabulary:
            gains.pop(("perplexity", ALL), None)
        rows.append(row._replace(figures=gains))
    title = f"Difference from {first.name}, on the same pairs"
    return _table(title, rows, _overall(_DIFFERENCES), sign="+")


def _table(title: str, rows: list[Row], columns: Columns, sign: str = "") -> Table:
    """Leaves out each row and column that has no figure."""
    columns = {
        heading: key for heading, key in columns.items() if any(r.figures.get(key) for r in rows)
    }
    lines = [
        Line(row.name, row.kind, [_cell(row.figures, *key, sign) for key in columns.values()])
        for row in rows
    ]
    return Table(title, list(columns), [line for line in lines if any(line.cells)])


def _cell(figures: Figures, metric: str, subset: str, sign: str) -> str:
    """A perplexity comes with its unknown rate, since knowing fewer words lowers it."""
    estimate, unknown = figures.get((metric, subset)), figures.get(("unknown_rate", subset))
    if estimate is None:
        return ""
    decimals, margin = _DECIMALS.get(metric, 3), estimate.margin
    cell = f"{estimate.value:{sign}z.{decimals}f}"
    if margin is not None:
        cell += f" ±{margin:.{decimals}f}"
    if metric == "perplexity" and unknown:
        cell += f" ({unknown.value:{sign}z.1%} unknown)"
    return cell
