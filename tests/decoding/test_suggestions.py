import numpy as np
import pytest
import tensorflow as tf

from trainer.data.sentences import END, MARKS, Sentences
from trainer.decoding.suggestions import Alternatives, Suggester

COMMON = ["i", "i'm", "am", "from", "you", "are", "where", "and", "?", "to", "yes", "no"]
RARE = ["im", "utah", "ohio", "transfer", "money", "hi", "hello", "yeah", "guess"]
WORDS = [*MARKS, *COMMON, *RARE]


def suggested(reply, *others):
    """Each of `others` is a text, the log-probability of its opening, and that of each token."""
    suggester = Suggester(WORDS, np.array([0] * 3 + [5000] * len(COMMON) + [10] * len(RARE)))
    texts, openings, fluencies = zip(*others, strict=True)
    ids = Sentences.from_lists(
        [WORDS.index(w) for w in t.split()] for t in (reply, *texts)
    ).padded()
    log_probs = np.float32(fluencies * np.count_nonzero(ids[1:], 1))
    found = Alternatives(*map(tf.constant, (ids[None, 1:], log_probs[None], [openings])))
    chosen = [reply.tokens[0] for reply in suggester(tf.constant(ids[:1]), found, 2)]
    return [" ".join(WORDS[at] for at in row if at > END) for row in chosen]


@pytest.mark.parametrize(
    ("reply", "same", "other"),
    [
        ("i'm from utah", "i am from utah", "i'm from ohio"),
        ("i'm from utah", "im from utah", "and you ?"),
        ("hi", "hello", "where are you from ?"),
        ("yes", "yeah i guess", "no"),
    ],
)
def test_a_rewording_is_not_offered(reply, same, other):
    assert suggested(reply, (reply, -1.0, -1), (same, -1.1, -1), (other, -2.0, -1)) == [other, ""]


def test_neither_an_unlikely_opening_nor_a_clumsy_reply_is_offered():
    others = [("transfer money", -4.0, -0.2), ("from to and", -1.2, -3), ("and you ?", -2.0, -1)]
    assert suggested("yes", *others, ("no", -1.0, -1)) == ["no", "and you ?"]
