"""Learns from the training replies how words are written: their case, and the spaces between."""

import numpy as np
import tensorflow as tf

from trainer.data import text
from trainer.data.detokenizer import Detokenizer, context_keys
from trainer.data.lexicon import NO_EXCEPTIONS, Exceptions, Lexicon
from trainer.data.sampling import sample_rows
from trainer.data.sentences import END, MARKS, Sentences
from trainer.data.turns import Turns

_SAMPLE = 100_000
_ROWS_AT_ONCE = 10_000
_ENGLISH_CAPITALS = ("i", "i'm", "i've", "i'll", "i'd")


def learn_spelling(
    vocabulary: list[str],
    turns: Turns,
    ids: np.ndarray,
    replies: np.ndarray,
    least: int,
    parent: Lexicon | None,
) -> tuple[list[str], Exceptions]:
    """Each word's usual form, and the contexts in which `least` replies or more, and most of them,
    depart from what the detokeniser's rules make of it. `ids` number `turns.words`.
    """
    written = turns.sentences.take(replies[sample_rows(len(replies), _SAMPLE, seed=0)])
    piece_ids = ids[turns.word_ids]
    spellings = dict(zip(parent.words, parent.spellings, strict=False)) if parent else {}
    spellings |= _usual_forms(vocabulary, turns.pieces, piece_ids, written)
    usual = [spellings.get(word, word.replace(text.DASH, "-")) for word in vocabulary]
    exceptions = _exceptions(vocabulary, usual, turns.pieces, piece_ids, written, least)
    return usual, exceptions if parent is None else exceptions.over(parent.exceptions)


def _usual_forms(
    vocabulary: list[str], pieces: list[str], piece_ids: np.ndarray, written: Sentences
) -> dict[str, str]:
    """Each word's commonest form, giving no credit for the capital that opens a sentence."""
    forms, form_ids = np.unique(
        np.array([p.lstrip(" ") for p in pieces], object), return_inverse=True
    )
    used = form_ids[written.ids]
    opens = np.roll(np.array([not form[0].isalnum() and form != "," for form in forms])[used], 1)
    opens[written.offsets[:-1]] = True
    titled = np.array([form != form.lower() and form == form.capitalize() for form in forms])
    votes = np.bincount(used[~(opens & titled[used])], minlength=len(forms))
    words = np.zeros(len(forms), np.int64)
    words[form_ids] = piece_ids
    voted = (at for at in np.argsort(votes, kind="stable") if votes[at])
    best = {vocabulary[words[at]]: forms[at] for at in voted if words[at] < len(vocabulary)}
    if {"i'm", "you"} & set(vocabulary):
        best |= {word: "I" + best.get(word, word)[1:] for word in _ENGLISH_CAPITALS}
    return {word: form.replace(text.DASH, "-") for word, form in best.items()}


def _exceptions(
    vocabulary: list[str],
    usual: list[str],
    pieces: list[str],
    piece_ids: np.ndarray,
    written: Sentences,
    least: int,
) -> Exceptions:
    """First by the word before, and then, where that is not enough, by the two words before."""
    ids, size = written.renumbered(piece_ids), len(vocabulary)
    given, *keys = _by_rules(Detokenizer(vocabulary, usual, NO_EXCEPTIONS), ids, size)
    wanted = np.array([piece.replace(text.DASH, "-") for piece in pieces], object)[written.ids]
    known = (ids.ids >= len(MARKS)) & (ids.ids < size)
    joined = ~_spaced(given) & known
    joined[written.offsets[:-1]] = False
    if 2 * _spaced(wanted[joined]).sum() > joined.sum():
        # The corpus comes tokenised, as in "Yes , please .", so its spaces are not its writers'.
        bare = np.array([piece.lstrip(" ") for piece in wanted], object)
        wanted = np.where(_spaced(given), " " + bare, bare)
    found: dict[int, str] = {}
    names, wanted_ids = np.unique(wanted[known], return_inverse=True)
    wrong = (given != wanted)[known]
    for key in (key[known] for key in keys):
        contexts, context_ids, totals = np.unique(key, return_inverse=True, return_counts=True)
        options, option_ids, votes = np.unique(
            context_ids * len(names) + wanted_ids, return_inverse=True, return_counts=True
        )
        mended = np.bincount(option_ids, wrong)
        context, name = np.divmod(options, len(names))
        chosen = (mended >= least) & (2 * votes > totals[context])
        found |= dict(zip(contexts[context[chosen]].tolist(), names[name[chosen]], strict=True))
        wrong = np.where(np.isin(context_ids, context[chosen]), ~chosen[option_ids], wrong)
    return Exceptions(np.array(list(found), np.int64), list(found.values()))


def _by_rules(detokenizer: Detokenizer, ids: Sentences, size: int) -> list[np.ndarray]:
    """For each word of `ids`: the piece that the rules give, and the keys of its two contexts."""
    parts = []
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        padded = ids.take(np.arange(start, min(start + _ROWS_AT_ONCE, len(ids)))).padded()
        pieces = text.as_strings(detokenizer.pieces(tf.constant(padded))[padded > END])
        keys = (key.numpy()[padded > END] for key in context_keys(tf.constant(padded), size))
        parts.append([np.array(pieces, object), *keys])
    return [np.concatenate(part) for part in zip(*parts, strict=True)]


def _spaced(pieces: np.ndarray) -> np.ndarray:
    return np.array([piece.startswith(" ") for piece in pieces], bool)
