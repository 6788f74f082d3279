"""AdamW on TensorFlow's fused kernel, which passes over each weight once."""

from collections.abc import Callable, Sequence

import tensorflow as tf

Schedule = Callable[[tf.Tensor], tf.Tensor | float]

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.98, 1e-8


def warm_then_decay(rate: float, steps: int, warmup: float) -> Schedule:
    """Rises to `rate` over the share `warmup` of the steps, then falls in a line to zero."""

    def at(step: tf.Tensor) -> tf.Tensor:
        done = tf.cast(step, tf.float32)
        return rate * tf.minimum(
            (done + 1) / (warmup * steps + 1), (steps - done) / (steps * (1 - warmup) + 1e-6)
        )

    return at


class AdamW(tf.Module):
    """Takes gradients that are already summed over replicas, so that clipping sees the whole.

    The rate comes from the schedule at each step and is not saved. Matrices decay; vectors do not.
    """

    def __init__(
        self,
        weights: dict[str, tf.Variable],
        schedule: Schedule,
        weight_decay: float = 0.0,
        clip_norm: float = 1.0,
    ) -> None:
        super().__init__()
        self.schedule, self.weight_decay, self.clip_norm = schedule, weight_decay, clip_norm
        self.moved = list(weights.values())
        self.means = [tf.Variable(tf.zeros(w.shape), trainable=False) for w in self.moved]
        self.squares = [tf.Variable(tf.zeros(w.shape), trainable=False) for w in self.moved]
        self.updates = tf.Variable(0.0, trainable=False, dtype=tf.float32)

    def apply(
        self, strategy: tf.distribute.Strategy, gradients: Sequence[tf.Tensor], step: tf.Tensor
    ) -> tf.Tensor:
        """Returns the gradient's norm. If that is not finite, nothing changes."""
        norm = tf.linalg.global_norm(gradients)
        finite = tf.cast(tf.math.is_finite(norm), tf.float32)
        scale = tf.where(finite > 0, self.clip_norm / tf.maximum(norm, self.clip_norm), 0.0)
        rate = self.schedule(step) * finite
        updates = self.updates + 1
        powers = _BETA_1**updates, _BETA_2**updates
        betas = [tf.where(finite > 0, beta, 1.0) for beta in (_BETA_1, _BETA_2)]

        def update(
            weight: tf.Variable, mean: tf.Variable, square: tf.Variable, gradient: tf.Tensor
        ) -> None:
            if self.weight_decay and weight.shape.rank > 1:
                tf.raw_ops.ResourceApplyGradientDescent(
                    var=weight.handle, alpha=rate * self.weight_decay, delta=weight
                )
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle,
                m=mean.handle,
                v=square.handle,
                beta1_power=powers[0],
                beta2_power=powers[1],
                lr=rate,
                beta1=betas[0],
                beta2=betas[1],
                epsilon=_EPSILON,
                grad=tf.math.multiply_no_nan(gradient, scale),
            )

        for weight, *rest in zip(self.moved, self.means, self.squares, gradients, strict=True):
            strategy.extended.update(weight, update, args=tuple(rest), group=False)
        strategy.extended.update(self.updates, lambda count: count.assign_add(finite), group=False)
        return norm
