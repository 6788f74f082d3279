"""Samples and chunks of rows, which bound time and memory on a corpus of any size."""

from collections.abc import Iterator

import numpy as np


def sample_rows(rows: int, most: int, seed: int) -> np.ndarray:
    """At most `most` distinct row numbers below `rows`, in order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def chunks(rows: int, size: int = 50_000) -> Iterator[np.ndarray]:
    """The row numbers below `rows`, `size` at a time."""
    for start in range(0, rows, size):
        yield np.arange(start, min(start + size, rows))
