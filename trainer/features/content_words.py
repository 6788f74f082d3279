"""Which tokens carry meaning of their own."""

import numpy as np
from scipy import sparse

from trainer.data.details import PLACEHOLDERS
from trainer.data.lexicon import Lexicon
from trainer.data.sampling import sample_rows
from trainer.data.sentences import END, MARKS, Pairs

FUNCTION_SHARE = 1e-3
FUNCTION_CONTEXTS = 20
MOST_PAIRS = 100_000

# For corpora too small or too regular to show it. Published lists also hold "fire" and "four".
_ENGLISH_FUNCTION_WORDS = """
    a an the this that these those some any each every all both either neither no not other another
    i me my mine myself you your yours yourself he him his himself she her hers herself it its
    itself we us our ours ourselves they them their theirs themselves someone somebody something
    anyone anybody anything everyone everybody everything who whom whose what which when where why
    how am is are was were be been being do does did have has had will would shall should can
    cannot could may might must and or but if so because as than then though although while of to
    in on at by for from with without about into onto over under up down out off through there
    here too very just also only yes oh ok okay
"""
_LISTED = frozenset(_ENGLISH_FUNCTION_WORDS.split())


def is_word(token: str) -> bool:
    """False for marks, placeholders, punctuation and symbols."""
    return token not in MARKS + PLACEHOLDERS and any(map(str.isalnum, token))


def may_be_content(token: str) -> bool:
    """All that can be said of a token that the corpus lacks."""
    return is_word(token) and token.partition("'")[0] not in _LISTED and not token.endswith("n't")


def content_words(lexicon: Lexicon, train: Pairs) -> np.ndarray:
    """[lexicon words] bool.

    In any language, a function word is frequent and has many different words on both its sides.
    Frequency alone would also rule out the answers of a small or templated corpus.
    """
    frequent = lexicon.counts > FUNCTION_SHARE * lexicon.counts.sum()
    function = frequent & (_contexts(train, len(lexicon.words)) >= FUNCTION_CONTEXTS)
    return ~function & np.array([may_be_content(word) for word in lexicon.words])


def _contexts(train: Pairs, words: int) -> np.ndarray:
    """[words]: the number of distinct words before each word or after it, whichever is less."""
    sample = train.take(sample_rows(len(train.posts), MOST_PAIRS, seed=0))
    text = np.concatenate([np.insert(side.ids, side.offsets, END) for side in sample])
    ones = np.ones(len(text) - 1)
    bigrams = sparse.csr_array((ones, (text[:-1], text[1:])), (words, words)).sign()
    return np.minimum(bigrams.sum(axis=0), bigrams.sum(axis=1))
