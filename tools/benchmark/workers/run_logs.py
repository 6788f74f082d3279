"""What a run folder records of its likelihood stage."""

import statistics
from typing import Any

from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

from trainer.run.checkpoints import latest_progress
from trainer.run.folder import RunFolder


def work(run: str) -> dict[str, Any]:
    folder = RunFolder(run)
    events = EventAccumulator(folder.logs, size_guidance={"tensors": 0})
    events.Reload()

    def logged(tag: str) -> list[float]:
        return [float(make_ndarray(event.tensor_proto)) for event in events.Tensors(tag)]

    rates, losses = logged("likelihood/tokens_per_second"), logged("likelihood/loss")
    return {
        # The first window holds the tracing of the step, and the last is cut short.
        "tokens_per_second": statistics.median(rates[1:-1] or rates[-1:]),
        "windows": rates,
        "first_loss": losses[0],
        "last_loss": losses[-1],
        "perplexity": min(logged("valid/perplexity")),
        "seconds": latest_progress(folder.checkpoints)["likelihood"].seconds,
    }
