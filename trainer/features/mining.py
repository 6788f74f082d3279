"""Which words answer which in the training pairs, and triples made of that."""

import numpy as np
from scipy import sparse, special

from trainer.data.lexicon import Lexicon
from trainer.data.readers import Triple
from trainer.data.sampling import sample_rows
from trainer.data.sentences import Pairs
from trainer.errors import InputError
from trainer.features.content_words import content_words

RELATION = "AnsweredBy"
MOST_PAIRS = 500_000
LEAST_PAIRS = 3
LEAST_STRENGTH = 5.4  # Half the χ² that chance exceeds once in a thousand times.
LEAST_TRIPLES = 100
TAILS = 12


def associations(train: Pairs, content: np.ndarray) -> tuple[sparse.coo_array, np.ndarray]:
    """Content words that occur together, one in a post and one in its reply, at least by chance.

    Returns [post word, reply word] with the number n of such pairs, and for each of its entries
    the strength n log(n / e) − n + e, where chance would give e pairs.
    """
    sample = train.take(sample_rows(len(train.posts), MOST_PAIRS, seed=0))
    posts, replies = (side.counts(len(content)).sign().multiply(content).tocsr() for side in sample)
    posts.eliminate_zeros()
    replies.eliminate_zeros()
    table = (posts.T @ replies).tocoo()
    expected = posts.sum(axis=0)[table.row] * replies.sum(axis=0)[table.col] / len(sample.posts)
    kept = (table.data >= expected) & (table.row != table.col)
    table = sparse.coo_array((table.data[kept], (table.row[kept], table.col[kept])), table.shape)
    return table, special.kl_div(table.data, expected[kept])


def mine_triples(train: Pairs, lexicon: Lexicon) -> list[Triple]:
    """(post word, AnsweredBy, reply word) for each word's strongest associations."""
    # Triples are exported, so a word too rare for the vocabulary must not enter through them.
    common = np.arange(len(lexicon.words)) < lexicon.size
    table, strengths = associations(train, content_words(lexicon, train) & common)
    if not table.nnz:
        raise InputError(
            "No triples can be mined: no content word of a training post is answered by another. "
            "Give more conversations, or a knowledge base with --knowledge."
        )
    kept = np.flatnonzero((table.data >= LEAST_PAIRS) & (strengths >= LEAST_STRENGTH))
    if len(kept) < LEAST_TRIPLES:  # A small corpus proves nothing, yet its model needs a graph.
        kept = np.argsort(-strengths, kind="stable")[:LEAST_TRIPLES]
    kept = kept[np.lexsort((-strengths[kept], table.row[kept]))]
    kept = kept[places(table.row[kept]) < TAILS]
    return [
        Triple(lexicon.words[head], RELATION, lexicon.words[tail], float(strength))
        for head, tail, strength in zip(
            table.row[kept], table.col[kept], strengths[kept], strict=True
        )
    ]


def places(groups: np.ndarray) -> np.ndarray:
    """Each entry's position among its equals, in a sorted array."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)
