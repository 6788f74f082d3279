import keras
import numpy as np
import tensorflow as tf

from trainer.training.optimizer import Optimizer

STRATEGY = tf.distribute.OneDeviceStrategy("CPU:0")


def stepped(gradients):
    with STRATEGY.scope():
        weight = tf.Variable([[1.0, -2.0]])
        optimizer = Optimizer({"table": weight}, lambda _: 0.1, weight_decay=0.2, clip_norm=1.0)
    for step, gradient in enumerate(gradients):
        optimizer.apply(STRATEGY, [tf.constant([gradient])], step)
    return weight.numpy()


def test_it_is_adamw_with_clipping():
    gradients, weight = [[0.3, -0.1], [30.0, 40.0], [-0.2, 0.0]], keras.Variable([[1.0, -2.0]])
    stock = keras.optimizers.AdamW(0.1, 0.2, beta_2=0.98, epsilon=1e-8, global_clipnorm=1.0)
    for gradient in gradients:
        stock.apply([tf.constant([gradient])], [weight])
    np.testing.assert_allclose(stepped(gradients), weight.numpy(), rtol=1e-5)


def test_an_update_that_is_not_finite_leaves_no_trace():
    np.testing.assert_equal(
        stepped([[0.3, 0.1], [np.nan, 1.0], [np.inf, 0.0], [0.2, 0.5]]),
        stepped([[0.3, 0.1], [0.2, 0.5]]),
    )
