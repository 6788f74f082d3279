"""Muon for hidden matrices and AdamW for the rest, on TensorFlow's fused kernels.

On the default seq2seq, `keras.optimizers.Muon` takes 1.6 times as long for an update, which would
add 14% to a training step on single posts.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import keras
import tensorflow as tf

from trainer.config.schema import TrainConfig

Schedule = Callable[[tf.Tensor], tf.Tensor | float]

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.98, 1e-8
_NEWTON_SCHULZ, _NEWTON_SCHULZ_STEPS = (3.4445, -4.775, 2.0315), 4  # Jordan et al., 2024.
_LEAST_MUON_SIDE = 32


def warm_then_decay(rate: float, steps: int, warmup: float) -> Schedule:
    """Rises to `rate` over the share `warmup` of the steps, then falls in a line to zero."""

    def at(step: tf.Tensor) -> tf.Tensor:
        done = tf.cast(step, tf.float32)
        rising, falling = (
            (done + 1) / (warmup * steps + 1),
            (steps - done) / (steps * (1 - warmup) + 1e-6),
        )
        return rate * tf.minimum(rising, falling)

    return at


class _Scalars(NamedTuple):
    """The scalars of one update. With a gradient that is not finite, they change nothing."""

    rate: tf.Tensor
    scale: tf.Tensor
    beta_1: tf.Tensor
    beta_2: tf.Tensor
    beta_1_power: tf.Tensor
    beta_2_power: tf.Tensor


class Optimizer:
    """Takes gradients that are already summed over replicas, so that clipping sees the whole.

    The rate comes from the schedule at each step and is not saved. Matrices decay; vectors do not.
    With `muon`, a layer's kernel moves by its orthogonalised momentum instead of by Adam.
    """

    def __init__(
        self,
        weights: dict[str, tf.Variable],
        schedule: Schedule,
        weight_decay: float = 0.0,
        clip_norm: float = 1.0,
        muon: bool = False,
        name: str = "optimizer",
    ) -> None:
        self.name = name
        self.schedule, self.weight_decay, self.clip_norm = schedule, weight_decay, clip_norm
        self.names, self.moved = list(weights), list(weights.values())
        self.means = {name: _zeros(weight) for name, weight in weights.items()}
        self.squares = {
            name: _zeros(weight)
            for name, weight in weights.items()
            if not (muon and name.endswith("kernel") and min(weight.shape) >= _LEAST_MUON_SIDE)
        }
        self.updates = tf.Variable(0.0, trainable=False)
        self.product_dtype = keras.config.dtype_policy().compute_dtype

    @property
    def state(self) -> dict[str, tf.Variable]:
        """What a resumed run needs of it, by the names under which that is stored."""
        slots = {"mean": self.means, "square": self.squares}
        return {f"{self.name}/updates": self.updates} | {
            f"{self.name}/{kind}/{name}": slot
            for kind, named in slots.items()
            for name, slot in named.items()
        }

    def apply(
        self, strategy: tf.distribute.Strategy, gradients: Sequence[tf.Tensor], step: tf.Tensor
    ) -> tf.Tensor:
        """Returns the gradient's norm. If that is not finite, nothing changes."""
        norm = tf.linalg.global_norm(gradients)
        finite, updates = tf.math.is_finite(norm), self.updates + 1
        update = _Scalars(
            tf.where(finite, self.schedule(step), 0.0),
            tf.where(finite, self.clip_norm / tf.maximum(norm, self.clip_norm), 0.0),
            *(tf.where(finite, beta, 1.0) for beta in (_BETA_1, _BETA_2)),
            *(beta**updates for beta in (_BETA_1, _BETA_2)),
        )
        for name, weight, gradient in zip(self.names, self.moved, gradients, strict=True):
            shared = (update, tf.math.multiply_no_nan(gradient, update.scale), self.means[name])
            if name in self.squares:
                strategy.extended.update(
                    weight, self._adam, (*shared, self.squares[name]), group=False
                )
            else:
                strategy.extended.update(weight, self._muon, shared, group=False)
        counted = tf.cast(finite, tf.float32)
        strategy.extended.update(self.updates, lambda count: count.assign_add(counted), group=False)
        return norm

    def _adam(
        self,
        weight: tf.Variable,
        update: _Scalars,
        gradient: tf.Tensor,
        mean: tf.Variable,
        square: tf.Variable,
    ) -> None:
        if self.weight_decay and weight.shape.rank > 1:
            weight.assign(weight * (1 - update.rate * self.weight_decay))
        tf.raw_ops.ResourceApplyAdam(
            var=weight.handle,
            m=mean.handle,
            v=square.handle,
            beta1_power=update.beta_1_power,
            beta2_power=update.beta_2_power,
            lr=update.rate,
            beta1=update.beta_1,
            beta2=update.beta_2,
            epsilon=_EPSILON,
            grad=gradient,
        )

    def _muon(
        self, weight: tf.Variable, update: _Scalars, gradient: tf.Tensor, mean: tf.Variable
    ) -> None:
        momentum = update.beta_1 * mean + gradient
        mean.assign(momentum)
        direction = orthogonalised(gradient + update.beta_1 * momentum, self.product_dtype)
        # This gives the step Adam's usual size, so that one rate serves both.
        size = 0.2 * max(weight.shape) ** 0.5
        weight.assign(
            weight * (1 - update.rate * self.weight_decay) - update.rate * size * direction
        )


def likelihood_optimizer(
    weights: dict[str, tf.Variable], train: TrainConfig, steps: int
) -> Optimizer:
    """As the `train.*` settings say."""
    schedule = warm_then_decay(train.learning_rate, steps, train.warmup)
    muon = train.optimizer == "muon"
    return Optimizer(weights, schedule, train.weight_decay, train.clip_norm, muon, "likelihood")


def orthogonalised(matrix: tf.Tensor, dtype: str = "float32") -> tf.Tensor:
    """Roughly U Vᵀ, for matrix = U S Vᵀ."""
    a, b, c = _NEWTON_SCHULZ
    tall, eye = matrix.shape[0] > matrix.shape[1], tf.eye(min(matrix.shape), dtype=dtype)
    result = tf.cast(matrix * tf.math.rsqrt(2 * tf.nn.l2_loss(matrix) + 1e-14), dtype)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = tf.matmul(result, result, transpose_a=tall, transpose_b=not tall)
        factor = a * eye + tf.matmul(gram, b * eye + c * gram)
        result = tf.matmul(result, factor) if tall else tf.matmul(factor, result)
    return tf.cast(result, tf.float32)


def _zeros(weight: tf.Variable) -> tf.Variable:
    return tf.Variable(tf.zeros(weight.shape), trainable=False)
