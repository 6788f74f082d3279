"""The tokeniser that runs of format 1 were trained with, and so still read posts with.

It normalises a whole text first, breaks links up, and removes every private detail.
"""

import tensorflow as tf

from trainer.data.nfkc import nfkc
from trainer.data.text import UNSPACED, lower

# Stands for a removed e-mail address, phone number or card number. It is in no vocabulary.
PRIVATE = "█"

_LETTER = rf"[^\PL{UNSPACED}]"
_WORD = rf"(?:{_LETTER}|\pN)(?:{_LETTER}|[\pN\pM\x{{200C}}\x{{200D}}])*"
_EMOJI_TAIL = r"(?:[\pM\x{1F3FB}-\x{1F3FF}]|\x{200D}\pS)*"
_TOKEN = "|".join(
    [
        rf"\d+(?:[.,:]\d+)+(?:{_WORD})?",
        rf"{_WORD}(?:'{_WORD})*",
        r"\.{2,3}|[\x{1F1E6}-\x{1F1FF}]{2}",
        rf"[^\s\pZ\pC]{_EMOJI_TAIL}",
    ]
)
# Tokenised corpora write "I ' m", "it 's" and "do n't".
_CONTRACTION = r"(?i)([a-z])(?: ?(') ?(s|m|d|t|re|ve|ll|clock|am)| (n't))\b"

_NAME = rf"(?:{_LETTER}|[\d_%+'-])+"
_EMAIL = rf"{_NAME}(?:\.{_NAME})*(?:@{_NAME}(?:\.{_NAME})*| ?@ ?{_NAME}(?:(?:\.| \. ){_NAME})+)"
# Seven digits or more, as phone and account numbers are grouped; or a card's groups of four.
_GAP = r"[ \p{Cf}]*(?:[./·−ー]|[()\p{Pd}][ ()\p{Pd}]*)?[ \p{Cf}]*"
_NUMBER = rf"(?:\+ ?)?\(?\p{{Nd}}(?:{_GAP}\p{{Nd}}){{6,}}|\d{{4}}(?:[, ]+\d{{4}}){{3}}"


def _normalise(texts: tf.Tensor) -> tf.Tensor:
    """Valid NFKC text with one kind of apostrophe and no private details."""
    texts = tf.strings.unicode_transcode(
        texts, "UTF-8", "UTF-8", replacement_char=ord(" "), replace_control_characters=True
    )
    texts = tf.strings.regex_replace(nfkc(texts), "[’‘ʼ`]", "'")
    # Not as one pattern: before each number it would read on to the end of the word, for an @.
    texts = tf.strings.regex_replace(texts, _EMAIL, PRIVATE)
    return tf.strings.regex_replace(texts, _NUMBER, PRIVATE)


def _space(normalised: tf.Tensor) -> tf.Tensor:
    """The same texts with one space after each token, cased as written."""
    joined = tf.strings.regex_replace(normalised, _CONTRACTION, r"\1\2\3\4")
    # A hyphen that stands apart is a dash, and must not glue two words together in a reply.
    joined = tf.strings.regex_replace(joined, " - |--+", " – ")
    return tf.strings.regex_replace(joined, rf"[\s\pZ\pC]*({_TOKEN})|[\s\pZ\pC]+", r"\1 ")


def spaced_words(texts: tf.Tensor) -> tf.Tensor:
    """The same texts, lower-cased, with one space after each word."""
    return lower(_space(_normalise(texts)))
