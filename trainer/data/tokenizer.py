"""Text to ids and ids to text, in the graph."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex
import tensorflow as tf

from trainer.data import text
from trainer.data.sentences import END, MARKS, PAD, UNKNOWN

_UNKNOWN_BUCKETS = 2**30  # So many that two unknown words of one post all but never share an id.
_WIDE = dict(zip(",?!:;", "，？！：；", strict=True))
_UNSPACED = regex.compile(rf"[{text.UNSPACED}\u3000-\u303f]")
_WIDE_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー]")


class Encoded(NamedTuple):
    ids: tf.Tensor  # [rows, longest + 1]: words, the end mark, padding.
    tokens: tf.SparseTensor
    token_ids: tf.Tensor  # One for each of `tokens.values`.


class Tokenizer(tf.Module):
    """Knows the vocabulary and a graph's entities. Any other word gets an id of its own above."""

    def __init__(self, words: Sequence[str], spellings: Sequence[str]) -> None:
        super().__init__()
        self.size = len(words)
        ids = tf.range(len(MARKS), self.size)
        pairs = tf.lookup.KeyValueTensorInitializer(text.as_tensor(words[len(MARKS) :]), ids)
        self.table = tf.lookup.StaticHashTable(pairs, -1)
        plain = ["" if at < len(MARKS) else word for at, word in enumerate(spellings)]
        capital = [word[:1].title() + word[1:] if word == word.lower() else word for word in plain]
        self.forms = text.as_tensor([*plain, *capital, *(_WIDE.get(word, word) for word in plain)])
        self.traits = tf.constant(np.array([_traits(word) for word in plain]))

    def encode(self, texts: tf.Tensor, most: int) -> Encoded:
        """Each text keeps its last `most` tokens."""
        tokens = text.tokenise(text.ending(texts, most))
        token_ids = self.table.lookup(tokens.values)
        hashed = tf.cast(tf.strings.to_hash_bucket_fast(tokens.values, _UNKNOWN_BUCKETS), tf.int32)
        # An unknown symbol, like a private detail's mark, is never copied and needs no id.
        is_word = tf.strings.regex_full_match(tokens.values, r"[\pL\pN].*")
        unlisted = tf.where(is_word, self.size + hashed, UNKNOWN)
        token_ids = tf.where(token_ids < 0, unlisted, token_ids)
        rows, columns = tf.unstack(tf.cast(tokens.indices, tf.int32), 2, axis=1)
        counts = tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, tf.size(texts))
        lengths = tf.minimum(counts, most)
        columns -= tf.gather(counts - lengths, rows)
        kept = tf.where(columns >= 0)
        marks = tf.one_hot(lengths, tf.reduce_max(tf.pad(lengths, [(0, 1)])) + 1, END, PAD)
        places = tf.gather_nd(tf.stack([rows, columns], 1), kept)
        ids = tf.tensor_scatter_nd_update(marks, places, tf.gather_nd(token_ids, kept))
        return Encoded(ids, tokens, token_ids)

    def decode(self, ids: tf.Tensor, post: Encoded | None = None) -> tf.Tensor:
        """[rows, words] -> [rows], as a person would type it. `post` spells copied words."""
        listed = tf.where(ids < self.size, ids, UNKNOWN)
        traits = tf.gather(self.traits, listed)
        closes, opens, stops, unspaced, wide, quote, mark = tf.unstack(traits, axis=-1)
        inside_quotes = tf.cumsum(tf.cast(quote, tf.int32), 1) % 2 == 1
        opens |= quote & inside_quotes
        closes |= (quote & ~inside_quotes) | (ids <= END)
        widened = mark & _previous(wide, False)
        joins = closes | unspaced | _previous(opens | unspaced | widened, True)
        starts = _previous(stops | (opens & _previous(stops, True)), True)
        variant = tf.where(widened, 2, tf.cast(starts, tf.int32))
        words = tf.gather(self.forms, listed + variant * self.size)
        if post is not None:
            words = tf.where(ids < self.size, words, _from_post(ids, post))
        return tf.strings.reduce_join(tf.strings.join([tf.where(joins, "", " "), words]), 1)


def _previous(flags: tf.Tensor, first: bool) -> tf.Tensor:
    return tf.pad(flags[:, :-1], [(0, 0), (1, 0)], constant_values=first)


def _from_post(ids: tf.Tensor, post: Encoded) -> tf.Tensor:
    known = tf.concat([[PAD], post.token_ids], 0)
    places = tf.unique(tf.concat([known, tf.reshape(ids, [-1])], 0)).idx
    firsts = tf.math.unsorted_segment_min(tf.range(tf.size(places)), places, tf.size(places))
    sources = tf.gather(firsts, places[tf.size(known) :])
    sources = tf.where(sources < tf.size(known), sources, 0)
    return tf.reshape(tf.gather(tf.concat([[""], post.tokens.values], 0), sources), tf.shape(ids))


def _traits(word: str) -> list[bool]:
    """Whether it joins the word before, joins the next, ends a sentence, and so on."""
    category = unicodedata.category(word[0]) if len(word) == 1 else ""
    return [
        category in ("Pe", "Pf") or bool(re.fullmatch(r"[-,.!?:;%/'،؛؟।]|\.+", word)),
        category in ("Ps", "Pi") or word in ("$", "£", "¿", "¡", "#", "@", "/", "-"),
        word in (".", "!", "?", "؟", "।"),
        bool(_UNSPACED.match(word)),
        bool(_WIDE_SCRIPT.match(word)),
        word == '"',
        word in _WIDE,
    ]
