"""Compiles a stage's losses into distributed steps."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
import tensorflow as tf

from trainer.data.batches import Batch, filled
from trainer.training.cluster import Cluster
from trainer.training.rng import Rng
from trainer.training.stage import Losses, Update

Sums = dict[str, np.ndarray]  # A total and a count for each name.

ID_ROWS = tf.TensorSpec([None, None], tf.int32)
BATCH = Batch(ID_ROWS, ID_ROWS, tf.TensorSpec([None], tf.int32))


def training_step(update: Update, cluster: Cluster, seed: int) -> Callable[[Batch, int], Sums]:
    weights = update.optimizer.moved

    def step(batch: Batch, number: tf.Tensor) -> dict[str, tf.Tensor]:
        def gradients_of(share: Batch, rng: Rng) -> tuple[list[tf.Tensor], dict[str, tf.Tensor]]:
            with tf.GradientTape() as tape:
                losses = update.losses(share, rng, number)
                terms = [
                    loss for loss in losses.values() if tf.is_tensor(loss.weight) or loss.weight
                ]
                counts = tf.stop_gradient(tf.stack([loss.count for loss in terms]))
                if cluster.replicas > 1:
                    counts = tf.distribute.get_replica_context().all_reduce("SUM", counts)
                totals = tf.stack([loss.weight * loss.total for loss in terms])
                objective = tf.reduce_sum(totals / tf.maximum(counts, 1.0))
            gradients = tape.gradient(objective, weights)
            dense = [
                tf.zeros(w.shape) if g is None else tf.convert_to_tensor(g)
                for g, w in zip(gradients, weights, strict=True)
            ]
            return dense, {name: tf.stack(loss[:2]) for name, loss in losses.items()}

        gradients, sums = cluster.on_shares(gradients_of, batch, seed, number)
        norm = update.optimizer.apply(cluster.strategy, gradients, number)
        return sums | {"gradient_norm": tf.stack([norm, 1.0])}

    return _callable(step, cluster)


def measurement(losses: Losses, cluster: Cluster) -> Callable[[Iterable[Batch]], dict[str, float]]:
    """A function that gives the mean of each loss over batches, and moves nothing."""

    def step(batch: Batch, number: tf.Tensor) -> dict[str, tf.Tensor]:
        def sums_of(share: Batch, rng: Rng) -> dict[str, tf.Tensor]:
            return {name: tf.stack(loss[:2]) for name, loss in losses(share, rng, number).items()}

        return cluster.on_shares(sums_of, batch, 0, number)

    run = _callable(step, cluster)

    def measure(batches: Iterable[Batch]) -> dict[str, float]:
        means = Means()
        for number, batch in enumerate(batches):
            means.add(run(batch, number))
        return means.result()

    return measure


class Means:
    """Running means of sums with counts."""

    def __init__(self) -> None:
        self._sums: Sums = defaultdict(lambda: np.zeros(2))

    def add(self, sums: Sums) -> None:
        for name, pair in sums.items():
            self._sums[name] += pair

    def result(self) -> dict[str, float]:
        return {name: float(total / count) for name, (total, count) in self._sums.items() if count}


def _callable(
    step: Callable[[Batch, tf.Tensor], dict[str, tf.Tensor]], cluster: Cluster
) -> Callable[[Batch, int], Sums]:
    compiled = tf.function(
        step, input_signature=[BATCH, tf.TensorSpec([], tf.int64)], autograph=False
    )

    def run(batch: Batch, number: int) -> Sums:
        sums = compiled(filled(batch, cluster.replicas), number)
        return {name: pair.numpy() for name, pair in sums.items()}

    return run
