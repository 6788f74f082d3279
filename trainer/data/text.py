"""The one tokeniser, made of graph ops so that training and serving cannot disagree.

A token is a word, a number, a punctuation mark or a symbol; in scripts that are written without
spaces it is one character.
"""

from collections.abc import Sequence

import tensorflow as tf

from trainer.data.nfkc import nfkc

# Stands for a removed e-mail address, phone number or card number. It is in no vocabulary.
PRIVATE = "█"
TURN_SEPARATOR = "\x1e"  # Between the turns of a post that holds a conversation.

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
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
_MOST_BYTES_A_TOKEN = 128  # On average, with the spaces around it.


def normalise(texts: tf.Tensor) -> tf.Tensor:
    """Valid NFKC text with one kind of apostrophe and no private details."""
    texts = tf.strings.unicode_transcode(
        texts, "UTF-8", "UTF-8", replacement_char=ord(" "), replace_control_characters=True
    )
    texts = tf.strings.regex_replace(nfkc(texts), "[’‘ʼ`]", "'")
    # Not as one pattern: before each number it would read on to the end of the word, for an @.
    texts = tf.strings.regex_replace(texts, _EMAIL, PRIVATE)
    return tf.strings.regex_replace(texts, _NUMBER, PRIVATE)


def ending(texts: tf.Tensor, tokens: int) -> tf.Tensor:
    """As much of each text's end as that many tokens need, so that a huge text costs no more."""
    lengths = tf.strings.length(texts)
    kept = tf.minimum(lengths, _MOST_BYTES_A_TOKEN * tokens)
    return tf.strings.substr(texts, lengths - kept, kept)


def space(normalised: tf.Tensor) -> tf.Tensor:
    """The same texts with one space after each token, cased as written."""
    joined = tf.strings.regex_replace(normalised, _CONTRACTION, r"\1\2\3\4")
    # A hyphen that stands apart is a dash, and must not glue two words together in a reply.
    joined = tf.strings.regex_replace(joined, " - |--+", " – ")
    return tf.strings.regex_replace(joined, rf"[\s\pZ\pC]*({_TOKEN})|[\s\pZ\pC]+", r"\1 ")


def lower(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.lower(texts, encoding="utf-8")


def split(spaced: tf.Tensor) -> tf.SparseTensor:
    """[texts] -> [texts, tokens]. Sparse, because building a ragged tensor takes 200 ops."""
    return tf.SparseTensor(*tf.raw_ops.StringSplitV2(input=spaced, sep=""))


def tokenise(texts: tf.Tensor) -> tf.SparseTensor:
    """[texts] -> [texts, tokens], lower-cased."""
    return split(lower(space(normalise(texts))))


def words(texts: Sequence[str]) -> list[list[str]]:
    """`tokenise` for Python strings."""
    spaced = lower(space(normalise(as_tensor(texts))))
    return [[token.decode() for token in text.split()] for text in spaced.numpy()]


def last_turn(post: str) -> str:
    return post.rpartition(TURN_SEPARATOR)[2]


def as_tensor(texts: Sequence[str]) -> tf.Tensor:
    # JSON can hold half of a surrogate pair, which UTF-8 cannot.
    return tf.constant([text.encode(errors="replace") for text in texts], tf.string)
