"""Whether a corpus is in English, which most small pretrained models know best."""

from collections.abc import Iterable
from itertools import islice

from trainer.data import text

# None of these is a common word of another European language.
_FUNCTION_WORDS = "the you and that it of for what with have this my how can your are not be"
_LEAST_SHARE = 0.06
_SAMPLED_TURNS, _SAMPLED_CHARACTERS = 5000, 1000


def is_english(turns: Iterable[str]) -> bool:
    """By the share of English function words in the first turns."""
    sample = text.words([turn[:_SAMPLED_CHARACTERS] for turn in islice(turns, _SAMPLED_TURNS)])
    words = [word for turn in sample for word in turn if word[:1].isalpha()]
    return sum(map(set(_FUNCTION_WORDS.split()).__contains__, words)) >= _LEAST_SHARE * len(words)
