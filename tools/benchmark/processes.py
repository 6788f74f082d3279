"""Runs one process at a time, with its output in a log."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from trainer.errors import InputError

_ROOT = Path(__file__).resolve().parents[2]
_SHOWN_CHARACTERS = 1500


class Failed(Exception):
    """A measurement did not finish, or gave a result that cannot be trusted."""


class Usage(NamedTuple):
    seconds: float
    peak_megabytes: float


def module_command(module: str, python: str = sys.executable) -> list[str]:
    """As `python -m`, with the project last on the path, so that a peer's own packages win."""
    launch = (
        f"sys.path.append({str(_ROOT)!r}); runpy.run_module({module!r}, None, '__main__', True)"
    )
    return [python, "-P", "-c", f"import runpy, sys; {launch}"]


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Everything is measured on the CPU."""
    return {
        **os.environ,
        "CUDA_VISIBLE_DEVICES": "-1",
        "TF_CPP_MIN_LOG_LEVEL": "3",
        **(extra or {}),
    }


def run(command: Sequence[str], log: Path, variables: Mapping[str, str] | None = None) -> Usage:
    print(f"{time.strftime('%X')} {log.stem}", file=sys.stderr, flush=True)
    log.parent.mkdir(parents=True, exist_ok=True)
    started = time.perf_counter()
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command, stdout=output, stderr=output, env=environment(variables)
        ) as child,
    ):
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - started
    if child.returncode:
        tail = log.read_text(errors="replace")[-_SHOWN_CHARACTERS:].strip()
        if child.returncode == 2:
            raise InputError(tail.removeprefix("error: "))
        raise Failed(f"{log.stem} ended with status {child.returncode}. From {log}:\n{tail}")
    return Usage(seconds, usage.ru_maxrss / 1024)


def measure(
    worker: str,
    log: Path,
    arguments: Mapping[str, Any],
    python: str = sys.executable,
    variables: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    result = log.with_name(f"{log.stem}.json")
    command = module_command(f"tools.benchmark.workers.{worker}", python)
    run([*command, json.dumps(arguments, default=str), str(result)], log, variables)
    return json.loads(result.read_text())
