"""Sentence vectors by smooth inverse frequency (Arora et al. 2017)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from trainer.data.sampling import sample_rows
from trainer.data.sentences import Sentences

SMOOTHING = 1e-3
MOST_REPLIES = 100_000


@dataclass(frozen=True)
class Sif:
    """v = mean over words of a / (a + p(w)) · vectors[w], less its projection on `direction`."""

    vectors: np.ndarray  # [lexicon words, size]; a word without a vector has a zero row.
    counts: np.ndarray  # [lexicon words], in the training pairs.
    direction: np.ndarray  # [size]: the training replies' first singular vector, not centred.

    @classmethod
    def fit(cls, replies: Sentences, vectors: np.ndarray, counts: np.ndarray) -> Self:
        sample = replies.take(sample_rows(len(replies), MOST_REPLIES, seed=0))
        means = cls(vectors, counts, np.zeros(vectors.shape[1], np.float32)).embed(sample)
        _, directions = np.linalg.eigh((means.T @ means).astype(np.float64))
        return cls(vectors, counts, directions[:, -1].astype(np.float32))

    @cached_property
    def weights(self) -> np.ndarray:
        probabilities = self.counts / max(self.counts.sum(), 1)
        return (SMOOTHING / (SMOOTHING + probabilities)).astype(np.float32)

    def embed(self, sentences: Sentences) -> np.ndarray:
        """[sentences, size]. A sentence without any known word is zero."""
        table = sentences.counts(len(self.vectors))
        table.data *= self.weights[table.indices]
        means = table @ self.vectors
        means /= np.maximum(sentences.lengths, 1)[:, None]
        rest = means - np.outer(means @ self.direction, self.direction)
        # A sentence along the direction leaves rounding noise, which a cosine would magnify.
        rest[np.linalg.norm(rest, axis=1) < 1e-5 * np.linalg.norm(means, axis=1)] = 0
        return rest


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Each row at length one, so that dot products are cosines. Zero rows stay zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)
