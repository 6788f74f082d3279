"""What the loop needs to know about a stage: which losses update which weights, and when."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import tensorflow as tf

from trainer.data.batches import Batch
from trainer.training.optimizer import Optimizer
from trainer.training.rng import Rng


class Loss(NamedTuple):
    """A sum and its count, so that replicas and uneven batches need no special handling."""

    total: tf.Tensor
    count: tf.Tensor
    weight: Any = 0.0  # In the objective. A loss of weight 0 is only logged.


def summed(values: tf.Tensor, counted: tf.Tensor, weight: Any = 0.0) -> Loss:
    """The values where `counted` is true."""
    total = tf.reduce_sum(tf.where(counted, tf.cast(values, tf.float32), 0.0))
    return Loss(total, tf.math.count_nonzero(counted, dtype=tf.float32), weight)


def perplexity(loss: float) -> float:
    """Of a mean loss in nats. It is capped, so that a diverged model's does not overflow."""
    return math.exp(min(loss, 50))


Losses = Callable[[Batch, Rng, tf.Tensor], dict[str, Loss]]


class Update(NamedTuple):
    """One kind of training step. Only the optimiser's weights change."""

    losses: Losses
    optimizer: Optimizer


@dataclass
class Validation:
    scalars: dict[str, float]
    texts: dict[str, str] = field(default_factory=dict)
    images: dict[str, bytes] = field(default_factory=dict)


def lowest_loss(keep: str) -> Callable[[Mapping[str, float], Mapping[str, float]], float]:
    """The selection metric for `train.keep`. Under "last" all tie, and so the latest wins."""
    return lambda scalars, first: -scalars["loss"] if keep == "best" else 0.0


def budgeted_steps(
    epochs: int, batches: int, tokens: int, budget: int, key: str
) -> tuple[int, str]:
    """For an epoch of so many `batches` and `tokens`; with a note if the budget `key` ends them."""
    if 0 < (affordable := math.ceil(budget * batches / tokens)) < epochs * batches:
        return (
            affordable,
            f"It stops at {key}={budget}, short of train.epochs. A new run may set more.",
        )
    return epochs * batches, ""


class BatchSource(Protocol):
    def at(self, step: int) -> Batch: ...


@dataclass
class Stage:
    name: str
    steps: int
    batches: BatchSource
    updates: Sequence[Update]  # Taken in turn, one a step.
    validate: Callable[[], Validation]
    validate_every: int
    # How good a validation is, given the stage's first. None: the generator is not being trained.
    selection_metric: Callable[[Mapping[str, float], Mapping[str, float]], float] | None = None
    start_competes: bool = False  # Whether the weights that it starts from can be the best.
    patience: int = 0  # Validations without a new best that end the stage; 0 never does.
    note: str = ""  # For the user, beside how long the stage will take.
