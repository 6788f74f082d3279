import numpy as np
import pytest

from tests.data.corpora import FIVE_PAIRS, THEMES, prepare, themed_pairs
from trainer.features import vectors as module
from trainer.features.vectors import compute_vectors


@pytest.mark.parametrize("most_pairs", [100, 1000])
def test_words_of_one_theme_lie_together(monkeypatch, most_pairs):
    monkeypatch.setattr(module, "MOST_PAIRS", most_pairs)
    lexicon, pairs = prepare(themed_pairs())
    vectors = compute_vectors(pairs, lexicon, 3, seed=0)
    nouns = vectors[[lexicon.index[word] for theme in THEMES for word in theme]]
    same_theme = np.kron(np.eye(3), np.ones((6, 6))).astype(bool)
    assert (nouns @ nouns.T)[same_theme].min() > 0.9 > 0.3 > (nouns @ nouns.T)[~same_theme].max()
    np.testing.assert_array_equal(vectors, compute_vectors(pairs, lexicon, 3, seed=0))


def test_marks_rare_words_and_spare_columns_are_zero():
    lexicon, pairs = prepare(FIVE_PAIRS, min_count=2)
    vectors = compute_vectors(pairs, lexicon, 64, seed=0)
    assert vectors.shape == (len(lexicon.words), 64) and vectors.dtype == np.float32
    assert np.flatnonzero(vectors.any(axis=1)).tolist() == list(range(3, lexicon.size))
    assert not vectors[:, lexicon.size :].any()


@pytest.mark.parametrize("min_count", [1, 9])
def test_a_corpus_with_nothing_to_learn_gives_zeros(min_count):
    lexicon, pairs = prepare([("hi", "hi")], min_count)
    assert not compute_vectors(pairs, lexicon, 4, seed=0).any()
