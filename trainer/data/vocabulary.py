"""Chooses the words that a model can generate, and how each is spelled."""

import numpy as np

from trainer.config.schema import DataConfig
from trainer.data import text
from trainer.data.lexicon import Lexicon
from trainer.data.sentences import MARKS, UNKNOWN, Pairs, Sentences
from trainer.errors import InputError

_MOST_UNKNOWN_TO_A_PARENT = 0.25
_SPELLING_SAMPLE = 500_000
_ENGLISH_CAPITALS = ("i", "i'm", "i've", "i'll", "i'd")


def build_lexicon(
    forms: list[str], train: Pairs, config: DataConfig, parent: Lexicon | None
) -> tuple[Lexicon, np.ndarray]:
    """The lexicon, and the id in it of each cased form. A parent run's vocabulary is kept."""
    lowered = [word.decode() for word in text.lower(text.as_tensor(forms)).numpy()]
    form_counts = _count(train.posts, len(forms)) + _count(train.replies, len(forms))
    counts = dict.fromkeys(lowered, 0)
    for word, count in zip(lowered, form_counts.tolist(), strict=True):
        counts[word] += count
    private = counts.pop(text.PRIVATE, 0)
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    common = [word for word in ranked if counts[word] >= config.min_count][: config.max_vocabulary]
    if parent is None:
        vocabulary = [*MARKS, *common]
        spellings = _spellings(vocabulary, forms, lowered, train.replies)
    else:
        vocabulary, spellings = parent.words[: parent.size], parent.spellings
        _refuse_uncovered(counts, set(vocabulary), config)
    if len(vocabulary) == len(MARKS):
        raise InputError(
            f"{config.path}: no word occurs data.min_count={config.min_count} times in train. "
            "Add conversations, or lower data.min_count."
        )
    words = list(dict.fromkeys([*vocabulary, *ranked]))
    totals = np.array([counts.get(word, 0) for word in words], np.int64)
    totals[UNKNOWN] = private
    lexicon = Lexicon(words, totals, len(vocabulary), spellings)
    return lexicon, np.array([lexicon.index.get(word, UNKNOWN) for word in lowered], np.int32)


def _refuse_uncovered(counts: dict[str, int], vocabulary: set[str], config: DataConfig) -> None:
    unknown = sum(count for word, count in counts.items() if word not in vocabulary)
    if (rate := unknown / max(sum(counts.values()), 1)) > _MOST_UNKNOWN_TO_A_PARENT:
        raise InputError(
            f"{config.path}: {rate:.0%} of its words are unknown to the --init_from run, whose "
            f"vocabulary would be kept; the limit is {_MOST_UNKNOWN_TO_A_PARENT:.0%}. "
            "Train without --init_from, or start from a run in this corpus's language."
        )


def _count(sentences: Sentences, size: int) -> np.ndarray:
    counts = np.zeros(size, np.int64)
    np.add.at(counts, sentences.ids, 1)  # Unlike bincount, it makes no 64-bit copy of the ids.
    return counts


def _spellings(
    vocabulary: list[str], forms: list[str], lowered: list[str], replies: Sentences
) -> list[str]:
    """Each word's commonest form, giving no credit for the capital that opens a sentence."""
    replies = replies.take(np.arange(0, len(replies), 1 + len(replies) // _SPELLING_SAMPLE))
    opens = np.roll(
        np.array([not form[0].isalnum() and form != "," for form in forms])[replies.ids], 1
    )
    opens[replies.offsets[:-1]] = True
    within = np.bincount(replies.ids[~opens], minlength=len(forms))
    opening = np.bincount(replies.ids[opens], minlength=len(forms))
    plain = np.array([form == word.capitalize() for form, word in zip(forms, lowered, strict=True)])
    votes = within + np.where(plain, 0, opening)
    best = {lowered[at]: forms[at] for at in np.argsort(votes, kind="stable") if votes[at]}
    if {"i'm", "you"} & set(vocabulary):
        best |= {word: word.capitalize() for word in _ENGLISH_CAPITALS}
    return [best.get(word, word) for word in vocabulary]
