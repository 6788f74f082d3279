"""Markdown that also reads well in a terminal."""

import re
from collections.abc import Sequence

from tabulate import tabulate

# An underscore inside a word, as in gan_ael, is no markup.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def literal(text: str) -> str:
    """The text with no power as markup or as a terminal escape."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return _MARKUP.sub(r"\\\g<0>", printable)


def pipe_table(headings: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    """Labels in the first column, figures in the rest."""
    alignment = ["left"] + ["right"] * (len(headings) - 1)
    return tabulate(lines, headings, "pipe", disable_numparse=True, colalign=alignment)
