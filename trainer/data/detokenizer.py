"""Ids to text as a person would type it, in the graph."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex
import tensorflow as tf

from trainer.data import text
from trainer.data.lexicon import Exceptions
from trainer.data.sentences import END, MARKS, UNKNOWN

_WIDE = dict(zip(",?!:;", "，？！：；", strict=True))
_UNSPACED = regex.compile(rf"[{text.UNSPACED}\u3000-\u303f]")
_WIDE_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー]")
_ID_BITS = 21


class Encoded(NamedTuple):
    """Texts as a model reads them: each turn's tokens and an end mark, and then padding."""

    ids: tf.Tensor  # [rows, longest]
    pieces: tf.Tensor  # [rows, longest]: as they were written.


class Detokenizer:
    """Rules give each word its capital and its space, unless the corpus had an exception for it in
    that context. A copied word is written as the conversation has it.
    """

    def __init__(
        self,
        words: Sequence[str],
        spellings: Sequence[str],
        exceptions: Exceptions,
        vocabulary_size: int | None = None,
    ) -> None:
        """`words` are the vocabulary, and after it any that only a graph offers."""
        self._size, self._vocabulary_size = len(words), vocabulary_size or len(words)
        words, plain = ([""] * len(MARKS) + list(part[len(MARKS) :]) for part in (words, spellings))
        capital = [word[:1].title() + word[1:] if word == word.lower() else word for word in plain]
        self._forms = text.as_tensor([*plain, *capital, *(_WIDE.get(word, word) for word in plain)])
        self._traits = tf.constant(np.array([_traits(word) for word in words]))
        self.exceptions = None
        if exceptions.pieces:
            pairs = tf.lookup.KeyValueTensorInitializer(exceptions.keys, exceptions.pieces)
            self.exceptions = tf.lookup.StaticHashTable(pairs, "")

    def __call__(self, ids: tf.Tensor, post: Encoded | None = None) -> tf.Tensor:
        """[rows, tokens] -> [rows]"""
        return tf.strings.reduce_join(self.pieces(ids, post), 1)

    def pieces(self, ids: tf.Tensor, post: Encoded | None = None) -> tf.Tensor:
        """[rows, tokens]. Without `post`, a word that only it holds is left out."""
        listed = tf.where(ids < self._size, ids, UNKNOWN)
        traits = tf.gather(self._traits, listed)
        closes, opens, stops, unspaced, wide, quote, mark = tf.unstack(traits, axis=-1)
        if post is not None:
            copies, copied = self._copies(ids, post)
            unspaced |= copies & tf.strings.regex_full_match(copied, rf"[{text.UNSPACED}]\pM*")
        inside_quotes = tf.cumsum(tf.cast(quote, tf.int32), 1) % 2 == 1
        opens |= quote & inside_quotes
        closes |= (quote & ~inside_quotes) | (ids <= END)
        widened = mark & _previous(wide, False)
        joins = closes | unspaced | _previous(opens | unspaced | widened, True)
        starts = _previous(stops | (opens & _previous(stops, True)), True)
        variant = tf.where(widened, 2, tf.cast(starts, tf.int32))
        spaces = tf.where(joins, "", " ")
        pieces = tf.strings.join([spaces, tf.gather(self._forms, listed + variant * self._size)])
        for keys in context_keys(ids, self._vocabulary_size) if self.exceptions else ():
            found = self.exceptions.lookup(keys)  # type: ignore[union-attr]
            pieces = tf.where(found == "", pieces, found)
        return (
            pieces if post is None else tf.where(copies, tf.strings.join([spaces, copied]), pieces)
        )

    def _copies(self, ids: tf.Tensor, post: Encoded) -> tuple[tf.Tensor, tf.Tensor]:
        """[rows, tokens] twice: which words to write as the post does, and how that is.

        They are the words that nothing else can spell, and names: capitalised words that the reply
        repeats two or more in a row, whatever their usual case.
        """
        same = ids[:, :, None] == post.ids[:, None]
        name = same & tf.strings.regex_full_match(post.pieces, r" ?\p{Lu}.*")[:, None]
        padded = tf.pad(name, [(0, 0), (1, 1), (1, 1)])
        name &= padded[:, :-2, :-2] | padded[:, 2:, 2:]
        sources = name | (same & (ids >= self._size)[:, :, None])
        forms = tf.gather(post.pieces, tf.argmax(sources, 2, tf.int32), batch_dims=1)
        plain = tf.strings.regex_replace(tf.strings.strip(forms), text.DASH, "-")
        return tf.reduce_any(sources, 2), plain


def context_keys(ids: tf.Tensor, vocabulary_size: int) -> tuple[tf.Tensor, tf.Tensor]:
    """[rows, tokens] twice: a number for each word with the one before it, and with the two."""
    ids = tf.cast(tf.where(ids < vocabulary_size, ids, UNKNOWN), tf.int64)
    padded = tf.pad(ids, [(0, 0), (2, 0)], constant_values=END)
    pairs = padded[:, 1:-1] * 2**_ID_BITS + ids
    return pairs, padded[:, :-2] * 2 ** (2 * _ID_BITS) + pairs


def _previous(flags: tf.Tensor, first: bool) -> tf.Tensor:
    return tf.pad(flags[:, :-1], [(0, 0), (1, 0)], constant_values=first)


def _traits(word: str) -> list[bool]:
    """Whether it joins the word before, joins the next, ends a sentence, and so on."""
    category = unicodedata.category(word[0]) if len(word) == 1 else ""
    return [
        category in ("Pe", "Pf") or bool(re.fullmatch(r"[-,:;%/'،؛؟।]|\.+|[!?]+", word)),
        category in ("Ps", "Pi") or word in ("$", "£", "¿", "¡", "#", "@", "/", "-"),
        bool(re.fullmatch(r"[.؟।]|[!?]+", word)),
        bool(_UNSPACED.match(word)),
        bool(_WIDE_SCRIPT.match(word)),
        word == '"',
        word in _WIDE,
    ]
