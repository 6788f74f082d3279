"""`python -m tools.judge`: blind judging, pairwise or for sense."""

import argparse
import asyncio
import sys
from collections.abc import Sequence

from serving.startup import start_tensorflow
from tools.compare.command import run_command
from tools.judge.flags import parse
from tools.judge.questions import PairwiseQuestions
from tools.judge.sense.command import judge_sense
from tools.judge.server import serve
from tools.judge.study import Study
from tools.judge.summary import summary


def main(arguments: Sequence[str] | None = None) -> int:
    flags = parse(arguments)
    return run_command(lambda: judge_sense(flags) if flags.sense else _judge_pairwise(flags))


def _judge_pairwise(flags: argparse.Namespace) -> int:
    study = _begin(flags) if flags.systems else Study.read(flags.out)
    if not flags.summary:
        study.judgements()  # A damaged file stops the command here, and not a judge later.
        asyncio.run(serve(PairwiseQuestions(study), flags.port))
    print(summary(study))
    return 0


def _begin(flags: argparse.Namespace) -> Study:
    start_tensorflow()
    from tools.judge.items import draw_items

    return Study.begin(flags.out, *draw_items(flags.systems, flags.pairs, flags.equal_bands))


if __name__ == "__main__":
    sys.exit(main())
