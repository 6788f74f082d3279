"""`python -m tools.compare RUN…`: prints the tables and writes the report."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from serving.startup import number, start_tensorflow
from tools.compare.command import add_data_flags, as_text, check_data_flags, run_command


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m tools.compare",
        description="Compares systems that answered the same test pairs, or any runs on --data.",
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
    add_data_flags(parser)
    add("--split", choices=("valid", "test"), help="of --data, if it names splits (default: test)")
    flags = parser.parse_args(arguments)
    check_data_flags(parser, flags)
    if flags.split and not flags.data:
        parser.error("--split goes with --data")
    if not flags.out:
        parser.error("--out is empty")
    return run_command(lambda: _compare(flags))


def _compare(flags: argparse.Namespace) -> int:
    start_tensorflow(*flags.systems)
    import tensorflow as tf

    from tools.compare import output
    from tools.compare.comparison import compare
    from tools.compare.other_corpus import OtherCorpus
    from tools.compare.plot import diversity_against_lift
    from tools.compare.report import html_report
    from tools.compare.sense import sense_tables
    from tools.compare.systems import post_lines, read_systems
    from tools.compare.tables import markdown, metric_tables
    from trainer.run import storage

    out = as_text(flags.out.rstrip("/"))
    try:
        other, cache, inputs = None, f"{out}/cache", flags.systems
        if flags.data:
            split = flags.split or "test"
            other = OtherCorpus(flags.systems, flags.data, split, flags.params_override)
            data, inputs = other.data, [*inputs, flags.data]
        else:
            systems, data = read_systems(flags.systems)
        test = data.dialogues.test
        posts = post_lines(test)
        output.check_out(flags.out, inputs, posts)
        if other:
            systems = other.systems(cache)
        sense, notes = sense_tables(systems, flags.sense)
        comparison = compare(systems, data, cache, other)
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
