import numpy as np
import pytest
import tensorflow as tf

from tests.models import config_of, data_of, generator_of
from trainer.data.batches import Batch
from trainer.model.noise import Noise
from trainer.training.adversarial import adversarial_stages
from trainer.training.cluster import Cluster
from trainer.training.contest import Contest
from trainer.training.feature_matching import FeatureMatching
from trainer.training.policy_gradient import PolicyGradient
from trainer.training.setting import Setting


def contest_of(animals, name, changes=""):
    config = config_of(name, "adversarial.max_words=5", changes)
    data = data_of(config, animals)
    batch = Batch(*map(tf.constant, data.examples("train").batch(np.array([0, 20, 40]))))
    return Contest(generator_of(config, data, 0.3), config), batch, data


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("gan_ael", ""),
        ("gan_ael", "adversarial.paper_recipe=true"),
        ("ccm", "planner.topic=true,planner.first_word=true"),
    ],
)
def test_the_feature_loss_alone_reaches_the_decoder_through_the_layer(animals, name, changes):
    contest, batch, _ = contest_of(animals, name, changes)
    method = FeatureMatching(contest)
    with tf.GradientTape() as tape:
        loss = method.generator_losses(batch, Noise(0, 0), 0)["feature_distance"].total
    gradients = tape.gradient(loss, method.moved)
    assert all(0 < tf.norm(gradient) < np.inf for gradient in gradients.values())


def test_each_steps_reward_is_the_verdict_on_that_prefix_alone(animals):
    contest, batch, _ = contest_of(animals, "adver_regs")
    rewards = PolicyGradient(contest).rewards(batch, batch.replies)
    for words in (1, 4):
        features = contest.reply_features(contest.spoken(batch.replies[:, :words]))
        verdict = tf.sigmoid(contest.discriminator(contest.post_features(batch), features))
        np.testing.assert_allclose(rewards[:, words - 1], verdict[:, 0], atol=1e-5)


def test_a_collapsed_or_irrelevant_checkpoint_never_beats_the_start(animals):
    contest, _, data = contest_of(animals, "gan_ael")
    cluster, examples = Cluster(tf.distribute.get_strategy()), data.examples("train")
    merit = adversarial_stages(
        Setting(contest.model, contest.config, examples, examples, cluster, None)
    )[-1].merit
    start = {"dist_2": 0.1, "lift": 0.1, "length": 8.0}
    assert merit(start | {"dist_2": 0.2}, start) > merit(start, start)
    for worse in ({"dist_2": 0.05}, {"dist_2": 0.9, "lift": 0.05}, {"dist_2": 0.9, "length": 3.0}):
        assert merit(start | worse, start) < merit(start, start)
