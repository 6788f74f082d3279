"""Chooses the words that a model can generate. What few conversations hold is never among them."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from trainer.config.schema import DataConfig
from trainer.data import details, text
from trainer.data.lexicon import Lexicon
from trainer.data.sampling import chunks
from trainer.data.sentences import MARKS
from trainer.data.spelling import learn_spelling
from trainer.data.turns import Turns

_PUBLIC_CONVERSATIONS = 3  # Whatever data.min_count is.
_LISTED_DETAILS = 20


class Vocabulary(NamedTuple):
    lexicon: Lexicon
    ids: np.ndarray  # [turns.words]: each one's id in the lexicon.
    pseudonyms: dict[str, str]  # What the lexicon holds in place of each private detail.
    report: dict[str, Any]


def build_vocabulary(
    turns: Turns, posts: np.ndarray, config: DataConfig, parent: Lexicon | None
) -> Vocabulary:
    """`posts` are the training pairs' turns. A parent's words keep their ids."""
    said, given = _conversation_counts(turns, np.unique(turns.conversations[posts]))
    counts = _token_counts(turns, posts, config.max_post_words)
    known = [*MARKS] if parent is None else parent.words[: parent.size]
    listed = {word for line in text.words(config.public_details) for word in line}
    named = np.array([word in listed for word in turns.words], bool)
    inherited = np.array(list(map(set(known).__contains__, turns.words)), bool)
    is_detail = details.are_private(turns.words)
    public = named | inherited | (given >= max(_PUBLIC_CONVERSATIONS, config.min_count))
    private = is_detail & ~public
    pseudonyms = {turns.words[at]: details.pseudonym(turns.words[at], at) for at in _true(private)}
    words = [pseudonyms.get(word, word) for word in turns.words]

    ranked = sorted(range(len(words)), key=lambda at: (-counts[at], words[at]))
    admitted = ((said >= config.min_count) & ~private) | (named & (said > 0))
    common = [words[at] for at in ranked if admitted[at]][: config.max_vocabulary]
    vocabulary = list(dict.fromkeys([*known, *details.PLACEHOLDERS[1:], *common]))
    every = list(dict.fromkeys([*vocabulary, *(words[at] for at in ranked)]))
    index = {word: at for at, word in enumerate(every)}
    ids = np.array([index[word] for word in words], np.int32)
    spelling = learn_spelling(vocabulary, turns, ids, posts + 1, config.min_count, parent)
    totals = np.bincount(ids, counts, len(every)).astype(np.int64)
    masked = Counter(details.PLACEHOLDERS[kind] for kind in details.kinds_of(list(pseudonyms)))
    kept = [words[at] for at in ranked if is_detail[at] and admitted[at]]
    report = {
        "masked": dict(masked),
        "public": len(kept),
        "commonest_public": kept[:_LISTED_DETAILS],
    }
    return Vocabulary(Lexicon(every, totals, len(vocabulary), *spelling), ids, pseudonyms, report)


def _true(flags: np.ndarray) -> list[int]:
    return np.flatnonzero(flags).tolist()


def _token_counts(turns: Turns, posts: np.ndarray, post_words: int) -> np.ndarray:
    """[words], over the posts and the replies of the pairs."""
    counts = np.zeros(len(turns.words), np.int64)
    for rows in chunks(len(posts), 200_000):
        for side in (
            turns.sentences.take(posts[rows], post_words),
            turns.sentences.take(posts[rows] + 1),
        ):
            counts += np.bincount(turns.word_ids[side.ids], minlength=len(counts))
    return counts


def _conversation_counts(turns: Turns, conversations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[words] twice: in how many of these conversations each occurs, and in how many it is first
    said in a reply, so that echoing a customer's detail does not make it the business's own.

    As far as one conversation is a copy of another, it is not counted.
    """
    rows = np.flatnonzero(np.isin(turns.conversations, conversations))
    rows = rows[np.sort(np.unique(turns.history_digests[rows], return_index=True)[1])]
    owners, size = turns.owners(rows), len(turns.words)
    said, given = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for chunk in np.split(np.arange(len(rows)), np.searchsorted(owners, owners[::200_000])):
        sentences = turns.in_words(rows[chunk])
        sources = np.repeat(chunk, sentences.lengths)
        firsts = np.unique(owners[sources] * size + sentences.ids, return_index=True)[1]
        ids, turn = sentences.ids[firsts], rows[sources[firsts]]
        said += np.bincount(ids, minlength=size)
        given += np.bincount(ids[turns.answers[turn] & (turns.depths[turn] > 0)], minlength=size)
    return said, given
