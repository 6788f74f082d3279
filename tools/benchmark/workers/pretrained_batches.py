"""Writes the batches of a prepared `pretrained` run as Transformers takes them."""

from typing import Any

import numpy as np

from trainer.models.pretrained.batches import SequenceBatches
from trainer.models.pretrained.family import Pretrained
from trainer.models.pretrained.fine_tuning import validation_batches
from trainer.models.pretrained.sequences import held_out_sequences
from trainer.models.pretrained.subwords import SHIFT
from trainer.run.folder import RunFolder


def work(run: str, file: str) -> dict[str, Any]:
    """Each is [2, rows, tokens]: the ids and the next ones, and below zero where there is none."""
    config, data = RunFolder(run).config(), RunFolder(run).prepared()
    model, tokens = Pretrained(config, data), config.train.batch_tokens
    splits = {
        "train": SequenceBatches(model.sequences, tokens, config.seed),
        "valid": validation_batches(
            held_out_sequences(data.dialogues.valid, model.prompts), tokens
        ),
    }
    arrays: dict[str, Any] = {
        f"{split}_{at}": np.stack(batch[:2]) - SHIFT
        for split, batches in splits.items()
        for at, batch in enumerate(batches)
    }
    np.savez(file, **arrays)
    return {split: len(batches) for split, batches in splits.items()}
