"""SSA, the mean label scaled to 100, with 95% intervals over conversations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from tools.sense.study import KINDS, Question, SenseStudy

_LEAST_CONVERSATIONS = 5  # Fewer say nothing about the spread.
_LABELLED = {"people": "labelled by people", "model": "model-labelled"}
NOTE = (
    "SSA is the mean of the shares of replies that are sensible, and that are also specific. "
    "± is a 95% interval over conversations. A difference is paired, and clear if its interval "
    "leaves out 0."
)


class Scores(NamedTuple):
    """From one kind of labeller. Those of people and of models are never pooled."""

    title: str
    sensible: np.ndarray  # [systems, conversations], 0 to 100: a mean over the labellers.
    specific: np.ndarray  # Likewise.

    @property
    def ssa(self) -> np.ndarray:
        return (self.sensible + self.specific) / 2


def scores(study: SenseStudy) -> list[Scores]:
    """A conversation counts once all its replies have a label, so that all systems share them."""
    found, all_labels, draw = [], study.labels(), study.draw
    for kind in KINDS:
        labellers = {who.name: labels for who, labels in all_labels.items() if who.kind == kind}
        votes = {
            question: np.array([labels[id] for labels in labellers.values() if id in labels])
            for id, question in study.questions.items()
        }
        rows = [
            [votes[Question(at, reply)] for reply in item.given]
            for at, item in enumerate(draw.items)
        ]
        if rows := [row for row in rows if all(map(len, row))]:
            split = "validation" if draw.split == "valid" else draw.split
            source = f"conversations of {draw.corpus}" if draw.corpus else f"{split} conversations"
            title = (
                f"Sense in {len(rows):,} of {len(draw.items):,} {source}, "
                f"{_LABELLED[kind]} ({', '.join(labellers)})"
            )
            sensible, specific = (
                100 * np.array([[np.mean(cell >= least) for cell in row] for row in rows]).T
                for least in (1, 2)
            )
            found.append(Scores(title, sensible, specific))
    return found


def margin(values: np.ndarray) -> float | None:
    """Half the width of Student's 95% interval for the mean of [conversations]."""
    if len(values) < _LEAST_CONVERSATIONS:
        return None
    return float(stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / len(values) ** 0.5)


def table(scored: Scores, systems: Sequence[tuple[str, int]]) -> tuple[list[str], list[list[str]]]:
    """Headings, and cells for each system, given as a name and its row. The first is the base."""
    base_name, base = systems[0]
    headings = ["SSA", f"difference from {base_name}", "clear", "sensible", "specific"]
    lines = []
    for at, (_, row) in enumerate(systems):
        gains = scored.ssa[row] - scored.ssa[base]
        paired = [_cell(gains, "+"), _verdict(gains)] if at else ["", ""]
        shares = [f"{share[row].mean():.0f}%" for share in (scored.sensible, scored.specific)]
        lines.append([_cell(scored.ssa[row], ""), *paired, *shares])
    return headings, lines


def _cell(values: np.ndarray, sign: str) -> str:
    spread = margin(values)
    return f"{values.mean():{sign}z.1f}" + ("" if spread is None else f" ±{spread:.1f}")


def _verdict(gains: np.ndarray) -> str:
    spread = margin(gains)
    if spread is None or abs(gains.mean()) <= spread:
        return "no"
    return "better" if gains.mean() > 0 else "worse"
