import pytest

from tools.judge.study import Item, Question, Study
from tools.judge.summary import summary, tally


def test_the_sign_test_leaves_ties_out():
    counted = tally([[1]] * 8 + [[-1]] * 2 + [[0]] * 5)
    assert counted[:5] == pytest.approx((8, 2, 5, 0.8, 2 * (1 + 10 + 45) / 1024))
    assert counted[5:] == (None, None)


def test_more_judges_of_the_same_pairs_are_no_more_evidence():
    assert tally([[1, 1, 1]] * 4 + [[-1, -1, 0]])[:5] == tally([[1]] * 4 + [[-1]])[:5]


def test_agreement_and_kappa():
    counted = tally([[1, 1], [-1, -1], [1, -1], [1, 1], [0]])
    chance = (5 / 8) ** 2 + (3 / 8) ** 2
    assert counted[5:] == pytest.approx((0.75, (0.75 - chance) / (1 - chance)))
    assert tally([[0, 0]]) == (0, 0, 1, None, None, 1, None)


def test_bands_are_counted_apart_and_the_last_answer_stands(tmp_path):
    items = [Item("p", ["a", "b"], band, same=False) for band in ("high", "high", "low")]
    study = Study.begin(tmp_path, ["ccm", "seq2seq"], items)
    for item, outcome in [(0, "loss"), (0, "win"), (1, "win"), (2, "loss")]:
        study.record(Question("anna", item, "appropriateness"), outcome)
    text = summary(study).replace(" ", "")
    assert "|all|2|1|0|66.7%|" in text
    assert "|high|2|0|0|100.0%|0.5|" in text
    assert "|low|0|1|0|0.0%|" in text
