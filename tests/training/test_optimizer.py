import numpy as np
import pytest
import tensorflow as tf

from trainer.training.optimizer import Optimizer, orthogonalised, warm_then_decay

STRATEGY = tf.distribute.OneDeviceStrategy("CPU:0")
SHAPES = {
    "wide.kernel": (32, 48),
    "tall.recurrent_kernel": (64, 32),
    "narrow.kernel": (48, 31),
    "table": (40, 32),
    "bias": (32,),
}
RATES, DECAY, CLIP = [0.1, 0.05, 0.2], 0.2, 2.0


def drawn(seed, scale=1.0):
    random = np.random.default_rng(seed)
    return {name: random.normal(0, scale, shape) for name, shape in SHAPES.items()}


def stepped(gradients, muon):
    """The weights after the (step, gradient) pairs."""
    with STRATEGY.scope():
        weights = {name: tf.Variable(value, dtype=tf.float32) for name, value in drawn(0).items()}
        optimizer = Optimizer(weights, RATES.__getitem__, DECAY, CLIP, muon)
    for step, gradient in gradients:
        optimizer.apply(STRATEGY, [tf.constant(g, tf.float32) for g in gradient.values()], step)
    return {name: weight.numpy() for name, weight in weights.items()}


def newton_schulz(matrix):
    """The iteration acts on each singular value alone."""
    left, values, right = np.linalg.svd(matrix / np.linalg.norm(matrix), full_matrices=False)
    for _ in range(4):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    return left * values @ right


@pytest.mark.parametrize("muon", [False, True])
def test_large_kernels_move_by_muon_and_the_rest_by_adamw_after_one_clipping(muon):
    gradients = [drawn(1, 0.01), drawn(2, 1.0), drawn(3, 0.02)]
    norms = [np.sqrt(sum(np.sum(part**2) for part in each.values())) for each in gradients]
    assert [norm > CLIP for norm in norms] == [False, True, False]
    got = stepped(enumerate(gradients), muon)
    for name, weight in drawn(0).items():
        mean = square = momentum = 0
        for step, rate in enumerate(RATES):
            gradient = gradients[step][name] * min(1, CLIP / norms[step])
            if muon and name in ("wide.kernel", "tall.recurrent_kernel"):
                momentum = 0.9 * momentum + gradient
                change = 0.2 * max(weight.shape) ** 0.5 * newton_schulz(gradient + 0.9 * momentum)
            else:
                mean, square = 0.9 * mean + 0.1 * gradient, 0.98 * square + 0.02 * gradient**2
                correction = np.sqrt(1 - 0.98 ** (step + 1)) / (1 - 0.9 ** (step + 1))
                change = correction * mean / (np.sqrt(square) + 1e-8)
            weight = weight - rate * (change + DECAY * weight * (weight.ndim > 1))
        np.testing.assert_allclose(got[name], weight, atol=2e-5, err_msg=name)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_orthogonalising_brings_singular_values_near_one_and_leaves_zero_alone(dtype):
    matrix = tf.constant(drawn(0, 100)["tall.recurrent_kernel"], tf.float32)
    values = np.linalg.svd(orthogonalised(matrix, dtype), compute_uv=False)
    np.testing.assert_allclose(values, 1, atol=0.35)
    assert not np.any(orthogonalised(0 * matrix, dtype))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_an_update_that_is_not_finite_leaves_no_trace(bad):
    first, broken, last = (0, drawn(1)), (1, drawn(2)), (2, drawn(3))
    broken[1]["wide.kernel"][0, 0] = bad
    np.testing.assert_equal(stepped([first, broken, last], True), stepped([first, last], True))


@pytest.mark.parametrize(
    ("warmup", "wanted"),
    [
        (0.0, [6, 5, 4, 3, 2, 1]),
        (0.5, [1.5, 3, 4.5, 6, 4, 2]),
        (1.0, np.arange(1, 7) * 6 / 7),
    ],
)
def test_the_rate_rises_then_falls_and_no_step_is_wasted_at_zero(warmup, wanted):
    np.testing.assert_allclose(warm_then_decay(6.0, 6, warmup)(tf.range(6)), wanted, rtol=1e-5)
