"""The SSA of the compared systems, from the studies that tools.judge has collected."""

from collections.abc import Sequence
from pathlib import Path

from tools.compare.systems import System
from tools.compare.tables import Line, Table
from tools.sense import scores
from tools.sense.study import DEFAULT_FOLDER, KEY, REAL_SPEAKER, SenseStudy
from trainer.errors import InputError


def sense_tables(systems: list[System], folders: Sequence[Path]) -> tuple[list[Table], list[str]]:
    """Tables and notes. Without `folders`, those of the default studies that have these systems."""
    tables, notes = [], []
    digests = {system.name: system.digest for system in systems}
    for folder in folders or sorted(key.parent for key in DEFAULT_FOLDER.glob(f"*/{KEY}")):
        study = SenseStudy.read(folder)
        known = study.draw.digests
        rows = [(name, known.index(digest)) for name, digest in digests.items() if digest in known]
        found = scores.scores(study) if rows else []
        if folders and not found:
            raise InputError(
                f"--sense {folder} has no labels for these systems as they reply now. "
                f"See what it has with python -m tools.judge --out {folder} --summary"
            )
        tables += [_table(scored, rows) for scored in found]
        if found and (missing := [name for name in digests if digests[name] not in known]):
            notes.append(f"{folder} has no labels for the present replies of {', '.join(missing)}.")
    return tables, [scores.NOTE] * bool(tables) + notes


def _table(scored: scores.Scores, rows: list[tuple[str, int]]) -> Table:
    headings, (*cells, real) = scores.table(scored, [*rows, (REAL_SPEAKER, -1)])
    lines = [Line(name, "system", own) for (name, _), own in zip(rows, cells, strict=True)]
    return Table(scored.title, headings, [*lines, Line(REAL_SPEAKER, "reference", real)])
