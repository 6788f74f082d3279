import numpy as np

from tests.data.corpora import FIVE_PAIRS, prepare, split
from trainer.features.sif import Sif


def fitted(pairs):
    lexicon, train = prepare(pairs)
    vectors = np.random.default_rng(0).normal(1, 1, (len(lexicon.words), 6)).astype(np.float32)
    vectors[:3] = 0
    return lexicon, train, Sif.fit(train.replies, vectors, lexicon.counts)


def test_it_equals_the_equation_with_the_direction_of_the_training_replies():
    lexicon, train, sif = fitted(FIVE_PAIRS)
    weighted = sif.vectors * (1e-3 / (1e-3 + lexicon.counts / lexicon.counts.sum()))[:, None]
    posts, replies = (np.stack([weighted[s[i]].mean(axis=0) for i in range(5)]) for s in train)
    first = np.linalg.svd(replies)[2][0]
    expected = posts - np.outer(posts @ first, first)
    np.testing.assert_allclose(sif.embed(train.posts), expected, atol=1e-6)


def test_nothing_is_left_of_unknown_words_or_of_the_only_reply():
    lexicon, _, sif = fitted([("hello", "good day")])
    assert not sif.embed(lexicon.encode(split("", "zebra", "good day"))).any()
