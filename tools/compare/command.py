"""What the tools' command lines have in common."""

import argparse
import codecs
import io
import os
import sys
from collections.abc import Callable

from trainer.errors import InputError


def run_command(command: Callable[[], int]) -> int:
    """Its exit status. A mistake in the input is one message, not a traceback."""
    _print_any_text()
    try:
        return command()
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def add_data_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", metavar="PATH", help="new conversations, which any runs answer through exports")
    add(
        "--params_override",
        action="append",
        default=[],
        metavar="TEXT",
        help="data.* keys that say how to read --data (default: as the first run read its own)",
    )


def check_data_flags(parser: argparse.ArgumentParser, flags: argparse.Namespace) -> None:
    if flags.data == "":
        parser.error("--data is empty")
    if flags.params_override and not flags.data:
        parser.error("--params_override goes with --data")


def as_text(argument: str) -> str:
    """A path or name as UTF-8 text. Under the C locale, Python hands it over as escaped bytes."""
    try:
        return os.fsencode(argument).decode(errors="replace")
    except UnicodeEncodeError:  # It did not come from the command line.
        return argument


def _print_any_text() -> None:
    """ASCII means that no locale is set, so UTF-8 is the better guess. Others get escapes."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            unset = codecs.lookup(stream.encoding).name == "ascii"
            stream.reconfigure(encoding="utf-8" if unset else None, errors="backslashreplace")
