"""An OpenNMT-tf peer's training speed."""

import statistics
from pathlib import Path
from typing import Any

from .opennmt_trainer import Step, Trainer

_RATE = 1e-3
_WARM_STEPS = 3
_WINDOWS = 5


def work(name: str, pairs: str, precision: str, seconds: float) -> dict[str, Any]:
    trainer = Trainer(name, Path(pairs), precision)
    warm = [trainer.step(_RATE) for _ in range(_WARM_STEPS)]
    windows = [_window(trainer, seconds / _WINDOWS) for _ in range(_WINDOWS)]
    rates = [sum(s.tokens for s in steps) / sum(s.seconds for s in steps) for steps in windows]
    return {
        "tokens_per_second": statistics.median(rates),
        "windows": rates,
        "first_loss": warm[0].loss,
        "last_loss": statistics.mean(step.loss for step in windows[-1]),
        "parameters": trainer.model.count_params(),
    }


def _window(trainer: Trainer, seconds: float) -> list[Step]:
    steps: list[Step] = []
    while sum(step.seconds for step in steps) < seconds:
        steps.append(trainer.step(_RATE))
    return steps
