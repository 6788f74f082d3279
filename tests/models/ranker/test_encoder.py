import numpy as np
import pytest
import tensorflow as tf
from scipy.special import logsumexp

from tests.generators import config_of, data_of, shake
from trainer.data.dialogues import HeldOut
from trainer.features.sif import unit_rows
from trainer.models.ranker.encoder import SCALE
from trainer.models.ranker.examples import batch_of, encoded, held_out_stretches
from trainer.models.ranker.family import Ranker
from trainer.models.ranker.fine_tuning import ranking_losses
from trainer.models.ranker.index import fixed_index


@pytest.fixture(scope="module")
def model(animals):
    config = config_of("ranker", "data.history_turns=5")
    model = Ranker(config, data_of(config, animals))
    for layer in (model.encoder.history, model.encoder.out):
        shake(layer, 0.02)
    return model


def batch(model, *pairs):
    posts, replies = zip(*pairs, strict=True)
    return batch_of(held_out_stretches(HeldOut(None, posts, replies, None), model.tokens))


def test_training_and_serving_give_a_conversation_the_same_vector(model):
    turns = ["dog", "cat", "horse", "bee", "bird", "fish", "mouse"]
    posts = ["\x1e".join(part) for part in (turns, turns[1:], turns[2:], turns[-2:], turns[-1:])]
    trained = encoded(model.encoder, batch(model, *((post, "hay") for post in posts)))
    served = model.live_module().ranked(tf.constant(posts)).vectors.numpy()
    np.testing.assert_allclose(trained.conversations, served, atol=1e-5)
    moved = np.abs(np.diff(served, axis=0)).max(1) > 1e-3
    assert moved.tolist() == [False, True, True, True]  # The seventh turn is out of reach.


def test_equal_replies_are_no_negatives_and_their_posts_attract(model):
    given = batch(model, ("dog", "Bone."), ("a cat", "milk"), ("the bee", "bone"), ("owl", "hay"))
    _, posts, replies = (part.numpy() for part in encoded(model.encoder, given))
    logits = SCALE * posts @ replies.T
    bone = np.logaddexp(logits[:, 0], logits[:, 2]) - np.log(2)
    distinct = np.stack([bone, logits[:, 1], logits[:, 3]], 1)
    likeness = SCALE * posts @ posts.T - 1e9 * np.eye(4)
    losses = ranking_losses(model.encoder, given)
    wanted = logsumexp(distinct, 1) - distinct[range(4), [0, 1, 0, 2]]
    assert float(losses["loss"].total) == pytest.approx(wanted.sum(), rel=1e-4)
    wanted = logsumexp(likeness[[0, 2]], 1) - likeness[[0, 2], [2, 0]]
    assert float(losses["same_reply"].total) == pytest.approx(wanted.sum(), rel=1e-4)


def test_a_large_index_has_the_exact_cosines_of_the_nearest_replies():
    table = unit_rows(np.random.default_rng(0).normal(size=(9000, 128)) / np.arange(1, 129) ** 0.5)
    table = table.astype(np.float32)
    exact, found = table[:20] @ table.T, fixed_index(table).cosines(tf.constant(table[:20])).numpy()
    np.testing.assert_allclose(np.sort(found)[:, -3:], np.sort(exact)[:, -3:], atol=1e-5)
    assert (found.argmax(1) == np.arange(20)).all() and not np.allclose(found, exact, atol=1e-3)
