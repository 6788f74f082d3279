"""The knowledge graph: for each word, the best triples that it takes part in."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from trainer.data.lexicon import Lexicon
from trainer.data.readers import Triple
from trainer.data.sampling import chunks
from trainer.data.sentences import PAD, UNKNOWN, Pairs, Sentences
from trainer.errors import InputError
from trainer.features.content_words import content_words
from trainer.features.mining import associations, places
from trainer.features.phrases import WordTriples, word_triples


@dataclass(frozen=True)
class Graph:
    """Graph ids are the vocabulary's ids, followed by one for each of `entities`.

    The four [ids, per_word] tables are filled from the left, best first. In an empty slot all
    four hold 0, so only `neighbours` tells that it is empty.
    """

    entities: list[str]  # Words outside the vocabulary, which the corpus need not have.
    relations: list[str]
    neighbours: np.ndarray  # Graph ids.
    relation_ids: np.ndarray
    outgoing: np.ndarray  # True where the word is the head, and its neighbour the tail.
    fact_ids: np.ndarray
    facts: list[str]  # "head, Relation, tail", in the source's phrases.
    content: np.ndarray  # [ids] bool. No other word has a graph or is a neighbour.
    triples: np.ndarray  # [n, 3]: head, relation and tail of all kept triples, in a slot or not.

    @property
    def size(self) -> int:
        return len(self.neighbours)

    def retrieved(self, posts: Sentences) -> sparse.csr_array:
        """[posts, ids], 1 for each neighbour of a post's words. Posts are in graph ids."""
        slots = self.neighbours[posts.ids]
        filled = slots != PAD
        offsets = np.concatenate([[0], np.cumsum(filled.sum(axis=1))])[posts.offsets]
        return Sentences(slots[filled], offsets).counts(self.size).sign()


def build_graph(
    triples: Iterable[Triple],
    lexicon: Lexicon,
    train: Pairs,
    *,
    per_word: int,
    reduce_phrases: bool,
) -> Graph:
    content = content_words(lexicon, train)
    kept = word_triples(triples, lexicon, content, reduce_phrases)
    ids = _graph_ids(kept.entities, lexicon)
    if not np.isin(ids[np.unique(train.posts.ids)], kept.triples[:, ::2]).any():
        raise InputError(
            f"The knowledge base matches no word of any training post ({len(kept.triples):,} of "
            "its triples join two content words). Check that --knowledge is in the language of "
            "--data and that its columns are in order, or leave it out to mine triples instead."
        )

    # A triple is an edge of its head's graph and, one triple count further on, of its tail's.
    heads, relations, tails = kept.triples.T
    words, neighbours = np.concatenate([heads, tails]), np.concatenate([tails, heads])
    strengths = _strengths(words, neighbours, ids, train, content)
    edges = _best_edges(words, neighbours, strengths, kept, lexicon.size, per_word)
    rows = edges % len(heads)
    facts, fact_ids = np.unique(rows, return_inverse=True)

    def table(values: np.ndarray, dtype: type = np.int32) -> np.ndarray:
        slots: np.ndarray = np.zeros((lexicon.size + len(kept.entities), per_word), dtype)
        slots[words[edges], places(words[edges])] = values
        return slots

    return Graph(
        entities=kept.entities,
        relations=kept.relations,
        neighbours=table(neighbours[edges]),
        relation_ids=table(relations[rows]),
        outgoing=table(edges < len(heads), bool),
        fact_ids=table(fact_ids),
        facts=[kept.fact(row) for row in facts],
        content=np.concatenate([content[: lexicon.size], np.ones(len(kept.entities), bool)]),
        triples=kept.triples,
    )


def graph_ids(graph: Graph, lexicon: Lexicon) -> np.ndarray:
    """[lexicon words] int32. Words that the graph lacks get distinct ids from its size on."""
    return _graph_ids(graph.entities, lexicon)


def linked(graph: Graph, lexicon: Lexicon, pairs: Pairs) -> np.ndarray:
    """[pairs] bool: the reply has a word that the post retrieves."""
    return _reach(graph, lexicon, pairs)[1]


def coverage(graph: Graph, lexicon: Lexicon, pairs: Pairs) -> dict[str, float]:
    """The number of triples kept, and the shares of posts with a graph and of linked pairs."""
    with_graph, links = _reach(graph, lexicon, pairs).sum(axis=1) / max(len(pairs.posts), 1)
    return {
        "triples": len(graph.triples),
        "posts_with_graph": float(with_graph),
        "linked_pairs": float(links),
    }


def _reach(graph: Graph, lexicon: Lexicon, pairs: Pairs) -> np.ndarray:
    """[2, pairs] bool: the post has a graph; the pair is linked."""
    ids = graph_ids(graph, lexicon)
    ids[ids >= graph.size] = UNKNOWN
    reach = np.zeros((2, len(pairs.posts)), bool)
    for rows in chunks(len(pairs.posts)):
        posts, replies = (Sentences(ids[side.ids], side.offsets) for side in pairs.take(rows))
        retrieved = graph.retrieved(posts)
        reach[:, rows] = retrieved.sum(axis=1), (retrieved * replies.counts(graph.size)).sum(axis=1)
    return reach


def _graph_ids(entities: list[str], lexicon: Lexicon) -> np.ndarray:
    index = {word: place for place, word in enumerate(entities, lexicon.size)}
    rare = [index.setdefault(w, lexicon.size + len(index)) for w in lexicon.words[lexicon.size :]]
    return np.array([*range(lexicon.size), *rare], np.int32)


def _strengths(
    words: np.ndarray, neighbours: np.ndarray, ids: np.ndarray, train: Pairs, content: np.ndarray
) -> np.ndarray:
    """[edges]: how far beyond chance the neighbour answers the word in training."""
    table, strengths = associations(train, content)
    size = max(ids.max(), words.max()) + 1
    by_id = sparse.csr_array((strengths, (ids[table.row], ids[table.col])), (size, size))
    return by_id[words, neighbours]


def _best_edges(
    words: np.ndarray,
    neighbours: np.ndarray,
    strengths: np.ndarray,
    kept: WordTriples,
    vocabulary: int,
    per_word: int,
) -> np.ndarray:
    """The edges that get a slot, by word and then from best to worst."""
    edges = np.lexsort((-np.tile(kept.weights, 2), neighbours >= vocabulary, -strengths))
    # A second triple to the same neighbour gets only a slot that no other neighbour needs.
    repeated = np.ones(len(edges), bool)
    pair_keys = words[edges].astype(np.int64) << 32 | neighbours[edges]
    repeated[np.unique(pair_keys, return_index=True)[1]] = False
    edges = edges[np.lexsort((repeated, words[edges]))]
    return edges[places(words[edges]) < per_word]
