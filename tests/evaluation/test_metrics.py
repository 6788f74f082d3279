import numpy as np
import pytest

from tests.data.corpora import FIVE_PAIRS, prepare, split, themed_pairs
from trainer.evaluation import metrics
from trainer.evaluation.metrics import Scorer
from trainer.features.sif import Sif, unit_rows
from trainer.features.vectors import compute_vectors


def scorer_of(pairs):
    lexicon, train = prepare(pairs)
    return Scorer(lexicon, compute_vectors(train, lexicon, 8, seed=0), train)


def test_embedding_metrics_equal_their_definitions():
    lexicon, train = prepare([("a b", "c d")])
    vectors = np.array([[0, 0]] * 3 + [[1, 0], [0, -2], [3, 4], [0, 0]], np.float32)
    scores = Scorer(lexicon, vectors, train).score([[]], split("a b"), split("c d zebra"))
    assert scores["average"] == pytest.approx(-5 / (5 * 5**0.5))
    assert scores["greedy"] == pytest.approx((0.6 + (0.6 - 0.8) / 2) / 2)
    scores = Scorer(lexicon, vectors, train).score([[]], split("a b"), split("a b c"))
    assert scores["extrema"] == pytest.approx(np.dot([1, -2], [3, 4]) / (5 * 5**0.5))


def test_counting_metrics_equal_their_definitions(monkeypatch):
    monkeypatch.setattr(metrics, "COMMON_WORDS", 2)
    posts, replies = split("a", "b x", "c"), split("a b a", "a b a", "x y")
    scores = scorer_of([("a a b", "b x")]).score(posts, replies, replies)
    expected = {"dist_1": 4 / 8, "dist_2": 3 / 5, "length": 8 / 3, "top_reply_share": 2 / 3}
    expected |= {"novelty": 2 / 8, "echo": 3 / 8}
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_bleu_runs_to_100_and_punishes_brevity():
    scorer, reference = scorer_of(FIVE_PAIRS), split("a b c d e f g h")
    assert scorer.score([[]], reference, reference)["bleu"] == pytest.approx(100)
    assert scorer.score([[]], reference, split("a b c d"))["bleu"] == pytest.approx(100 / np.e)
    assert scorer.score([[]], split("yes"), split("no"))["bleu"] == 0


def test_lift_equals_its_definition_and_is_zero_for_a_constant():
    lexicon, train = prepare(themed_pairs(30))
    vectors = compute_vectors(train, lexicon, 8, seed=0)
    scorer, sif = Scorer(lexicon, vectors, train), Sif.fit(train.replies, vectors, lexicon.counts)
    cosines = unit_rows(sif.embed(train.posts)) @ unit_rows(sif.embed(train.replies)).T
    posts, references = map(lexicon.decode, train)
    lift = scorer.diversity(references, posts)["lift"]
    assert lift == pytest.approx(cosines.diagonal().mean() - cosines.mean(), abs=1e-6)
    assert scorer.diversity(references, references[:1] * 30)["lift"] == pytest.approx(0)


def test_values_for_each_pair_average_to_the_scores():
    posts, references = (split(*side) for side in zip(*FIVE_PAIRS, strict=True))
    scorer = scorer_of(FIVE_PAIRS)
    scores, values = scorer.score(posts, references, posts), scorer.per_pair(references, posts)
    assert set(values) == {"average", "greedy", "extrema", "lift", "length"}
    for name, value in values.items():
        assert value.shape == (5,) and value.mean() == pytest.approx(scores[name])


@pytest.mark.parametrize("references", ["", "zebra", "tea"])
@pytest.mark.parametrize("replies", ["", "yak", "tea"])
@pytest.mark.parametrize("count", [0, 2])
def test_scores_are_always_finite(references, replies, count):
    texts = (split(text) * count for text in ("", references, replies))
    scores = scorer_of(FIVE_PAIRS).score(*texts)
    assert all(type(value) is float and np.isfinite(value) for value in scores.values())
