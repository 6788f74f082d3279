"""`python -m tools.judge RUN RUN`: serves the judging page, and sums up what was judged."""

import argparse
import asyncio
import sys
from collections.abc import Sequence
from pathlib import Path

from serving.startup import number, start_tensorflow
from tools.compare.command import run_command
from tools.judge.server import serve
from tools.judge.study import Study
from tools.judge.summary import summary


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m tools.judge",
        description="A page on this machine for blind pairwise judging of two systems' replies.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "systems",
        nargs="*",
        metavar="RUN_OR_FILE",
        help="a run, then a run or a file of replies; none goes on with the study in --out",
    )
    add("--out", type=Path, default="runs/judging", metavar="DIR", help="default: %(default)s")
    add(
        "--pairs",
        type=number(int, 1),
        default=200,
        metavar="N",
        help="to draw (default: %(default)s)",
    )
    add("--equal_bands", action="store_true", help="draw as many from each frequency subset")
    add("--port", type=number(int, 0, 65535), default=8600, help="default: %(default)s")
    add("--summary", action="store_true", help="print the results so far, and serve nothing")
    flags = parser.parse_args(arguments)
    if len(flags.systems) not in (0, 2):
        parser.error("give two systems, or none to go on with the study in --out")
    return run_command(lambda: _judge(flags))


def _judge(flags: argparse.Namespace) -> int:
    study = _begin(flags) if flags.systems else Study.read(flags.out)
    if not flags.summary:
        study.judgements()  # A damaged file stops the command here, and not a judge later.
        asyncio.run(serve(study, flags.port))
    print(summary(study))
    return 0


def _begin(flags: argparse.Namespace) -> Study:
    start_tensorflow()
    from tools.judge.items import draw_items

    return Study.begin(flags.out, *draw_items(flags.systems, flags.pairs, flags.equal_bands))


if __name__ == "__main__":
    sys.exit(main())
