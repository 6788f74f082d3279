"""The nearest answer by cosine, with sentence-transformers and NumPy."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import sentence_transformers
import torch

from .timing import BATCH, time_replies


def work(
    model: str, bank: str, vectors: str, precision: str, pairs: str, seconds: float
) -> dict[str, Any]:
    """The bank is encoded once, into the file `vectors`, and that is not timed."""
    encoder = sentence_transformers.SentenceTransformer(model, device="cpu")
    encoder.to(getattr(torch, precision))
    answers = json.loads(Path(bank).read_text())

    def encode(texts: list[str]) -> np.ndarray:
        return np.asarray(encoder.encode(texts, batch_size=BATCH, normalize_embeddings=True))

    if not Path(vectors).exists():
        np.save(vectors, encode(answers))
    table = np.load(vectors)

    def reply(posts: list[str]) -> list[str]:
        return [answers[at] for at in (encode(posts) @ table.T).argmax(1)]

    return time_replies(reply, pairs, seconds) | {"version": sentence_transformers.__version__}
