"""The command line."""

import argparse
import math
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from platformdirs import user_cache_path

from tools.benchmark import machine

PARTS = ("preparation", "scaling", "startup", "training", "convergence", "replying")
PEERS = ("gru", "transformer", "ctranslate2")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m tools.benchmark",
        description="Rejoinder's speed beside its peers'. Run it on an idle machine.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--data", required=True, help="the corpus, as for trainer.task")
    add("--vectors", help="word vectors, as for trainer.task")
    add("--out", type=Path, required=True, help="a folder for results, logs and trained models")
    add("--parts", type=_some_of(PARTS), default=",".join(PARTS), help="what to measure")
    add("--peers", type=_some_of(PEERS), default=",".join(PEERS), help="'' for none")
    add(
        "--model_dir",
        type=Path,
        action="extend",
        nargs="+",
        help="exported runs to time; the first is greedy, and the others are compared with it",
    )
    add("--configs", type=_listed, default="", help="more configs to time an epoch of")
    add("--knowledge", help="triples for --configs")
    add("--seconds", type=_positive(float), default=15, help="timed training for each peer setting")
    add("--repeats", type=_positive(int), default=3, help="of preparation and start-up")
    add(
        "--max_epochs", type=_positive(int), default=6, help="that Rejoinder gets to match the peer"
    )
    add("--peer_minutes", type=_positive(float), default=25, help="the Transformer's training time")
    add("--peer_rate", type=_positive(float), default=2e-3, help="its peak learning rate")
    add(
        "--peer_precisions",
        type=_some_of(("float32", "bfloat16")),
        help="for OpenNMT-tf to try, instead of all that the CPU has",
    )
    add(
        "--peer_threads",
        type=_layouts,
        default=f"{machine.cores()}x{machine.cores()}",
        help="INTERxINTRA threads for OpenNMT-tf to try, as in 2x2,1x2",
    )
    add(
        "--peers_dir",
        type=Path,
        default=user_cache_path("rejoinder") / "peers",
        help="the peers' environments",
    )
    add("--peer_python", default=sys.executable, help="a Python 3.11 to make them with")
    flags = parser.parse_args(arguments)
    if not flags.parts:
        parser.error(f"--parts: choose from {', '.join(PARTS)}")
    if not shutil.which(flags.peer_python):
        parser.error(f"--peer_python: {flags.peer_python} is not a program")
    if "convergence" in flags.parts and "transformer" not in flags.peers:
        parser.error("convergence needs transformer among --peers: add it, or narrow --parts")
    return flags


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _some_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def chosen(text: str) -> list[str]:
        if unknown := set(_listed(text)) - set(choices):
            raise argparse.ArgumentTypeError(f"{min(unknown)} is not one of {', '.join(choices)}")
        return [choice for choice in choices if choice in _listed(text)]

    return chosen


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a positive number")
        return kind(text)

    return number


def _layouts(text: str) -> list[str]:
    if not re.fullmatch(r"\d+x\d+(,\d+x\d+)*", text):
        raise argparse.ArgumentTypeError(f"write {text} as 2x2 or as 2x2,1x2")
    return _listed(text)
