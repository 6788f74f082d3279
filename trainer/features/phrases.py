"""From a knowledge base's phrases to triples of single words."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress, count
from typing import NamedTuple

import numpy as np

from trainer.data.details import are_private
from trainer.data.lexicon import Lexicon
from trainer.data.readers import Triple
from trainer.data.text import words
from trainer.features.content_words import may_be_content

LONGEST_PHRASE = 5
CHUNK = 50_000


class WordTriples(NamedTuple):
    """Distinct triples of two different content words."""

    triples: np.ndarray  # [n, 3]: head and tail as graph ids, and the relation between them.
    weights: np.ndarray  # [n]
    sources: np.ndarray  # [n, 2]: head and tail as positions in `phrases`.
    entities: list[str]  # The words of graph ids past the vocabulary.
    relations: list[str]
    phrases: list[str]

    def fact(self, row: int) -> str:
        head, tail = self.sources[row]
        return f"{self.phrases[head]}, {self.relations[self.triples[row, 1]]}, {self.phrases[tail]}"


def word_triples(
    triples: Iterable[Triple], lexicon: Lexicon, content: np.ndarray, reduce_phrases: bool
) -> WordTriples:
    """Drops a triple that holds a private detail, or has an end that no word stands for."""
    phrases, relations, table, weights = _number(triples)
    vocabulary = {word: place for place, word in enumerate(lexicon.words[: lexicon.size])}
    word_ids = defaultdict(count(lexicon.size).__next__, vocabulary)
    phrase_words, reduced = np.zeros(len(phrases), np.int32), np.zeros(len(phrases), np.int32)
    for phrase, tokens in enumerate(_tokenised(phrases)):
        short = len(tokens or ()) <= (LONGEST_PHRASE if reduce_phrases else 1)
        if short and tokens and (word := _rarest(tokens, lexicon, content)):
            phrase_words[phrase], reduced[phrase] = word_ids[word], len(tokens) > 1

    sources = table[:, [0, 2]]
    heads, tails = phrase_words[sources].T
    public = np.array([tokens is not None for tokens in _tokenised(relations)], bool)
    rows = np.flatnonzero((heads > 0) & (tails > 0) & (heads != tails) & public[table[:, 1]])
    # Of triples that reduce to the same words, the one that lost the least is the truest.
    rows = rows[np.lexsort((-weights[rows], reduced[sources[rows]].sum(axis=1)))]
    kept, first = np.unique(np.c_[heads, table[:, 1], tails][rows], axis=0, return_index=True)

    entities = _renumber(kept[:, ::2], list(word_ids), lexicon.size)
    relations = _renumber(kept[:, 1], relations, 0)
    rows = rows[first]
    return WordTriples(kept, weights[rows], sources[rows], entities, relations, phrases)


def _number(triples: Iterable[Triple]) -> tuple[list[str], list[str], np.ndarray, np.ndarray]:
    """The distinct phrases and relations, [n, 3] positions in them, and [n] weights."""
    phrases: dict[str, int] = defaultdict(count().__next__)
    relations: dict[str, int] = defaultdict(count().__next__)
    table, weights = array("i"), array("d")
    for triple in triples:
        table.extend((phrases[triple.head], relations[triple.relation], phrases[triple.tail]))
        weights.append(triple.weight)
    return list(phrases), list(relations), np.array(table).reshape(-1, 3), np.array(weights)


def _tokenised(texts: list[str]) -> Iterator[list[str] | None]:
    """None for a text that holds a private detail."""
    for start in range(0, len(texts), CHUNK):
        chunk = words(texts[start : start + CHUNK])
        distinct = list({word for tokens in chunk for word in tokens})
        private = set(compress(distinct, are_private(distinct)))
        yield from (tokens if private.isdisjoint(tokens) else None for tokens in chunk)


def _rarest(tokens: list[str], lexicon: Lexicon, content: np.ndarray) -> str | None:
    """The content word that training saw least; of equally rare ones, the last."""
    counts = {}
    for token in reversed(tokens):
        word = lexicon.index.get(token)
        if may_be_content(token) if word is None else content[word]:
            counts[token] = 0 if word is None else lexicon.counts[word]
    return min(counts, key=counts.__getitem__, default=None)


def _renumber(ids: np.ndarray, names: list[str], start: int) -> list[str]:
    """Closes the gaps among the ids from `start` on, in place, and returns their names."""
    movable = ids >= start
    used, positions = np.unique(ids[movable], return_inverse=True)
    ids[movable] = start + positions
    return [names[old] for old in used]
