"""Reads the labels of a sheet that has come back. Only its id and label columns matter."""

import codecs
import csv
import io
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tools.sense.blank_sheet import PREAMBLE
from tools.sense.study import SenseStudy
from trainer.errors import InputError

_SHOWN_PROBLEMS = 10

Rows = list[list[str]]


def read_labels(study: SenseStudy, path: Path, partial: bool = False) -> dict[str, int]:
    """Each id's label. Any problem refuses the whole sheet; with `partial`, a gap is none."""
    labels: dict[str, int] = {}
    seen, problems = set(), []
    for number, id, cell in _entries(path):
        label = _label(cell)
        seen.add(id)
        if id not in study.questions:
            if cell:
                problems.append(f"row {number}: the id {id[:30]!r} is not of {study.folder}")
        elif not cell:
            if not partial:
                problems.append(f"row {number} ({id}): the label is missing")
        elif label is None:
            problems.append(f"row {number} ({id}): the label {cell[:30]!r} is not 0, 1 or 2")
        elif labels.setdefault(id, label) != label:
            problems.append(f"row {number} ({id}): an earlier row gives it another label")
    problems += [
        f"row {number} of the sheet as it went out ({id}) is missing"
        for number, id in enumerate(study.questions, len(PREAMBLE) + 3)
        if id not in seen and not partial
    ]
    if problems or not labels:
        more = len(problems) - _SHOWN_PROBLEMS
        lines = [*problems[:_SHOWN_PROBLEMS], *[f"and {more:,} more"] * (more > 0)]
        raise InputError(
            "\n  ".join([f"{path}: no label was recorded.", *(lines or ["It has none."])])
            + "\nMend the sheet. To take one that is labelled only in part, add --partial."
        )
    return labels


def _label(cell: str) -> int | None:
    """A spreadsheet may save 2 as 2.0, 2,00 or 2.00E+00."""
    with suppress(ValueError):
        if (value := float(cell.replace(",", "."))) in (0, 1, 2):
            return int(value)
    return None


def _entries(path: Path) -> Iterator[tuple[int, str, str]]:
    """The row number, id and label of each row under the header, wherever that stands."""
    for rows in _readings(path):
        rows = [[cell.strip("\ufeff").strip().lower() for cell in row] for row in rows]
        for at, header in enumerate(rows):
            if "id" in header and "label" in header:
                if header.count("id") + header.count("label") > 2:
                    raise InputError(f"{path}, row {at + 1}: keep one id and one label column.")
                for number, row in enumerate(rows[at + 1 :], at + 2):
                    cells = dict(zip(header, row, strict=False))
                    if cells.get("id") != "id":  # Parts that were joined repeat the header.
                        yield number, cells.get("id", ""), cells.get("label", "")
                return
    raise InputError(
        f"{path} has no row that names an id and a label column. Keep the sheet's header, and "
        "save it as .xlsx, .csv or .tsv."
    )


def _readings(path: Path) -> Iterator[Rows]:
    """The tables that the file may be: each of its worksheets, or its text under each delimiter."""
    content = path.read_bytes()
    if content.startswith(b"PK\x03\x04"):
        yield from _worksheets(path, content)
        return
    # Ids and labels are ASCII, so no other encoding needs telling apart.
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if wide else "utf-8-sig", "replace")
    for delimiter in ",;\t|":
        lines = io.StringIO(text, newline="")
        try:
            yield list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        except csv.Error:  # Under the wrong delimiter, a quotation mark can open an endless cell.
            continue


def _worksheets(path: Path, content: bytes) -> list[Rows]:
    import openpyxl  # It is slow to import.

    try:
        with warnings.catch_warnings(action="ignore"):  # They concern styles, not values.
            book = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except Exception as error:  # openpyxl has no error type of its own for a damaged file.
        raise InputError(f"{path} is not a workbook ({error}). Save it as .xlsx or .csv.") from None
    return [
        [["" if value is None else str(value) for value in row] for row in sheet.values]
        for sheet in book.worksheets
    ]
