"""Scores replies against references, with no model and no knowledge base."""

import numpy as np

from trainer.data.lexicon import Lexicon
from trainer.data.sentences import Pairs
from trainer.evaluation import word_metrics
from trainer.evaluation.word_metrics import Texts, share
from trainer.features.sif import Sif, unit_rows

COMMON_WORDS = 2_000


class Scorer:
    """Takes sentences as token lists. Whatever it fits comes from the training pairs alone."""

    def __init__(self, lexicon: Lexicon, vectors: np.ndarray, train: Pairs) -> None:
        self._lexicon = lexicon
        self._vectors = vectors
        self._known = np.asarray(vectors.any(axis=1))
        self._sif = Sif.fit(train.replies, vectors, lexicon.counts)
        commonest = np.argsort(-lexicon.counts, kind="stable")[:COMMON_WORDS]
        self.common = {lexicon.words[word] for word in commonest if lexicon.counts[word]}

    def score(self, posts: Texts, references: Texts, replies: Texts) -> dict[str, float]:
        """Every metric. All are finite, for empty replies and unknown words too."""
        similarities = self._similarities(references, replies)
        return {
            **{name: share(values.sum(), len(values)) for name, values in similarities.items()},
            **self.diversity(references, replies),
            "novelty": word_metrics.novelty(replies, self.common),
            "bleu": word_metrics.bleu(references, replies),
            "echo": word_metrics.echo(posts, replies),
        }

    def diversity(self, references: Texts, replies: Texts) -> dict[str, float]:
        """The metrics that are cheap enough to follow during training."""
        return {
            "lift": share(self._lifts(references, replies).sum(), len(replies)),
            "dist_1": word_metrics.distinct(replies, 1),
            "dist_2": word_metrics.distinct(replies, 2),
            "length": share(sum(map(len, replies)), len(replies)),
            "top_reply_share": word_metrics.top_reply_share(replies),
        }

    def per_pair(self, references: Texts, replies: Texts) -> dict[str, np.ndarray]:
        """[pairs] for each metric that is a mean over pairs, for resampling."""
        return {
            **self._similarities(references, replies),
            "lift": self._lifts(references, replies),
            "length": np.array([len(reply) for reply in replies], np.float64),
        }

    def directions(self, texts: Texts) -> np.ndarray:
        """[texts, size]: SIF vectors of unit length, or zero."""
        return unit_rows(self._sif.embed(self._lexicon.encode(texts)).astype(np.float64))

    def _lifts(self, references: Texts, replies: Texts) -> np.ndarray:
        """A reply's SIF cosine to its own reference, less its mean cosine to all references."""
        wanted, given = self.directions(references), self.directions(replies)
        return np.sum(given * (wanted - wanted.sum(axis=0) / max(len(wanted), 1)), axis=1)

    def _similarities(self, references: Texts, replies: Texts) -> dict[str, np.ndarray]:
        """Words without a vector are left out; a pair with a side that has none scores 0."""
        measures = {"average": _average, "greedy": _greedy, "extrema": _extrema}
        values = {name: np.zeros(len(replies)) for name in measures}
        sides = self._lexicon.encode(references), self._lexicon.encode(replies)
        for row in range(len(replies)):
            reference, reply = (self._vectors[side[row][self._known[side[row]]]] for side in sides)
            if len(reference) and len(reply):
                for name, measure in measures.items():
                    values[name][row] = measure(reference, reply)
        return values


def _cosine(first: np.ndarray, second: np.ndarray) -> float:
    return share(first @ second, np.sqrt((first @ first) * (second @ second)))


def _average(reference: np.ndarray, reply: np.ndarray) -> float:
    return _cosine(reference.sum(axis=0), reply.sum(axis=0))


def _greedy(reference: np.ndarray, reply: np.ndarray) -> float:
    cosines = unit_rows(reference) @ unit_rows(reply).T
    return (cosines.max(axis=0).mean() + cosines.max(axis=1).mean()) / 2


def _extrema(reference: np.ndarray, reply: np.ndarray) -> float:
    columns = np.arange(reference.shape[1])
    return _cosine(*(words[np.abs(words).argmax(axis=0), columns] for words in (reference, reply)))
