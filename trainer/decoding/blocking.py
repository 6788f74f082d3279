"""`decode.blocked_words`, matched on a reply's text, so that no choice of tokens can spell one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import regex
import tensorflow as tf

from trainer.data import text

_IN_WORD = regex.compile(rf"[^\W_{text.UNSPACED}]")
_PARTS = regex.compile(rf"{_IN_WORD.pattern}+|\S")
_NOT_IN_WORD = rf"(?:[^\pL\pN\pM]|[{text.UNSPACED}])"


class BlockedWords:
    """A word counts if it stands whole, in any case. Hyphens and asterisks count as spaces."""

    def __init__(self, phrases: Sequence[str]) -> None:
        by_edges = defaultdict(list)  # Unicode classes are large, so phrases share their edges.
        for phrase in text.as_strings(_plain(text.as_tensor(phrases))) if phrases else []:
            if parts := _PARTS.findall(phrase):
                by_edges[_is_word(parts[0]), _is_word(parts[-1])].append(_pattern(parts))
        self._pattern = "|".join(
            (f"(?:.*{_NOT_IN_WORD})?" if before else ".*")
            + f"(?:{'|'.join(patterns)})"
            + (f"(?:{_NOT_IN_WORD}.*)?" if after else ".*")
            for (before, after), patterns in by_edges.items()
        )

    def __bool__(self) -> bool:
        return bool(self._pattern)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """[n] -> [n]: whether each holds one."""
        if not self:
            return tf.fill(tf.shape(texts), False)
        return tf.strings.regex_full_match(_plain(texts), self._pattern)


def _plain(texts: tf.Tensor) -> tf.Tensor:
    texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", replacement_char=ord(" "))
    texts = text.to_words(tf.strings.regex_replace(texts, r"\p{Cc}", " "))
    for pattern, rewrite in [(r"\p{Cf}|\x{307}", ""), (r"[\pZ‐-―*_-]+", " "), ("ß", "ss")]:
        texts = tf.strings.regex_replace(texts, pattern, rewrite)
    return texts


def _is_word(part: str) -> bool:
    return bool(_IN_WORD.match(part))


def _pattern(parts: list[str]) -> str:
    gaps = (" " if _is_word(a) and _is_word(b) else " ?" for a, b in pairwise(parts))
    return "".join(re.escape(part) + gap for part, gap in zip(parts, [*gaps, ""], strict=True))
