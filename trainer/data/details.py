"""Words that may be someone's private details, and the placeholders that stand for them."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from trainer.data import text

# A word's kind is its place here. Kind 0 is any other word. A figure, such as a price, is not
# private, but a rare one needs a placeholder too: otherwise a model says some other word for it.
PLACEHOLDERS = ("", "[number]", "[link]", "[email]", "[card]", "[phone]", "[number]", "[code]")
_FIGURE, _LINK, _EMAIL, _CARD, _PHONE, _NUMBER, _CODE = range(1, len(PLACEHOLDERS))

_BETWEEN = r"[^\da-z]*"
_YEAR, _HOUR = r"(?:1[5-9]|20)\d\d", r"\d\d?[.:]\d\d"
_TO = r" ?[-‐-―] ?"
_NOT_PRIVATE = "|".join(
    [
        # Amounts. Three groups of three digits are a phone number in much of Europe.
        r"\d{1,3}(?:,\d{3})+(?:\.\d\d?)?|\d{1,3}(?:[. ]\d{3})+,\d\d?|\d+[.,]\d\d?|\d\d?\.\d+",
        r"\d\d?(?:[. ]\d{3}){2}|\d{1,3}(?:[. ]\d{3})*[. ]000|\d{1,4}0000+",
        # Dates, hours and ranges.
        rf"{_YEAR}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]{_YEAR}|{_HOUR}{_TO}{_HOUR}",
        rf"{_YEAR}(?:(?:{_TO}|, ?| ?/ ?| ){_YEAR})+|\d{{1,4}}[05]0{_TO}\d{{1,4}}00",
        # Versions, and numbers with a unit.
        r"v?\d\d?(?:\.\d{1,4}){2}(?:\.\d{1,4})?|\d{1,6}(?:[.,:]\d+)*[a-z]{1,4}",
    ]
)
# The first that matches gives the kind.
_PATTERNS = [
    (_LINK, r"(?:https?://|www\.).*|[^@ ]+\.(?:com|org|net|edu|gov|io|co\.uk)(?:/.*)?"),
    (_EMAIL, ".+@.+"),
    (_FIGURE, _NOT_PRIVATE),
    (_CARD, rf"(?:\d{_BETWEEN}){{14,19}}"),
    (_NUMBER, rf"\d{{7,9}}|\d{{12,}}|(?:\d{_BETWEEN}){{20,}}"),
    (_PHONE, rf"{_BETWEEN}(?:\d{_BETWEEN}){{7,}}"),
    (0, r"\D*"),
    (_FIGURE, r".{0,5}|[^a-z]*"),
]


def kinds(words: tf.Tensor) -> tf.Tensor:
    """[words] int32. Six characters or more that mix letters and digits are a code."""
    for other_script, plain in [(r"[^\P{Nd}\d]", "5"), (r"[^\PLa-zー]", "a")]:
        words = tf.strings.regex_replace(words, other_script, plain)
    found = tf.fill(tf.shape(words), _CODE)
    for kind, pattern in reversed(_PATTERNS):
        found = tf.where(tf.strings.regex_full_match(words, pattern), kind, found)
    return found


def kinds_of(words: Sequence[str]) -> np.ndarray:
    return kinds(text.as_tensor(words)).numpy()


def are_private(words: Sequence[str]) -> np.ndarray:
    """[words] bool: whether each is private unless shown to be public. A link is a plain word."""
    return kinds_of(words) > _LINK


def written_like(piece: str, pseudonym: str) -> str:
    """With the space and the capitals of the piece that it replaces."""
    return " " * piece.startswith(" ") + (pseudonym.upper() if piece.isupper() else pseudonym)


def pseudonym(word: str, number: int) -> str:
    """A made-up detail of the same shape and kind, which follows from `number` and that shape."""
    random = np.random.default_rng(number)

    def other(character: str) -> str:
        # Without 0, 1, 2 and 9 it cannot pass for a year or a round amount.
        choices = "345678" if character.isdigit() else "abcdef"  # A UUID stays one.
        hidden = character.isalnum() and character != "ー"
        return choices[random.integers(len(choices))] if hidden else character

    return "".join(map(other, word))
