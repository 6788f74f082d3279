import numpy as np
import pytest
from scipy import stats

from tests.tools.sense.studies import labels_by, study_of
from tools.judge.sense.summary import summary
from tools.sense.scores import margin, scores
from tools.sense.study import Labeller
from trainer.errors import InputError

ANNA, BEN, BOT = Labeller("anna", "people"), Labeller("ben", "people"), Labeller("bot", "model")


def test_ssa_is_the_mean_label_scaled_to_100_and_differences_are_paired(tmp_path):
    study = study_of(tmp_path, [[0, 1, 2], [1, 2, 2]] * 3)
    study.record(ANNA, labels_by(study))
    text = summary(study).replace(" ", "")
    assert "|alpha|25.0±28.7|||50%|0%|" in text
    assert "|beta|75.0±28.7|+50.0±0.0|better|100%|50%|" in text
    assert "6 of 6 test conversations, labelled by people (anna)" in summary(study)


def test_the_margin_is_that_of_the_paired_t_test():
    first, second = np.random.default_rng(0).integers(3, size=(2, 40)) * 50
    low, high = stats.ttest_rel(first, second).confidence_interval()
    assert margin(first - second) == pytest.approx((high - low) / 2)
    assert margin(first[:4]) is None


def test_people_are_averaged_and_never_pooled_with_a_model(tmp_path):
    study = study_of(tmp_path, [[0, 1, 2]] * 2)
    study.record(ANNA, labels_by(study, lambda _: 0))
    study.record(ANNA, labels_by(study))
    study.record(BEN, labels_by(study, lambda _: 2))
    study.record(BOT, labels_by(study, lambda _: 0))
    people, model = scores(study)
    assert people.ssa.tolist() == [[50, 50], [75, 75], [100, 100]]
    assert not model.ssa.any()
    assert "model-labelled (bot)" in model.title


def test_a_conversation_counts_for_all_systems_or_for_none(tmp_path):
    study = study_of(tmp_path, [[0, 0, 0], [2, 2, 2]])
    study.record(ANNA, dict(list(labels_by(study).items())[:-1]))
    assert scores(study)[0].ssa.tolist() == [[0], [0], [0]]


def test_a_damaged_label_is_named(tmp_path):
    study = study_of(tmp_path, [[0, 1, 2]])
    study.record(ANNA, labels_by(study, lambda _: 3))
    with pytest.raises(InputError, match=r"labels\.jsonl, line 1"):
        study.labels()
