"""Text to ids, in the graph."""

from collections.abc import Sequence

import tensorflow as tf

from trainer.data import details, text, text_format_1
from trainer.data.detokenizer import Encoded
from trainer.data.sentences import END, KIND_STEP, MARKS, PAD, UNKNOWN

_END_OF_TURN = "\x04"  # No text holds it, since control characters become spaces.


class Tokenizer:
    """Knows the vocabulary and a graph's entities. Any other word gets an id of its own above them,
    from a hash, so that it can be copied; the id also tells its kind.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.size = len(words)
        keys = text.as_tensor([_END_OF_TURN, *words[len(MARKS) :]])
        pairs = tf.lookup.KeyValueTensorInitializer(keys, [END, *range(len(MARKS), self.size)])
        self.table = tf.lookup.StaticHashTable(pairs, -1)

    def encode(self, texts: tf.Tensor, most: int, history_turns: int | None = None) -> Encoded:
        """Each turn keeps its last `most` tokens. With `history_turns`, a text is a conversation,
        of which that many turns are kept before the last.
        """
        count = tf.size(texts)
        turns, owners = texts, tf.range(count)
        if history_turns is not None:
            turns, owners = last_turns(texts, history_turns + 1, most)
        pieces, words, sources = self._tokens(text.ending(turns, most))
        pieces, words, rows = last_of_groups(
            most + 1, sources, pieces, words, tf.gather(owners, sources)
        )
        ids = self.table.lookup(words)
        ids = tf.where(ids < 0, self._unlisted(words), ids)
        places = padded_rows(tf.range(1, tf.size(rows) + 1), rows, count)
        ids, pieces = tf.concat([[PAD], ids], 0), tf.concat([[""], pieces], 0)
        return Encoded(tf.gather(ids, places), tf.gather(pieces, places))

    def _tokens(self, turns: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The piece, word and turn of each token, end marks included."""
        pieces, sources = text.split(text.delimited(turns) + _END_OF_TURN, text.AFTER_PIECE)
        return pieces, text.to_words(pieces), sources

    def _unlisted(self, words: tf.Tensor) -> tf.Tensor:
        hashes = tf.cast(tf.strings.to_hash_bucket_fast(words, KIND_STEP // 2), tf.int32)
        return self.size + hashes + details.kinds(words) * KIND_STEP


class Format1Tokenizer(Tokenizer):
    def _tokens(self, turns: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        words, sources = text.split(text_format_1.spaced_words(turns) + _END_OF_TURN, "")
        return words, words, sources

    def _unlisted(self, words: tf.Tensor) -> tf.Tensor:
        """A symbol, such as the mark of a removed detail, is never copied and needs no id."""
        hashes = tf.cast(tf.strings.to_hash_bucket_fast(words, 2**30), tf.int32)
        return tf.where(
            tf.strings.regex_full_match(words, r"[\pL\pN].*"), self.size + hashes, UNKNOWN
        )


def padded_rows(
    ids: tf.Tensor, rows: tf.Tensor, count: tf.Tensor, in_front: bool = False
) -> tf.Tensor:
    """Sorted `rows` say whose each id is. The padding goes in front or behind."""
    places = tf.range(tf.size(rows))
    columns = places - tf.searchsorted(rows, rows)
    width = tf.reduce_max(tf.pad(columns, [(0, 1)])) + 1
    if in_front:
        columns = places - tf.searchsorted(rows, rows, "right") + width
    return tf.scatter_nd(tf.stack([rows, columns], 1), ids, [count, width])


def last_turns(conversations: tf.Tensor, count: int, tokens: int) -> list[tf.Tensor]:
    """The last `count` turns of each, of which `tokens` each will be read, and each turn's row."""
    turns, owners = text.split(text.ending(conversations, tokens * count), text.TURN_SEPARATOR)
    return last_of_groups(count, owners, turns, owners)


def last_of_groups(count: int, groups: tf.Tensor, *columns: tf.Tensor) -> list[tf.Tensor]:
    """The entries of `columns` that are among the last `count` of their sorted group."""
    behind = tf.searchsorted(groups, groups, side="right") - tf.range(tf.size(groups))
    kept = tf.squeeze(tf.where(behind <= count), 1)
    return [tf.gather(column, kept) for column in columns]
