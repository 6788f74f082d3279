import numpy as np

from trainer.features.transe_model import TransE


def test_distances_equal_the_equation():
    model = TransE(entities=5, relations=2, size=3, seed=0)
    model.relations.assign([[1, 2, 3], [0, -1, 0.5]])
    entities, relations = model.get_weights()
    entities /= np.linalg.norm(entities, axis=1, keepdims=True)

    def distance(head, relation, tail):
        return np.sum((entities[head] + relations[relation] - entities[tail]) ** 2)

    triples, candidates = np.array([[0, 1, 2], [3, 0, 1]]), np.array([4, 2, 0])
    true, heads, tails = model(triples, candidates)
    for row, (h, r, t) in enumerate(triples):
        np.testing.assert_allclose(true[row], distance(h, r, t), atol=1e-5)
        np.testing.assert_allclose(heads[row], [distance(c, r, t) for c in candidates], atol=1e-5)
        np.testing.assert_allclose(tails[row], [distance(h, r, c) for c in candidates], atol=1e-5)
