"""Which tokens carry meaning of their own."""

from trainer.data.sentences import MARKS


def is_word(token: str) -> bool:
    """False for marks, punctuation and symbols, such as the one for a removed private detail."""
    return token not in MARKS and any(map(str.isalnum, token))
