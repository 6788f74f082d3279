"""`python -m tools.compare RUN…`: prints the tables and writes the report."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from serving.startup import number, start_tensorflow
from tools.compare.command import as_text, run_command


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m tools.compare",
        description="Compares systems that answered the same test pairs.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "systems",
        nargs="+",
        metavar="RUN_OR_FILE",
        help="run folders, or files with one reply a line; the first is a run, and the baseline",
    )
    add("--out", default="runs/comparison", metavar="DIR", help="default: %(default)s")
    add(
        "--samples",
        type=number(int, 1),
        default=100,
        metavar="N",
        help="posts whose replies the report shows (default: %(default)s)",
    )
    add(
        "--sense",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="repeatable: a study of tools.judge --sense (default: those in runs/sense)",
    )
    flags = parser.parse_args(arguments)
    if not flags.out:
        parser.error("--out is empty")
    return run_command(lambda: _compare(flags))


def _compare(flags: argparse.Namespace) -> int:
    start_tensorflow()
    import tensorflow as tf

    from tools.compare import output
    from tools.compare.comparison import compare
    from tools.compare.plot import diversity_against_lift
    from tools.compare.report import html_report
    from tools.compare.sense import sense_tables
    from tools.compare.systems import post_lines, read_systems
    from tools.compare.tables import markdown, metric_tables
    from trainer.run import storage

    out = as_text(flags.out.rstrip("/"))
    try:
        systems, data = read_systems(flags.systems)
        test = data.dialogues.test
        posts = post_lines(test)
        output.check_out(flags.out, flags.systems, posts)
        sense, notes = sense_tables(systems, flags.sense)
        comparison = compare(systems, data, f"{out}/cache")
        metrics, notes = metric_tables(comparison), notes + comparison.notes
        plot, tables = diversity_against_lift(comparison), markdown(sense + metrics, notes)
        # The report goes first, because it marks the other files as a comparison's own.
        files: dict[str, bytes | str] = {
            output.REPORT: html_report(sense, metrics, notes, plot, systems, test, flags.samples),
            output.TABLES: tables + "\n",
            output.PLOT: plot,
            output.POSTS: posts,
        }
        for name, content in files.items():
            storage.write(f"{out}/{name}", content)
    except tf.errors.OpError as error:
        raise OSError(error.message) from None
    print(f"{tables}\n\nReport: {out}/report.html")
    return 0


if __name__ == "__main__":
    sys.exit(main())
