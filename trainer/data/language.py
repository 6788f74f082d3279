"""Whether a corpus is in English, which most small pretrained models know best."""

from collections.abc import Mapping

# None of these is a common word of another European language.
_FUNCTION_WORDS = "the you and that it of for what with have this my how can your are not be"
_LEAST_SHARE = 0.06  # English chats have about 0.2.


def is_english(counts: Mapping[str, int]) -> bool:
    """`counts` says how often each lower-cased word occurs."""
    words = sum(count for word, count in counts.items() if word[:1].isalpha())
    return sum(counts.get(word, 0) for word in _FUNCTION_WORDS.split()) >= _LEAST_SHARE * words
