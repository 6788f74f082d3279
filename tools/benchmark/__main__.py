"""`python -m tools.benchmark`: runs the parts one after another and prints their table."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from tools.benchmark import flags, machine
from tools.benchmark.bench import Bench
from tools.benchmark.convergence import convergence
from tools.benchmark.exports import find_exports
from tools.benchmark.preparation import preparation
from tools.benchmark.processes import Failed
from tools.benchmark.replying import replying
from tools.benchmark.report import Row, table
from tools.benchmark.scaling import scaling
from tools.benchmark.startup import startup
from tools.benchmark.training import training
from trainer.errors import InputError

PARTS = {
    part.__name__: part for part in (preparation, scaling, startup, training, convergence, replying)
}
_MARK = ".benchmark"


def main(arguments: Sequence[str] | None = None) -> int:
    bench = Bench(flags.parse(arguments))
    try:
        find_exports(bench.flags.model_dir or [])
        _claim(bench.out)
        return _run(bench)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _claim(out: Path) -> None:
    """Runs under --out are deleted and made afresh, so it has to be the benchmark's own."""
    if out.exists() and any(out.iterdir()) and not (out / _MARK).exists():
        raise InputError(f"--out {out} holds other files. Choose a new or empty folder.")
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARK).touch()


def _run(bench: Bench) -> int:
    """A part is saved as soon as it ends, and one that fails does not stop the others."""
    hardware, status = machine.describe(), 0
    rows: list[Row] = []
    for name in bench.flags.parts:
        try:
            part = PARTS[name](bench)
        except Failed as failure:
            print(f"{name} failed: {failure}", file=sys.stderr)
            status = 1
            continue
        rows += part.rows
        saved = {
            "hardware": hardware,
            "flags": vars(bench.flags),
            "rows": [row._asdict() | {"met": row.met} for row in part.rows],
            "measurements": part.measurements,
        }
        (bench.out / f"{name}.json").write_text(json.dumps(saved, indent=2, default=str))
        (bench.out / f"{name}.md").write_text(f"{table(part.rows)}\n", encoding="utf-8")
    if rows:
        print(f"{table(rows)}\n\nHardware: {hardware}.")
    return status


if __name__ == "__main__":
    sys.exit(main())
