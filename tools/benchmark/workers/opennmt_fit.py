"""Trains the Transformer for a given time, and converts its best weights for CTranslate2."""

from pathlib import Path
from typing import Any

import ctranslate2

from .opennmt_models import head_start
from .opennmt_trainer import Trainer

_WARMUP = 0.05
# Shares of the time. They crowd towards the end, where the best is likely to be.
_VALIDATIONS = (0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 1.0)


def work(pairs: str, precision: str, seconds: float, rate: float, folder: str) -> dict[str, Any]:
    """The rate follows the clock, so that it has just decayed when the time is up."""
    trainer = Trainer("transformer", Path(pairs), precision)
    head_start(trainer.model, Path(pairs))
    spent, tokens, curve = trainer.first_seconds, 0, []
    best: dict[str, float] = {}
    for share in _VALIDATIONS:
        if best and spent >= share * seconds:
            continue
        while spent < share * seconds:
            done = spent / seconds
            step = trainer.step(rate * min(done / _WARMUP, (1 - done) / (1 - _WARMUP)))
            spent, tokens = spent + step.seconds, tokens + step.tokens
        perplexity, valid_tokens = trainer.validate()
        curve.append({"seconds": spent, "tokens": tokens, "perplexity": perplexity})
        if not best or perplexity < best["perplexity"]:
            best = curve[-1]
            ctranslate2.converters.OpenNMTTFConverter(trainer.model).convert(folder, force=True)
    return {"best": best, "curve": curve, "valid_tokens": valid_tokens}
