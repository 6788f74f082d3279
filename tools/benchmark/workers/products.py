"""The machine's rate of matrix products, and how many a reply token costs in training."""

import timeit
from typing import Any

import numpy as np
import tensorflow as tf

from tools.benchmark.workers.job import serve
from trainer.assembly import build_generator
from trainer.data.sentences import UNKNOWN
from trainer.model.component import named_weights
from trainer.run_folder import RunFolder
from trainer.training.hardware import set_precision

_SIDE, _REPEATS = 2048, 10
_OPERATIONS_A_WEIGHT = 6  # A multiplication and an addition: once forwards, and twice backwards.


def work(run: str) -> dict[str, Any]:
    """Counts only products with weights, on real tokens: no padding, attention or optimiser."""
    folder = RunFolder(run)
    config, data = folder.config(), folder.prepared()
    set_precision(config.train.precision)
    model = build_generator(config, data, None)
    posts, replies = data.dialogues.train
    post_tokens, reply_tokens = (len(side.ids) + len(side) for side in (posts, replies))
    uses = {"encoder": post_tokens, "decoder": reply_tokens}
    weights = sum(
        weight.shape.num_elements()
        * (len(posts) if "bridge" in name else uses[name.partition(".")[0]])
        for name, weight in named_weights(model).items()
        if name.endswith("kernel")
    )
    ids = np.where(replies.ids < model.embedding.words, replies.ids, UNKNOWN)
    for start, stop in model.embedding.bands:
        tokens = np.count_nonzero((ids >= start) & (ids < stop)) if start else reply_tokens
        weights += int(tokens) * (stop - start) * model.embedding.size

    matrix = tf.random.normal([_SIDE, _SIDE], dtype=model.compute_dtype)
    times = timeit.repeat(lambda: tf.matmul(matrix, matrix).numpy(), repeat=_REPEATS, number=1)
    return {
        "per_token": _OPERATIONS_A_WEIGHT * weights / reply_tokens,
        "per_second": 2 * _SIDE**3 / min(times),
    }


if __name__ == "__main__":
    serve(work)
