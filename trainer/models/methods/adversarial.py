"""The two stages after likelihood: the discriminator alone, then it and the generator in turn."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import tensorflow as tf

from trainer.data.batches import Batch, PairSource, RandomBatches
from trainer.models.layers.weights import named_weights
from trainer.models.methods.adversarial_task import AdversarialTask
from trainer.training.inputs import TrainingInputs
from trainer.training.optimizer import Optimizer, warm_then_decay
from trainer.training.rng import Rng
from trainer.training.stage import Loss, Losses, Stage, Update, Validation, perplexity
from trainer.training.steps import measurement

_VALIDATION_BATCHES = 4
_LEAST_LENGTH = 0.7  # Of the starting replies'. Cutting replies short also raises dist_2.


class Method(Protocol):
    """How a generator learns from its discriminator."""

    moved: dict[str, tf.Variable]

    @property
    def task(self) -> AdversarialTask[Any]: ...

    @property
    def generator_updates(self) -> Sequence[Losses]: ...

    def discriminator_losses(self, batch: Batch, rng: Rng, step: tf.Tensor) -> dict[str, Loss]: ...


def adversarial_stages(
    method: Method, train: PairSource, valid: PairSource, inputs: TrainingInputs
) -> list[Stage]:
    config, settings = inputs.config, inputs.config.adversarial
    discriminator_weights = named_weights(method.task.discriminator, "discriminator.")
    discriminator_update = Update(
        method.discriminator_losses,
        Optimizer(
            discriminator_weights, lambda _: settings.discriminator_rate, name="discriminator"
        ),
    )
    round_steps = settings.update_ratio + len(method.generator_updates)
    steps = settings.rounds * round_steps
    schedule = warm_then_decay(settings.learning_rate, steps, config.train.warmup)
    optimizer = Optimizer(method.moved, schedule, name="adversarial")
    updates = [discriminator_update] * settings.update_ratio
    updates += [Update(losses, optimizer) for losses in method.generator_updates]

    measure = measurement(method.discriminator_losses, inputs.cluster)
    measure_generator = measurement(
        lambda batch, rng, _: {"loss": method.task.held_out_likelihood(batch, rng)}, inputs.cluster
    )
    valid_batches = RandomBatches(valid, settings.batch_size, seed=0)

    def validate_discriminator() -> Validation:
        return Validation(measure(map(valid_batches.at, range(_VALIDATION_BATCHES))))

    def validate_both() -> Validation:
        validation = inputs.preview()
        loss = measure_generator(map(valid_batches.at, range(_VALIDATION_BATCHES)))["loss"]
        validation.scalars |= validate_discriminator().scalars
        validation.scalars["perplexity"] = perplexity(loss)
        return validation

    def diversity(now: Mapping[str, float], start: Mapping[str, float]) -> float:
        """dist_2, as long as the replies keep their length and their sense."""
        keeps_sense = now["perplexity"] <= settings.perplexity_ceiling * start["perplexity"]
        keeps_length = now["length"] >= _LEAST_LENGTH * start["length"]
        return now["dist_2"] if keeps_sense and keeps_length else -1.0

    return [
        Stage(
            "discriminator",
            settings.discriminator_steps,
            RandomBatches(train, settings.batch_size, 2 * config.seed),
            [discriminator_update],
            validate_discriminator,
            math.ceil(settings.discriminator_steps / 2),
        ),
        Stage(
            "adversarial",
            steps,
            RandomBatches(train, settings.batch_size, 2 * config.seed + 1),
            updates,
            validate_both,
            round_steps * math.ceil(settings.rounds / settings.validations),
            diversity,
            start_competes=True,
        ),
    ]
