"""From the files to the prepared pairs."""

import statistics

from tools.benchmark import targets
from tools.benchmark.bench import Bench
from tools.benchmark.report import Part, Row


def preparation(bench: Bench) -> Part:
    pairs, repeats = sum(bench.corpus["pairs"].values()), bench.flags.repeats
    usages = [bench.prepared, *(bench.task("prepared", "prepare") for _ in range(repeats - 1))]
    alone = bench.measure(
        "prepare_alone", "prepare-alone", run=bench.runs / "prepared", repeats=repeats
    )
    seconds = statistics.median(usage.seconds for usage in usages)
    rate, kept = pairs / alone["seconds"], f"{pairs:,} pairs kept; word vectors included"
    rows = [
        Row("Preparation", rate, "pairs/s", kept, at_least=targets.PAIRS_PER_SECOND),
        Row("Preparation, the whole command", pairs / seconds, "pairs/s", f"{seconds:.1f} s"),
        Row("Preparation, peak memory", max(usage.peak_megabytes for usage in usages), "MiB"),
    ]
    return Part(rows, {"commands": [usage._asdict() for usage in usages], "alone": alone})
