"""Metrics and subsets of pairs that need a knowledge graph."""

from typing import NamedTuple

import numpy as np

from trainer.data.lexicon import Lexicon
from trainer.data.sentences import MARKS, UNKNOWN, Sentences
from trainer.evaluation.word_metrics import Texts, share
from trainer.features.graph import Graph


class EntityCounts(NamedTuple):
    """[pairs] each: how many distinct neighbours of the post's words occur."""

    in_reply: np.ndarray
    in_reference: np.ndarray
    in_both: np.ndarray


def entity_counts(
    graph: Graph, lexicon: Lexicon, posts: Texts, references: Texts, replies: Texts
) -> EntityCounts:
    # Not through the lexicon: a reply can copy an entity that the corpus never has.
    index = {word: i for i, word in enumerate([*lexicon.words[: lexicon.size], *graph.entities])}

    def encode(texts: Texts) -> Sentences:
        return Sentences.from_lists([index.get(word, UNKNOWN) for word in text] for text in texts)

    retrieved = graph.retrieved(encode(posts))
    given, wanted = (retrieved * encode(side).counts(graph.size) for side in (replies, references))
    return EntityCounts(*((found > 0).sum(axis=1) for found in (given, wanted, given * wanted)))


def entity_metrics(
    graph: Graph, lexicon: Lexicon, posts: Texts, references: Texts, replies: Texts
) -> dict[str, float]:
    """The score is a mean over replies; precision and recall pool all pairs' entities."""
    counts = entity_counts(graph, lexicon, posts, references, replies)
    return {
        "entity_score": share(counts.in_reply.sum(), len(replies)),
        "entity_precision": share(counts.in_both.sum(), counts.in_reply.sum()),
        "entity_recall": share(counts.in_both.sum(), counts.in_reference.sum()),
    }


def subsets(
    graph: Graph, lexicon: Lexicon, posts: Texts, references: Texts
) -> dict[str, np.ndarray]:
    """[pairs] bool: the linked pairs, and the frequency bands."""
    linked = entity_counts(graph, lexicon, posts, references, references).in_reference > 0
    return {"linked": linked, **frequency_bands(lexicon, posts)}


def frequency_bands(lexicon: Lexicon, posts: Texts) -> dict[str, np.ndarray]:
    """[pairs] bool for each of four bands, by the post's rarest word."""
    ranks = [[lexicon.index.get(word, lexicon.size) for word in post] for post in posts]
    rarest = np.array([max(post, default=0) for post in ranks]) - len(MARKS)
    bands = np.digitize(rarest, np.array([0.25, 0.75, 1]) * (lexicon.size - len(MARKS)))
    names = ["high", "medium", "low", "out_of_vocabulary"]
    return {name: bands == band for band, name in enumerate(names)}
