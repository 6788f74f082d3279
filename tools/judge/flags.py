"""The command line."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from serving.startup import number
from tools.compare.command import add_data_flags, as_text, check_data_flags
from tools.judge.server import NAME_RULE, judge_name
from tools.sense.study import DEFAULT_FOLDER, KEY, KINDS

_SENSE_ONLY = ("data", "split", "sheet", "labels", "posts", "labeller", "by", "partial")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    flags = parser.parse_intermixed_args(arguments)
    check_data_flags(parser, flags)
    flags.sense |= bool(flags.out and (flags.out / KEY).exists())
    if not flags.sense:
        if given := [name for name in _SENSE_ONLY if getattr(flags, name)]:
            parser.error(f"--{given[0]} needs --sense, or a sense study as --out")
        if len(flags.systems) not in (0, 2):
            parser.error("give two systems, or none to go on with the study in --out")
        flags.out = flags.out or Path("runs/judging")
        return flags
    if flags.equal_bands:
        parser.error("--equal_bands is for pairwise judging, and this is a sense study")
    if flags.data and not flags.systems:
        parser.error("--data needs the runs that are to answer it")
    if flags.posts and len(flags.systems) != 1 and not flags.data:
        parser.error("--posts needs one run, or --data and every run")
    if flags.labels and not (flags.labeller and flags.by):
        parser.error("--labels needs --labeller NAME, and --by people or --by model")
    if (flags.labeller or flags.partial) and not flags.labels:
        parser.error("--labeller and --partial go with --labels")
    flags.out = flags.out or DEFAULT_FOLDER / (flags.split or "valid")
    return flags


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m tools.judge",
        description="Blind judging of replies, on a page on this machine or on a sheet.",
        allow_abbrev=False,
    )
    add, instead = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add(
        "systems",
        nargs="*",
        metavar="RUN_OR_FILE",
        help="a run, then runs or files of replies; none goes on with the study in --out",
    )
    add("--sense", action="store_true", help="label any number of systems for SSA, not pairwise")
    add("--out", type=Path, metavar="DIR", help=f"default: runs/judging, or {DEFAULT_FOLDER}/SPLIT")
    add("--pairs", type=number(int, 1), default=200, metavar="N", help="to draw (default: 200)")
    add("--equal_bands", action="store_true", help="draw as many from each frequency subset")
    add("--port", type=number(int, 0, 65535), default=8600, help="default: %(default)s")
    add("--split", choices=("valid", "test"), help="of a sense study (default: valid)")
    add_data_flags(parser)
    instead("--summary", action="store_true", help="print the results so far, and serve nothing")
    instead("--posts", type=Path, metavar="FILE", help="write the posts, for another system")
    instead("--sheet", type=Path, metavar="FILE", help="write a .csv or .xlsx sheet to label")
    instead("--labels", type=Path, metavar="FILE", help="record the labels of a filled sheet")
    add("--labeller", type=_labeller, metavar="NAME", help="the person or model that filled it")
    add("--by", choices=KINDS, help="who labelled (on the page, people unless told)")
    add("--partial", action="store_true", help="take a sheet that has rows without a label")
    return parser


def _labeller(text: str) -> str:
    if name := judge_name(as_text(text)):
        return name
    raise argparse.ArgumentTypeError(NAME_RULE)
