"""Finds what each column of a table, or key of a JSON record, holds."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from trainer.data.readers import limits
from trainer.data.readers.options import FileOptions
from trainer.data.readers.source import Source

# For each role, groups of usual names. A later group counts only if no earlier one is present.
Layout = dict[str, list[set[str]]]


def names(*groups: str) -> list[set[str]]:
    return [set(group.split()) for group in groups]


def ranked(names: str) -> list[set[str]]:
    """Names of which the earliest that is present counts."""
    return [{name} for name in names.split()]


@lru_cache(1024)
def plain(name: str) -> str:
    """A name without case, spaces or punctuation."""
    normal = unicodedata.normalize("NFKC", name[: limits.NAME_CHARACTERS])
    return re.sub(r"[\W_]", "", normal.casefold())


def position(choice: str) -> int | None:
    """The index of a column given by its letter, or by its number from 1."""
    if re.fullmatch("[A-Za-z]", choice):
        return ord(choice.upper()) - ord("A")
    return int(choice) - 1 if re.fullmatch("[1-9][0-9]{0,3}", choice) else None


class Columns:
    """Matches headers against layouts. The user's `<role>_column` options come first."""

    def __init__(
        self, source: Source, options: FileOptions, layouts: list[Layout], optional: Layout
    ) -> None:
        self._source = source
        self._options = options
        self._optional = optional
        roles = [role for layout in [*layouts, optional] for role in layout]
        choices = {role: str(getattr(options, f"{role}_column", "")) for role in roles}
        self.chosen = {
            role: choice for role, choice in choices.items() if choice not in ("", "none")
        }
        self._layouts = [
            layout for layout in layouts if self.chosen.keys() <= layout.keys() | optional.keys()
        ]
        self._usual = set[str]().union(*(g for one in layouts for r in one for g in one[r]))

    def is_name(self, cell: str) -> bool:
        """Whether a cell is just a column's name: "Question" is, and "Question?" is not."""
        chosen = [choice for choice in self.chosen.values() if not choice.isdigit()]
        if cell in chosen or (position(cell) is None and plain(cell) in map(plain, chosen)):
            return True
        return plain(cell) in self._usual and not cell.rstrip().endswith(("?", "!", "."))

    def match(self, header: Sequence[str]) -> dict[str, int] | None:
        """The index of each role, for the first layout that the header has in full."""
        places: dict[str, list[int]] = {}
        for index, cell in enumerate(header):
            places.setdefault(plain(cell), []).append(index)
        find = partial(self._find, places, len(header))
        for layout in self._layouts:
            found = {role: find(role, groups) for role, groups in layout.items()}
            if all(found.values()):
                columns = {role: self._only(role, found[role], header) for role in found}
                if len(set(columns.values())) == len(columns):
                    return self._with_optional(columns, find)
        return None

    def _with_optional(
        self, columns: dict[str, int], find: Callable[..., list[int]]
    ) -> dict[str, int] | None:
        for role, groups in self._optional.items():
            if role in columns:
                continue
            found = [i for i in find(role, groups) if i not in columns.values()]
            if found:
                columns[role] = found[0]
            elif role in self.chosen:
                return None
        return columns

    def _find(
        self, places: dict[str, list[int]], width: int, role: str, groups: list[set[str]]
    ) -> list[int]:
        choice = self.chosen.get(role)
        for group in [{plain(choice)}] if choice else groups:
            if found := sorted(i for name in group & places.keys() for i in places[name]):
                return found
        index = position(choice or "")
        return [index] if index is not None and index < width else []

    def _only(self, role: str, found: list[int], header: Sequence[str]) -> int:
        if len(found) > 1:
            rivals = " and ".join(repr(header[index]) for index in found)
            option = f"{role}_column"
            remedy = "Rename all but one."
            if hasattr(self._options, option):
                flag = self._source.override(**{option: "NAME"})
                remedy = f"Choose one by its name or letter with {flag}."
            raise self._source.error(f"{rivals} could each be the {role}. {remedy}")
        return found[0]
