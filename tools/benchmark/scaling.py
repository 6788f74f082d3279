"""Whether ten times the data costs no more than about ten times the time."""

from tools.benchmark import targets
from tools.benchmark.bench import Bench
from tools.benchmark.report import Part, Row


def scaling(bench: Bench) -> Part:
    _ = bench.prepared
    timed = bench.measure("growth", "scaling", run=bench.runs / "prepared")
    tenth, whole = timed["tenth"], timed["whole"]
    rows = [
        Row(
            f"{step}, {whole['pairs']:,} pairs over {tenth['pairs']:,}",
            seconds / tenth["seconds"][step],
            "×",
            f"{seconds:.2f} s against {tenth['seconds'][step]:.2f} s",
            at_most=targets.GROWTH,
        )
        for step, seconds in whole["seconds"].items()
    ]
    return Part(rows, timed)
