"""Finds the export that a --model_dir names, and what is expected of it."""

import json
from pathlib import Path
from typing import NamedTuple

import yaml

from tools.benchmark import targets
from trainer.errors import InputError


class Export(NamedTuple):
    folder: Path
    name: str
    greedy: bool
    most_slowdown: float | None
    perplexity: float | None


def find_export(path: Path) -> Export:
    """A run folder stands for its newest export."""
    versions = [folder for folder in path.glob("export/*") if folder.name.isdecimal()]
    folder = max(versions, key=lambda version: int(version.name), default=path).resolve()
    run = folder.parent.parent
    if not (folder / "saved_model.pb").exists() or not (run / "config.yaml").exists():
        raise InputError(
            f"--model_dir {path} has no export. Give an exported run, or its export/N."
        )
    config = yaml.safe_load((run / "config.yaml").read_text(encoding="utf-8"))
    decode, metrics = config["decode"], run / "metrics.json"
    beam = decode["beam_size"]
    return Export(
        folder,
        name=config["name"] + (f" with a beam of {beam}" if beam > 1 else ""),
        greedy=beam == 1 and decode["drafts"] == 1 and not decode["temperature"],
        most_slowdown=targets.SEARCH_SLOWDOWN
        if beam == 4
        else targets.SLOWDOWN.get(config["name"]),
        perplexity=json.loads(metrics.read_text())["valid"]["perplexity"]
        if metrics.exists()
        else None,
    )


def find_exports(paths: list[Path]) -> list[Export]:
    exports = [find_export(path) for path in paths]
    if exports and not exports[0].greedy:
        raise InputError(
            f"--model_dir {paths[0]} does not decode greedily. Put a greedy run first."
        )
    return exports
