"""Cuts text into words, with graph ops, so that training and serving cannot disagree.

A *piece* is a token as it was written, with the space before it if it had one, so the pieces of a
text add up to that text. A *word* is a piece without that space, normalised (NFKC) and lower-cased.
A token is a word, number, link, e-mail address, mark or run of symbols; in scripts that are written
without spaces it is one character.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import tensorflow as tf

from trainer.data.nfkc import nfkc

TURN_SEPARATOR = "\x1e"
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
DASH = "\u2012"  # Stands for a hyphen with a space on each side, which joins nothing.
AFTER_PIECE = "\x1f"

_MOST_BYTES_A_TOKEN = 128  # On average, with the spaces around it.

# RE2 falls back to a slow search for a large pattern, so each Unicode class is used sparingly.
_IN_WORD = rf"[^\pZ\pP\pS\pC{UNSPACED}]"
_NAME = r"[\w%+'À-ɏͰ-ԯ-]+"
_DOTTED = rf"{_NAME}(?:[.．]{_NAME})*"
_PATH = r"[!#-;=?-~À-ԯ]*[\w/=#À-ԯ]"
# These are marked in a pass of their own. As alternatives of _TOKEN, they would read on to the end
# of a long run of letters and dots before each token in it.
_WHOLE = "|".join(
    [
        rf"(?i:https?://|www\.){_PATH}",
        rf"{_DOTTED}(?:[@＠]{_DOTTED}| ?[@＠] ?(?:{_NAME}(?:\.| \. ))+[a-z]{{2,}}\b)",
        rf"\b[a-z0-9-]+(?:\.[a-z0-9-]+)*\.(?:com|org|net|edu|gov|io|co\.uk)\b(?:/(?:{_PATH})?)?",
        r"\b[A-Z][A-Z\d]*(?:-[A-Z\d]+)*-[A-Z]*\d[A-Z\d]*(?:-[A-Z\d]+)*\b",
        r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    ]
)
# Between the digits of a phone, card or account number. Direction marks are among them.
_GAP = r"(?:\.| \. |[ \x{200B}-\x{200F}\x{202A}-\x{202E}]?(?:[/·−ー．－()（）‐-―-][ ()‐-―-]*)? ?)"
_SYMBOL_TAIL = r"[\x{FE0F}\x{20E3}\x{200D}\x{1F3FB}-\x{1F3FF}\x{E0020}-\x{E007F}]*"
_TOKEN = "|".join(
    [
        r"\x02[^\x03]*\x03",
        r"\[(?:link|email|card|phone|number|code)\]",
        r"(?:19|20)\d\d-\d\d-\d\d\b",
        r"[\d０-９]{3,4}(?:[,，、] ?[\d０-９]{4}){2,3}",
        rf"[(（]\d{{2,5}}[)）](?:{_GAP}\d){{4,}}",
        rf"(?:[+＋] ?\(?)?\p{{Nd}}(?:{_GAP}\p{{Nd}}){{6,}}\w*",
        r"v?\d+(?:[.,:]\d+)+\w*",
        rf"@?{_IN_WORD}+(?:['’‘_\x{{200C}}\x{{200D}}]{_IN_WORD}+)*",
        r"[:;]-?(?:[()]+|[DPp]\b)|<3\b",
        r"\.{2,}|[!?]{2,}|-{2,}|`{2,}|\*{2,}|={2,}|_{2,}",
        rf"(?:\p{{So}}{_SYMBOL_TAIL})+",
        r"[^ \pC]\pM*",
    ]
)
# Tokenised corpora write "I ' m", "it 's" and "do n't".
_CONTRACTION = r"(?i)([a-z])(?: ?(['’]) ?(s|m|d|t|re|ve|ll|clock|am)| (n['’]t))\b"


def delimited(texts: tf.Tensor) -> tf.Tensor:
    """The same texts with AFTER_PIECE after each piece. Any run of white space is one space."""
    texts = tf.strings.unicode_transcode(
        texts, "UTF-8", "UTF-8", replacement_char=ord(" "), replace_control_characters=True
    )
    for pattern, rewrite in [
        (r"[\pZ\p{Cc}\p{Co}\x{FEFF}]+", " "),
        (r"^[ \p{Cf}]+", ""),
        (_CONTRACTION, r"\1\2\3\4"),
        (" - ", f" {DASH} "),
        (_WHOLE, "\x02\\0\x03"),
        (_TOKEN, rf"\0{AFTER_PIECE}"),
        (rf"[^{AFTER_PIECE}]+$|[\x02\x03]", ""),
    ]:
        texts = tf.strings.regex_replace(texts, pattern, rewrite)
    return texts


def joined(delimited: tf.Tensor, tokenised: bool) -> tf.Tensor:
    """Undoes `delimited`. In a `tokenised` text, "Yes , please ." also loses its odd spaces."""
    if tokenised:
        delimited = tf.strings.regex_replace(delimited, rf" ([.,!?;:]+{AFTER_PIECE})", r"\1")
    whole = tf.strings.regex_replace(delimited, rf"^ |{AFTER_PIECE}", "")
    return tf.strings.regex_replace(whole, DASH, "-")


def split(texts: tf.Tensor, separator: str) -> tuple[tf.Tensor, tf.Tensor]:
    """Every part of every text, and the row that each is from. A ragged tensor takes 200 ops."""
    parts = tf.raw_ops.StringSplitV2(input=texts, sep=separator)
    return parts.values, tf.cast(parts.indices[:, 0], tf.int32)


def pieces(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Every piece of every text, and its row."""
    found, rows = split(delimited(texts), AFTER_PIECE)
    real = found != ""
    return found[real], rows[real]


def to_words(pieces: tf.Tensor) -> tf.Tensor:
    plain = tf.strings.regex_replace(nfkc(pieces), r"^[ \p{Cf}]+|[\x{200E}\x{200F}]", "")
    return lower(tf.strings.regex_replace(plain, "[’‘ʼ]", "'"))


def lower(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.lower(texts, encoding="utf-8")


def ending(texts: tf.Tensor, tokens: int) -> tf.Tensor:
    """As much of each text's end as that many tokens need, so that a huge text costs no more."""
    lengths = tf.strings.length(texts)
    kept = tf.minimum(lengths, _MOST_BYTES_A_TOKEN * tokens)
    return tf.strings.substr(texts, lengths - kept, kept)


def words(texts: Sequence[str]) -> list[list[str]]:
    """The words of Python strings."""
    found, rows = pieces(as_tensor(texts))
    distinct, places = tf.unique(found)
    known = np.array(as_strings(to_words(distinct)), object)[places.numpy()]
    bounds = np.searchsorted(rows.numpy(), np.arange(len(texts) + 1))
    return [known[start:stop].tolist() for start, stop in pairwise(bounds)]


def last_turn(post: str) -> str:
    return post.rpartition(TURN_SEPARATOR)[2]


def as_tensor(texts: Sequence[str]) -> tf.Tensor:
    # JSON can hold half of a surrogate pair, which UTF-8 cannot.
    return tf.constant([text.encode(errors="replace") for text in texts], tf.string)


def as_strings(texts: tf.Tensor) -> list[str]:
    return [text.decode() for text in texts.numpy()]
