"""`python -m tools.reproduce`: trains every model on one corpus, and writes the papers' tables."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

import trainer
from tools.compare.__main__ import main as compare
from tools.compare.command import run_command
from trainer.config.flags import DEFAULT_CONFIG
from trainer.config.presets import preset, preset_names
from trainer.data.readers import fingerprint
from trainer.errors import InputError

BASELINE = "seq2seq"
_FILES = ("data", "vectors", "knowledge")
_RECEIPT = "reproduced.json"


class Job(NamedTuple):
    model: str
    parent: str | None  # The model whose run holds this one's pretrained generator.


def main(arguments: Sequence[str] | None = None) -> int:
    flags = _parse(arguments)
    return run_command(lambda: _reproduce(flags))


def model_configs() -> dict[str, dict[str, Any]]:
    """The shipped configs of the papers' family, the baseline first. Overlays have no name."""
    names = sorted(preset_names(), key=lambda name: name != BASELINE)
    configs = {name: yaml.safe_load(_config_text(name)) for name in names}
    configs.pop(DEFAULT_CONFIG, None)
    return {
        name: {key: config[key] for key in config if key != "families"}
        for name, config in configs.items()
        if "name" in config and config.get("family", BASELINE) == BASELINE
    }


def plan(configs: dict[str, dict[str, Any]], wanted: Sequence[str]) -> list[Job]:
    """The baseline, the wanted models and their parents, with each parent before its children."""

    def generator(name: str) -> dict[str, Any]:
        aside = ("name", "family", "adversarial", "decode")
        return {key: value for key, value in configs[name].items() if key not in aside}

    plain = [name for name in configs if "adversarial" not in configs[name]]
    parents = {
        name: next((other for other in plain if generator(other) == generator(name)), None)
        for name in wanted
        if name not in plain
    }
    needed = {BASELINE, *wanted, *parents.values()}
    order = sorted(configs, key=lambda name: name not in plain)
    return [Job(name, parents.get(name)) for name in order if name in needed]


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m tools.reproduce",
        description="Trains every model on one corpus and compares them.",
        epilog="The same command again resumes, and skips the runs that have finished.",
        allow_abbrev=False,
    )
    add, models = parser.add_argument, list(model_configs())
    for name in _FILES:
        add(f"--{name}", metavar="PATH", help="as for trainer.task")
    add(
        "--config",
        action="append",
        default=[],
        metavar="OVERLAY",
        help="repeatable: paper, tiny, gpu or a YAML file, laid over every model",
    )
    add("--params_override", action="append", default=[], metavar="TEXT", help="for every model")
    add(
        "--models",
        nargs="+",
        choices=models,
        default=models,
        metavar="NAME",
        help=f"besides {BASELINE} (default: all of {', '.join(models)})",
    )
    add("--out", default="runs/reproduce", metavar="DIR", help="default: %(default)s")
    flags = parser.parse_args(arguments)
    for name in (*_FILES, "out"):
        if getattr(flags, name) == "":
            parser.error(f"--{name} is empty")
    overlays = {name for name in preset_names() if "name" not in yaml.safe_load(_config_text(name))}
    for name in flags.config:
        if name not in overlays and (name in models or not os.path.isfile(name)):
            parser.error(
                f"--config {name} is neither a file nor one of {', '.join(sorted(overlays))}. "
                "Choose models with --models."
            )
    return flags


def _reproduce(flags: argparse.Namespace) -> int:
    if "://" in flags.out:
        raise InputError(f"--out {flags.out} is a URL. Give a local folder.")
    out, jobs = Path(flags.out), plan(model_configs(), flags.models)
    files = {name: getattr(flags, name) for name in _FILES if getattr(flags, name)}
    inputs = {name: fingerprint(path) for name, path in files.items()}
    for place, job in enumerate(jobs, 1):
        run = out / job.model
        settings = [_config_text(x) for x in [job.model, *flags.config, *flags.params_override]]
        receipt = json.dumps({"inputs": inputs, "settings": settings}, indent=2).encode()
        print(f"\n[{place}/{len(jobs)}] {job.model}", flush=True)
        if _is_finished(run, receipt):
            print(f"Already finished, in {run}.", flush=True)
            continue
        (run / _RECEIPT).unlink(missing_ok=True)
        try:
            trainer.train(
                [job.model, *flags.config],
                model_dir=run,
                init_from=out / job.parent if job.parent else None,
                overrides=flags.params_override,
                **files,
            )
        except trainer.Interrupted as stop:
            print(stop, file=sys.stderr)
            return 128 + stop.signal_number
        (run / _RECEIPT).write_bytes(receipt)
    runs = [str(out / job.model) for job in jobs]
    return compare([f"--out={out / 'comparison'}", "--", *runs])


def _config_text(source: str) -> str:
    """A shipped config's text, or a hash of a file's; any other text stands for itself."""
    if source in preset_names():
        return preset(source).read_text("utf-8")
    return fingerprint(source) if os.path.isfile(source) else source


def _is_finished(run: Path, receipt: bytes) -> bool:
    """With other inputs or settings, the job decides whether the run may go on."""
    whole = all((run / name).exists() for name in (_RECEIPT, "metrics.json", "export"))
    return whole and (run / _RECEIPT).read_bytes() == receipt


if __name__ == "__main__":
    sys.exit(main())
