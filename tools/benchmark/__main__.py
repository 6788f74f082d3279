"""`python -m tools.benchmark`: runs the parts one after another and prints their table."""

import json
import sys
from collections.abc import Sequence

from tools.benchmark import flags, machine
from tools.benchmark.bench import Bench
from tools.benchmark.convergence import convergence
from tools.benchmark.pretrained import pretrained_replying, pretrained_training
from tools.benchmark.processes import Failed
from tools.benchmark.ranker import ranker_replying
from tools.benchmark.replying import replying
from tools.benchmark.report import Row, table
from tools.benchmark.training import training
from tools.compare.command import run_command

PARTS = {
    "training": training,
    "convergence": convergence,
    "replying": replying,
    "pretrained_training": pretrained_training,
    "pretrained_replying": pretrained_replying,
    "ranker_replying": ranker_replying,
}


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(Bench(flags.parse(arguments))))


def _run(bench: Bench) -> int:
    """A part is saved as soon as it ends, and one that fails does not stop the others."""
    bench.claim_out()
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
        (bench.out / f"{name}.md").write_text(f"{table(part.rows)}\n", "utf-8", "replace")
    if rows:
        print(f"{table(rows)}\n\nHardware: {hardware}.")
    return status


if __name__ == "__main__":
    sys.exit(main())
