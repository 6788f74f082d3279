"""The sheet that goes out to a labeller: the rules, then a row for each reply. It has no key."""

import csv
import io
import re
from pathlib import Path

from tools.files import write_whole
from tools.sense import rules
from tools.sense.study import SenseStudy
from trainer.errors import InputError

HEADER = ["id", "conversation", "reply", "label"]
PREAMBLE = [
    rules.TASK,
    *(f"Label {label}. {meaning}" for label, meaning in enumerate(rules.LABELS)),
    "Put 0, 1 or 2 in the label column of every row. Hand back this sheet, or a CSV file with "
    "only the id and label columns under their names.",
]
_MOST_CELL_CHARACTERS = 32_000  # Excel holds 32,767.
_WIDTHS = {"A": 14, "B": 80, "C": 50, "D": 8}
_CONTROL = re.compile(r"[\x00-\x1f\ufffe\uffff]")  # A workbook cannot hold these.


def write_sheet(study: SenseStudy, path: Path) -> None:
    rows = [*([line] for line in PREAMBLE), [], HEADER]
    shown = None
    for id, (at, reply) in study.questions.items():
        item = study.draw.items[at]
        turns = "(as above)" if at == shown else _cell(rules.with_speakers(item.turns))
        rows.append([id, turns, _cell([("B", item.replies[reply] or rules.NO_REPLY)]), ""])
        shown = at
    write_whole(path, _workbook(rows) if path.suffix.lower() == ".xlsx" else _csv(rows))


def check_sheet_path(path: Path, study_folder: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"--sheet {path}: give a name that ends in .csv or .xlsx.")
    if path.exists():
        raise InputError(f"--sheet {path} exists, and may hold labels. Choose another name.")
    if path.resolve().is_relative_to(study_folder.resolve()):
        raise InputError(f"--sheet {path} would lie with the key. Put it outside {study_folder}.")


def _cell(turns: list[tuple[str, str]]) -> str:
    """Starts with a speaker, so that no spreadsheet takes it for a formula, number or date."""
    text = "\n".join(
        # A turn's further lines are indented, so that none passes for another turn.
        f"{speaker}: " + "\n    ".join(_CONTROL.sub(" ", line) for line in turn.splitlines())
        for speaker, turn in turns
    )
    return text if len(text) <= _MOST_CELL_CHARACTERS else "… " + text[-_MOST_CELL_CHARACTERS:]


def _csv(rows: list[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(row + [""] * (len(HEADER) - len(row)) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel misreads accents.


def _workbook(rows: list[list[str]]) -> bytes:
    from openpyxl import Workbook  # It is slow to import.
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book, content, header = Workbook(), io.BytesIO(), rows.index(HEADER) + 1
    sheet = book.active
    for number, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            cell = sheet.cell(number, column, text or None)
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            cell.font = Font(name="Calibri", size=11, bold=number == header)
        if len(row) == 1:
            sheet.merge_cells(f"A{number}:D{number}")
            sheet.row_dimensions[number].height = 32  # Merged cells do not grow by themselves.
    for letter, width in _WIDTHS.items():
        sheet.column_dimensions[letter].width = width
    labels = DataValidation("list", '"0,1,2"', showErrorMessage=True)
    labels.add(f"D{header + 1}:D{len(rows)}")
    sheet.add_data_validation(labels)
    book.save(content)
    return content.getvalue()
