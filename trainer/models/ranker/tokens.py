"""Text to what the encoder reads, in the graph."""

import tensorflow as tf

from trainer.config.schema import DataConfig
from trainer.data import text
from trainer.data.tokenizer import last_turns, padded_rows
from trainer.models.ranker.encoder import SHIFT
from trainer.models.ranker.subwords import Subwords

_SUBWORDS_A_WORD = 2


class Tokens:
    def __init__(self, subwords: Subwords, config: DataConfig, positions: int) -> None:
        self.subwords, self.history_turns = subwords, config.history_turns
        self._most = min(_SUBWORDS_A_WORD * config.max_post_words, positions - 2)

    def turns(self, posts: tf.Tensor) -> list[tf.Tensor]:
        """The turns that are read of some conversations, and the row that each is from."""
        return last_turns(posts, self.history_turns + 1, self._most)

    def table(self, texts: tf.Tensor) -> tf.Tensor:
        """[texts, longest]: each one's tokens between the model's marks, and then padding.

        A long text loses its middle: its subject tends to come first, and its question last.
        """
        ids, rows = self.subwords.encode(text.ending(texts, self._most))
        places = tf.range(tf.size(rows))
        edges = (
            places - tf.searchsorted(rows, rows),
            tf.searchsorted(rows, rows, "right") - places - 1,
        )
        kept = tf.squeeze(tf.where(tf.minimum(*edges) < self._most // 2), 1)
        ids, rows = tf.gather(ids, kept), tf.gather(rows, kept)
        table = tf.pad(padded_rows(ids + SHIFT, rows, tf.size(texts)), [(0, 0), (0, 1)])
        lengths = tf.math.count_nonzero(table, 1, True, tf.int32)
        ends = tf.range(tf.shape(table)[1]) == lengths
        table = tf.where(ends, self.subwords.separator + SHIFT, table)
        return tf.pad(table, [(0, 0), (1, 0)], constant_values=self.subwords.first + SHIFT)


def reply_keys(texts: tf.Tensor) -> tf.Tensor:
    """[texts] int64, above 0: equal for texts that differ only in case, spacing or a last stop."""
    texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", replace_control_characters=True)
    bare = tf.strings.regex_replace(texts, r"[\pZ\pC\x{FFFD}]|[.!。！\pZ\x{FFFD}]+$", "")
    bare = tf.strings.regex_replace(bare, "’", "'")
    return tf.strings.to_hash_bucket_fast(text.lower(bare), 2**62) + 1
