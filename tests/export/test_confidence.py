import numpy as np
import pytest
import tensorflow as tf

from tests.generators import config_of, data_of
from trainer.data import text
from trainer.data.tokenizer import Tokenizer
from trainer.export.confidence import Calibration, generator_signs
from trainer.features.familiarity import Familiarity


@pytest.mark.parametrize("threshold", [0.05, 0.5])
def test_a_threshold_declines_that_share_of_posts_like_the_validation_ones(threshold):
    valid, new = np.random.default_rng(0).normal([0, 50], [1, 9], (2, 4000, 2)).astype("f4")
    confidence = Calibration(valid)(tf.constant(new)).numpy()
    assert np.mean(confidence < threshold) == pytest.approx(threshold, abs=0.02)


def test_one_very_low_sign_is_enough_for_doubt():
    calibration = Calibration(np.random.default_rng(0).normal(size=(1000, 2)))
    sure, *doubtful = calibration(tf.constant([[9.0, 9.0], [-9.0, 9.0], [9.0, -9.0]]))
    assert sure == 1 and max(doubtful) < 0.01


def test_a_reply_that_leaves_a_blank_is_less_sure():
    texts, ids = tf.constant(["Call us.", "Call\n[phone]."]), tf.constant([[5, 6, 1, 0]] * 2)
    signs = generator_signs(tf.fill([2], -4.0), texts, ids, tf.fill([2], -6.0))
    assert signs.numpy().tolist() == [[-4, -2, 1], [-4, -2, 0]]


def test_a_post_is_less_familiar_in_another_order_and_still_less_in_other_words(animals):
    dialogues = data_of(config_of("seq2seq"), animals).dialogues
    tokenizer = Tokenizer(dialogues.lexicon.words[: dialogues.lexicon.size])
    posts = ["Is your dog hungry?", "Hungry dog? Your is", "You charged me twice, refund it"]
    familiarity = Familiarity(dialogues, least=3)
    together = familiarity(tokenizer.encode(text.as_tensor(posts), 64).ids).numpy()
    assert 0 > together[0] > together[1] > together[2]
    alone = familiarity(tokenizer.encode(text.as_tensor(posts[:1]), 64).ids)
    assert float(alone[0]) == pytest.approx(together[0])
