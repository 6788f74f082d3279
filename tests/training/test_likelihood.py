import numpy as np
import tensorflow as tf

from tests.models import config_of, data_of, generator_of
from trainer.data.batches import Batch
from trainer.model.noise import Noise
from trainer.training.cluster import Cluster
from trainer.training.likelihood import likelihood_losses, likelihood_stage
from trainer.training.setting import Setting
from trainer.training.stage import Validation


def test_a_collapsed_posterior_is_reported_and_the_floor_does_not_reward_it(animals):
    config = config_of("conditional")
    data = data_of(config, animals)
    model, examples = generator_of(config, data), data.examples("train")
    cluster = Cluster(tf.distribute.get_strategy())
    stage = likelihood_stage(
        Setting(model, config, examples, examples, cluster, lambda: Validation({}))
    )
    moments = model.planner.recognition.out
    moments.kernel.assign(tf.zeros_like(moments.kernel))
    assert stage.validate().scalars["active_latent_units"] == 0
    moments.bias.assign([0.5, 0.5, 0, 0, 0, 0, 0, 0])
    assert stage.validate().scalars["active_latent_units"] == 2

    batch = Batch(*map(tf.constant, examples.batch(np.arange(4))))
    with tf.GradientTape() as tape:
        on, off = (
            likelihood_losses(model, config, batch, Noise(0, 0), kl_weight=weight)
            for weight in (1.0, 0.0)
        )
        penalty = on["objective"].total - off["objective"].total
    np.testing.assert_allclose(tape.gradient(penalty, moments.bias.value), 0, atol=1e-6)
