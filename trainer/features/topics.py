"""Topics of replies: k-means on their SIF vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from trainer.data.lexicon import Lexicon
from trainer.data.sampling import chunks, sample_rows
from trainer.data.sentences import Sentences
from trainer.features import clustering
from trainer.features.content_words import is_word
from trainer.features.sif import Sif, unit_rows

FITTED_REPLIES = 40_000
SHOWN_REPLIES = 3_000
KEY_WORDS = 6
TYPICAL_REPLIES = 3


@dataclass(frozen=True)
class Topics:
    """Topics are numbered from large to small. There may be fewer than were asked for."""

    centres: np.ndarray  # [topics, size]
    direction: np.ndarray  # [size]: what SIF removes.
    cosine: bool
    sizes: np.ndarray  # [topics], in training replies.
    key_words: list[str]  # [topics], each a comma-separated list of vocabulary words.
    typical_replies: list[str]  # [topics], each a few training replies, one a line.
    tried_counts: np.ndarray  # [tried]
    tried_silhouettes: np.ndarray  # [tried]: the mean silhouette at each count.
    shown_topics: np.ndarray  # [shown]: these three describe one sample of replies.
    shown_silhouettes: np.ndarray  # [shown]
    shown_positions: np.ndarray  # [shown, 2]


def discover_topics(
    replies: Sentences,
    lexicon: Lexicon,
    vectors: np.ndarray,
    *,
    count: int,
    candidates: Sequence[int],
    cosine: bool,
    seed: int,
) -> Topics:
    """Finds `count` topics or, if that is 0, the best of `candidates` by silhouette."""
    sif = Sif.fit(replies, vectors, lexicon.counts)
    sample = replies.take(sample_rows(len(replies), FITTED_REPLIES, seed))
    points = _points(sif, sample, cosine)
    if len(known := np.flatnonzero(points.any(axis=1))):
        sample, points = sample.take(known), points[known]
    shown = sample_rows(len(points), SHOWN_REPLIES, seed)

    distinct = len(np.unique(points.round(4), axis=0))
    counts = np.unique(np.minimum([count] if count else candidates, distinct))
    fits = [clustering.k_means(points, int(k), cosine, seed) for k in counts]
    silhouettes = np.stack(
        [
            clustering.silhouettes(points[shown], clustering.nearest(points[shown], fit), cosine)
            for fit in fits
        ]
    )
    best = silhouettes.mean(axis=1).argmax()
    centres = _largest_first(fits[best], sif, replies, cosine)
    labels = clustering.nearest(points, centres)
    return Topics(
        centres=centres,
        direction=sif.direction,
        cosine=cosine,
        sizes=np.bincount(_assign(centres, sif, replies, cosine).clip(min=0)),
        key_words=_key_words(sample, labels, len(centres), lexicon, sif),
        typical_replies=_typical_replies(sample, points, labels, centres, lexicon),
        tried_counts=counts,
        tried_silhouettes=silhouettes.mean(axis=1),
        shown_topics=labels[shown],
        shown_silhouettes=silhouettes[best],
        shown_positions=clustering.flatten(points[shown], centres),
    )


def assign_topics(
    topics: Topics, replies: Sentences, lexicon: Lexicon, vectors: np.ndarray
) -> np.ndarray:
    """[replies] int32. A reply without any known word gets topic 0, the largest."""
    sif = Sif(vectors, lexicon.counts, topics.direction)
    return _assign(topics.centres, sif, replies, topics.cosine).clip(min=0)


def _points(sif: Sif, replies: Sentences, cosine: bool) -> np.ndarray:
    return unit_rows(sif.embed(replies)) if cosine else sif.embed(replies)


def _assign(centres: np.ndarray, sif: Sif, replies: Sentences, cosine: bool) -> np.ndarray:
    """[replies]: the nearest centre, or -1 for a reply without a vector."""
    labels = np.zeros(len(replies), np.int32)
    for rows in chunks(len(replies)):
        points = _points(sif, replies.take(rows), cosine)
        labels[rows] = np.where(points.any(axis=1), clustering.nearest(points, centres), -1)
    return labels


def _largest_first(centres: np.ndarray, sif: Sif, replies: Sentences, cosine: bool) -> np.ndarray:
    """The centres by their number of replies, without those that have none."""
    labels = _assign(centres, sif, replies, cosine)
    sizes = np.bincount(labels[labels >= 0], minlength=1)
    return centres[np.argsort(-sizes, kind="stable")[: max(np.count_nonzero(sizes), 1)]]


def _key_words(
    replies: Sentences, labels: np.ndarray, count: int, lexicon: Lexicon, sif: Sif
) -> list[str]:
    """Words by p(w|topic) log(p(w|topic) / p(w)), with SIF's discount on common words."""
    present = replies.counts(len(lexicon.words)).sign()[:, : lexicon.size]
    rows = np.arange(len(labels))
    members = sparse.csr_array((np.ones(len(rows)), (labels, rows)), (count, len(rows)))
    shares = (members @ present).toarray() / members.sum(axis=1).clip(min=1)[:, None]
    # The margin lets a lone topic, whose shares are the corpus's, have key words too.
    scores = special.rel_entr(shares, 0.99 * present.mean(axis=0)) * sif.weights[: lexicon.size]
    scores *= [is_word(word) for word in lexicon.words[: lexicon.size]]
    best = np.argsort(-scores, axis=1, kind="stable")[:, :KEY_WORDS]
    return [
        ", ".join(lexicon.words[word] for word in words if scores[topic, word] > 0)
        for topic, words in enumerate(best)
    ]


def _typical_replies(
    replies: Sentences,
    points: np.ndarray,
    labels: np.ndarray,
    centres: np.ndarray,
    lexicon: Lexicon,
) -> list[str]:
    """Each topic's distinct replies that lie closest to its centre."""
    closest = np.argsort(np.linalg.norm(points - centres[labels], axis=1), kind="stable")
    typical = []
    for topic in range(len(centres)):
        texts = lexicon.decode(replies.take(closest[labels[closest] == topic][:500]))
        typical.append("\n".join(list(dict.fromkeys(map(" ".join, texts)))[:TYPICAL_REPLIES]))
    return typical
