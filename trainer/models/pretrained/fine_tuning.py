"""The first stage: cross-entropy on the replies, which moves the adapters and any planner."""

import math
from collections.abc import Iterable, Iterator, Sequence

import tensorflow as tf

from trainer.data.batches import Batch
from trainer.data.sentences import PAD
from trainer.models.methods import elbo
from trainer.models.methods.planner import Planner
from trainer.models.pretrained.batches import TOPIC_STEP, SequenceBatches
from trainer.models.pretrained.language_model import token_log_probs
from trainer.models.pretrained.llama import Llama
from trainer.models.pretrained.planning import PLANNED_SHARE, summarised
from trainer.models.pretrained.sequences import TokenSequence
from trainer.models.pretrained.subwords import SHIFT
from trainer.training.inputs import TrainingInputs
from trainer.training.optimizer import likelihood_optimizer
from trainer.training.rng import Rng
from trainer.training.stage import (
    Loss,
    Stage,
    Update,
    Validation,
    budgeted_steps,
    lowest_loss,
    perplexity,
    summed,
)
from trainer.training.steps import measurement

_EPOCHS = 2
_VALIDATION_BATCHES = 10  # Each validation reads about as much as this many training steps.


def fine_tuning_stage(
    network: Llama,
    planner: Planner | None,
    weights: dict[str, tf.Variable],
    sequences: Sequence[TokenSequence],
    held_out: Iterable[TokenSequence],
    inputs: TrainingInputs,
) -> Stage:
    config, train, budget = inputs.config, inputs.config.train, inputs.config.pretrained.tokens
    batches = SequenceBatches(sequences, train.batch_tokens, config.seed)
    epochs = train.epochs or _EPOCHS
    steps, note = budgeted_steps(epochs, len(batches), batches.tokens, budget, "pretrained.tokens")

    def losses(batch: Batch, rng: Rng, step: tf.Tensor) -> dict[str, Loss]:
        if planner is None:
            return plain_losses(network, batch)
        kl_weight = elbo.kl_weight(step, steps, config.planner.kl_ramp)
        return planned_losses(network, planner, batch, rng, config.planner.kl_floor, kl_weight)

    measure = measurement(lambda batch, *_: plain_losses(network, batch), inputs.cluster)
    valid = validation_batches(held_out, train.batch_tokens)

    def validate() -> Validation:
        validation, loss = inputs.preview(), measure(valid)["loss"]
        validation.scalars |= {"loss": loss, "perplexity": perplexity(loss)}
        return validation

    optimizer = likelihood_optimizer(weights, train, steps)
    every = math.ceil(steps / train.validations)
    given = "likelihood", steps, batches, [Update(losses, optimizer)], validate, every
    return Stage(*given, lowest_loss(train.keep), patience=train.patience, note=note)


def plain_losses(network: Llama, batch: Batch) -> dict[str, Loss]:
    states, _ = network(_own(batch.posts), batch.posts != PAD)
    surprise = -token_log_probs(network, states, batch.replies)
    return {"loss": summed(surprise, batch.replies != PAD, 1.0)}


def planned_losses(
    network: Llama,
    planner: Planner,
    batch: Batch,
    rng: Rng,
    kl_floor: float,
    kl_weight: tf.Tensor | float,
) -> dict[str, Loss]:
    """Every reply teaches the topic picker, and a random share of them are given their plan."""
    openings, shape = tf.where(batch.posts >= TOPIC_STEP), tf.unstack(tf.shape(batch.posts))
    topics = tf.gather_nd(batch.posts, openings) // TOPIC_STEP - 1
    planned = tf.gather_nd(rng.uniform(shape), openings) < PLANNED_SHARE

    def spread(vectors: tf.Tensor) -> tf.Tensor:
        given = vectors * tf.cast(planned, vectors.dtype)[:, None]
        return tf.scatter_nd(tf.cast(openings, tf.int32), given, [*shape, vectors.shape[1]])

    prefixes = spread(planner.to_inputs(topics))
    states, _ = network(_own(batch.posts), batch.posts != PAD, None, prefixes)
    summary = tf.cast(summarised(tf.gather_nd(states, openings - [0, 1])), prefixes.dtype)
    plan, posterior = planner.own_plan(
        summary,
        topics,
        network.embed(_own(tf.gather_nd(batch.replies, openings))),
        lambda: tf.gather_nd(rng.normal([*shape, 1, planner.latent_size]), openings),
    )
    offsets = None if plan.first_features is None else spread(plan.first_features[:, 0])
    surprise = -token_log_probs(network, states, batch.replies, offsets)
    terms = elbo.topic_losses(planner.topic_log_probs(summary), topics, topics >= 0)
    terms |= elbo.kl_losses(posterior, planned, kl_floor, kl_weight)
    return elbo.with_objective(summed(surprise, batch.replies != PAD), terms)


def validation_batches(held_out: Iterable[TokenSequence], tokens: int) -> SequenceBatches:
    def first() -> Iterator[TokenSequence]:
        left = _VALIDATION_BATCHES * tokens
        for sequence in held_out:
            yield sequence
            if (left := left - len(sequence.ids)) <= 0:
                return

    return SequenceBatches(list(first()), tokens, seed=0)


def _own(ids: tf.Tensor) -> tf.Tensor:
    """As the network numbers them."""
    return tf.maximum(ids % TOPIC_STEP - SHIFT, 0)
