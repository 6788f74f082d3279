"""Small invented corpora, prepared without the tokeniser."""

from collections import Counter

import numpy as np

from trainer.data.lexicon import Lexicon
from trainer.data.sentences import MARKS, Pairs

FIVE_PAIRS = [
    ("do you like tea ?", "yes , i like tea ."),
    ("is the dog hungry ?", "yes , it wants a bone ."),
    ("where is the cat ?", "it sleeps ."),
    ("do you play guitar ?", "yes , i like music ."),
    ("hello", "hi"),
]
THEMES = [
    ["tea", "coffee", "milk", "sugar", "cup", "kettle"],
    ["dog", "cat", "bone", "leash", "fur", "paw"],
    ["guitar", "drum", "song", "band", "chord", "stage"],
]


def split(*texts):
    return [text.split() for text in texts]


def prepare(pairs, min_count=1, held_out=()):
    """The lexicon and the ids of (post, reply) strings whose tokens are split by spaces."""
    posts, replies = (split(*side) for side in zip(*pairs, strict=True))
    counts = Counter(word for sentence in posts + replies for word in sentence)
    words = [*MARKS, *(word for word, _ in counts.most_common()), *held_out]
    size = len(MARKS) + sum(count >= min_count for count in counts.values())
    lexicon = Lexicon(words, np.array([counts[word] for word in words]), size, words[:size])
    return lexicon, Pairs(lexicon.encode(posts), lexicon.encode(replies))


def themed_pairs(count=300):
    """Pair i draws its nouns from theme i % 3."""
    random = np.random.default_rng(0)
    nouns = (random.choice(THEMES[row % 3], 5) for row in range(count))
    return [(f"is the {a} a {b} ?", f"the {c} is a {d} {e} .") for a, b, c, d, e in nouns]
