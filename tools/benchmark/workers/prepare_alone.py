"""Preparation without the imports, which outweigh it on a small corpus."""

import gc
import statistics
import timeit
from typing import Any

from tools.benchmark.workers.job import serve
from trainer.data.prepared import prepare
from trainer.data.readers import Corpus
from trainer.run_folder import RunFolder


def work(run: str, repeats: int) -> dict[str, Any]:
    config = RunFolder(run).config()
    times = timeit.repeat(
        lambda: prepare(Corpus(config.data.path, config.data), config),
        setup=gc.enable,
        repeat=repeats,
        number=1,
    )
    return {"seconds": statistics.median(times)}


if __name__ == "__main__":
    serve(work)
