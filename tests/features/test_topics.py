from dataclasses import asdict

import numpy as np
import pytest

from tests.data.corpora import FIVE_PAIRS, THEMES, prepare, split, themed_pairs
from trainer.features import clustering
from trainer.features import topics as module
from trainer.features.sif import unit_rows
from trainer.features.topics import assign_topics, discover_topics
from trainer.features.vectors import compute_vectors

pytestmark = pytest.mark.filterwarnings("error")


def discovered(pairs, count=0, cosine=True):
    lexicon, train = prepare(pairs)
    vectors = compute_vectors(train, lexicon, 4, seed=0)
    topics = discover_topics(
        train.replies, lexicon, vectors, count=count, candidates=[2, 3, 8], cosine=cosine, seed=0
    )
    return topics, lambda texts: assign_topics(topics, lexicon.encode(texts), lexicon, vectors)


@pytest.mark.parametrize("cosine", [True, False])
def test_the_silhouette_finds_the_planted_themes_from_a_sample(monkeypatch, cosine):
    monkeypatch.setattr(module, "FITTED_REPLIES", 200)
    pairs = themed_pairs(301)
    topics, assign = discovered(pairs, cosine=cosine)
    labels = assign(split(*(reply for _, reply in pairs)))
    assert labels.dtype == np.int32 and topics.sizes.tolist() == [101, 100, 100]
    for theme, nouns in enumerate(THEMES):
        (topic,) = set(labels[theme::3])
        assert set(topics.key_words[topic].split(", ")) == set(nouns)
        assert set(topics.typical_replies[topic].split()) <= {*nouns, "the", "is", "a", "."}
    assert assign(split("", "zebra")).tolist() == [0, 0]
    np.testing.assert_equal(asdict(topics), asdict(discovered(pairs, cosine=cosine)[0]))


@pytest.mark.parametrize("cosine", [True, False])
@pytest.mark.parametrize("count", [0, 16])
@pytest.mark.parametrize(
    ("pairs", "most"), [(FIVE_PAIRS, 5), (FIVE_PAIRS * 9, 5), ([("hi", "hi")] * 3, 1)]
)
def test_there_are_no_more_topics_than_distinct_replies(pairs, most, count, cosine):
    topics, assign = discovered(pairs, count, cosine)
    assert len(topics.centres) == len(topics.key_words) == len(topics.sizes) <= most
    assert topics.sizes.all()
    labels = assign(split(*(reply for _, reply in pairs)))
    np.testing.assert_array_equal(np.bincount(labels), topics.sizes)


def test_key_words_hold_no_punctuation_and_no_private_detail():
    topics, _ = discovered([("number ?", "call █ !"), ("tea ?", "yes"), ("dog ?", "no")], count=3)
    assert sorted(topics.key_words) == ["call", "no", "yes"]


def test_a_cosine_centre_is_the_mean_direction_of_its_points():
    points = unit_rows(np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32))
    centres = clustering.k_means(points, 4, cosine=True, seed=0)
    labels = (points @ centres.T).argmax(axis=1)
    means = np.stack([points[labels == topic].mean(axis=0) for topic in range(4)])
    np.testing.assert_allclose(centres, unit_rows(means), atol=1e-5)
