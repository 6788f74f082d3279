"""BERT's WordPiece, in graph ops.

tensorflow-text's BertTokenizer needs ICU data that TF Serving lacks. So a table of characters and
two regexes normalise and cut a text, and only the matching of pieces is left to its kernel.
"""

import unicodedata
from collections.abc import Mapping
from functools import cache
from typing import Any

import tensorflow as tf
from tensorflow_text.python.ops.wordpiece_tokenizer import gen_wordpiece_tokenizer as ops

_CODE_POINTS = 0x30000  # No later one decomposes or has a case.
_CONTROL = r"[^\PC\t\n\r]|\x{FFFD}"  # Invalid bytes are decoded as U+FFFD.
_ACCENT = r"\p{Mn}"
_PUNCTUATION = r"\pP[:punct:]"  # With ASCII's symbols, such as $ and +.
_IDEOGRAPHS = (  # The ranges of Hugging Face's tokenizers, which are not quite \p{Han}.
    r"\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF}"
    r"\x{2A700}-\x{2B81F}\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}"
)
_NO_PIECE = " "  # No word holds it, so it is looked up as the unknown token.


class WordPiece:
    """Cuts each word into the longest pieces from the left. If that fails, the word is unknown."""

    def __init__(self, description: Mapping[str, Any], first: int, separator: int) -> None:
        model, options = description["model"], description["normalizer"]
        self.first, self.separator = first, separator
        self.unknown: int = model["vocab"][model["unk_token"]]
        self._prefix = model["continuing_subword_prefix"]
        self._longest_word = model["max_input_chars_per_word"]

        clean, lower, strip = options["clean_text"], options["lowercase"], options["strip_accents"]
        strip = lower if strip is None else strip
        self._dropped = "|".join([_CONTROL] * clean + [_ACCENT] * strip)
        self._alone = f"[{_PUNCTUATION}{_IDEOGRAPHS * options['handle_chinese_chars']}]"

        special = {token["content"] for token in description["added_tokens"]}
        pieces = {piece: at for piece, at in model["vocab"].items() if piece not in special}
        self._longest_piece = max(map(len, pieces))
        self._ids = _table(pieces, tf.int64, self.unknown)
        self._forms = _table(_normal_forms(clean, lower, strip), tf.string, "")
        self.resources: list[Any] = [self._ids, self._forms]

    def encode(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        spaced = tf.strings.regex_replace(self._normalised(texts), self._alone, r" \0 ")
        words = tf.raw_ops.StringSplit(input=spaced, delimiter=" ")
        # The kernel's own limit is in bytes, and the model's is in characters.
        too_long = tf.strings.length(words.values, unit="UTF8_CHAR") > self._longest_word
        pieces, bounds, _, _ = ops.wordpiece_tokenize_with_offsets(
            tf.where(too_long, _NO_PIECE, words.values),
            self._ids.resource_handle,
            suffix_indicator=self._prefix,
            max_bytes_per_word=4 * self._longest_word,
            max_chars_per_token=self._longest_piece,
            use_unknown_token=True,
            unknown_token=_NO_PIECE,
            output_row_partition_type="row_splits",
        )
        rows = tf.gather(words.indices[:, 0], rows_of(pieces, tf.cast(bounds, tf.int32)))
        return tf.cast(self._ids.lookup(pieces), tf.int32), tf.cast(rows, tf.int32)

    def _normalised(self, texts: tf.Tensor) -> tf.Tensor:
        bounds, codes = tf.raw_ops.UnicodeDecode(
            input=texts, input_encoding="UTF-8", Tsplits=tf.int32
        )
        characters = tf.raw_ops.UnicodeEncode(
            input_values=codes, input_splits=tf.range(tf.size(codes) + 1), output_encoding="UTF-8"
        )
        forms = self._forms.lookup(characters)
        texts = tf.strings.unsorted_segment_join(
            tf.where(forms == "", characters, forms), rows_of(codes, bounds), tf.size(texts)
        )
        return tf.strings.regex_replace(texts, self._dropped, "") if self._dropped else texts


def rows_of(values: tf.Tensor, bounds: tf.Tensor) -> tf.Tensor:
    """[values]: the row of each, where row r runs from bounds[r] up to bounds[r + 1]."""
    return tf.searchsorted(bounds, tf.range(tf.size(values)), "right") - 1


@cache
def _normal_forms(clean: bool, lower: bool, strip: bool) -> dict[str, str]:
    """The characters that change. Accents are only taken apart here, and dropped later."""
    forms = {}
    for character in map(chr, range(_CODE_POINTS)):
        form = unicodedata.normalize("NFD", character) if strip else character
        if (form := form.lower() if lower else form) != character:
            forms[character] = form
    spaces = [c for c in map(chr, range(0x3001)) if unicodedata.category(c).startswith("Z")]
    # The last three are dropped as control characters when the text is cleaned.
    return forms | dict.fromkeys([*spaces, *"\t\n\r", *("" if clean else "\v\f\x85")], " ")


def _table(entries: Mapping[str, Any], dtype: tf.DType, default: Any) -> tf.lookup.StaticHashTable:
    pairs = tf.lookup.KeyValueTensorInitializer(
        list(entries), list(entries.values()), tf.string, dtype
    )
    return tf.lookup.StaticHashTable(pairs, default)
