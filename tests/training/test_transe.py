from dataclasses import asdict

import keras
import numpy as np

from trainer.model.transe import TransE
from trainer.training.transe import filtered_ranks, fit_transe

# Things 3..202 are of 40 kinds. Three relations each lead from a kind to an answer of its own.
TRIPLES = np.array([(3 + i, r, 203 + 40 * r + i % 40) for i in range(200) for r in range(3)])


def test_it_predicts_held_out_links_and_repeats_exactly():
    fitted = fit_transe(TRIPLES, 330, 3, size=32, epochs=1, seed=0)
    assert fitted.hits_at_10 > 0.8 and fitted.mean_reciprocal_rank > 0.5
    again = fit_transe(TRIPLES, 330, 3, size=32, epochs=1, seed=0)
    np.testing.assert_equal(asdict(fitted), asdict(again))
    lengths = np.linalg.norm(fitted.entities, axis=1)
    np.testing.assert_allclose(lengths, np.isin(range(330), TRIPLES[:, ::2]), atol=1e-5)


def test_random_triples_cannot_be_predicted():
    triples = np.random.default_rng(0).integers([300, 3, 300], size=(600, 3))
    assert fit_transe(triples, 300, 3, size=32, epochs=1, seed=0).hits_at_10 < 0.2


def test_one_triple_gives_the_same_float32_vectors_under_any_policy():
    triples, policy = np.array([[4, 0, 3]], np.int32), keras.config.dtype_policy()
    plain = fit_transe(triples, 5, 1, size=4, epochs=1, seed=0)
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        mixed = fit_transe(triples, 5, 1, size=4, epochs=1, seed=0)
    finally:
        keras.config.set_dtype_policy(policy)
    np.testing.assert_equal(asdict(plain), asdict(mixed))
    assert mixed.relations.dtype == np.float32 and triples.tolist() == [[4, 0, 3]]


def test_other_true_answers_do_not_lower_a_rank():
    model = TransE(entities=4, relations=1, size=2, seed=0)
    model.entities.assign([[np.cos(angle), np.sin(angle)] for angle in (0, 0.1, 0.3, 0.7)])
    true = np.array([[0, 0, 3], [0, 0, 1]])
    assert filtered_ranks(model, true[:1], true).tolist() == [[4, 3]]
