"""The command line. It needs no TensorFlow, so that `--help` and its errors come at once."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trainer.config.presets import preset_names

MODES = ("train_and_eval", "prepare", "train", "eval", "export")
DEFAULT_CONFIG = "quickstart"


@dataclass
class Flags:
    """What a job was asked to do, on the command line or through `trainer.train`."""

    config: list[str] = field(default_factory=list)
    data: str | None = None
    knowledge: str | None = None
    vectors: str | None = None
    answers: str | None = None
    model_dir: str | None = None
    init_from: str | None = None
    overrides: list[str | Mapping[str, Any]] = field(default_factory=list)
    mode: str = MODES[0]

    @property
    def run_path(self) -> str:
        return self.model_dir or f"runs/{Path([*self.config, DEFAULT_CONFIG][0]).stem}"

    @property
    def reads_corpus(self) -> bool:
        return self.mode not in ("eval", "export")


def parse(arguments: Sequence[str] | None = None) -> Flags:
    parser = argparse.ArgumentParser(
        "python -m trainer.task",
        description="Trains a reply model on conversations, evaluates it and exports it.",
        epilog="The same command again resumes the run.",
        allow_abbrev=False,
    )
    add, names = parser.add_argument, ", ".join(preset_names())
    add(
        "--config",
        action="append",
        metavar="NAME_OR_FILE",
        help=f"repeatable, later over earlier: a YAML file, or {names} (default: {DEFAULT_CONFIG})",
    )
    add(
        "--data",
        type=_path,
        metavar="PATH",
        help="a file, folder, archive or glob (default: the chitchat-dataset corpus)",
    )
    add(
        "--knowledge",
        type=_path,
        metavar="PATH",
        help="triples, for the knowledge models and the entity metrics",
    )
    add(
        "--vectors",
        type=_path,
        metavar="PATH",
        help="GloVe, word2vec or fastText text vectors (default: computed from the corpus)",
    )
    add(
        "--answers",
        type=_path,
        metavar="PATH",
        help="for ranker: the approved replies, one a line or as the replies of a dialogue file",
    )
    add(
        "--model_dir",
        "--job-dir",
        type=_path,
        metavar="DIR",
        help="the run folder (default: runs/<first config>)",
    )
    add(
        "--init_from",
        type=_path,
        metavar="DIR",
        help="start from this run's vocabulary and best weights",
    )
    add(
        "--params_override",
        dest="overrides",
        action="append",
        metavar="TEXT",
        help="a.b=1,c.d=x or YAML; docs/config.md lists the keys",
    )
    add("--mode", choices=MODES, help=f"default: {MODES[0]}, which also exports")
    flags = parser.parse_args(arguments, Flags())
    for name in flags.config:
        if name not in preset_names() and not Path(name).is_file():
            parser.error(f"--config {name} is neither a file nor one of {names}")
    return flags


def _path(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return text
