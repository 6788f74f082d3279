"""The maximum-likelihood stage: cross-entropy, a planner's ELBO and a copy gate's loss."""

import math
from collections.abc import Mapping

import tensorflow as tf

from trainer.config.schema import Config
from trainer.data.batches import Batch, Batches, Examples
from trainer.data.sentences import PAD
from trainer.models.layers.weights import named_weights
from trainer.models.seq2seq.generator import EncoderOutput, Generator
from trainer.models.seq2seq.planner import Gaussian
from trainer.training.inputs import TrainingInputs
from trainer.training.optimizer import Optimizer, warm_then_decay
from trainer.training.rng import Rng
from trainer.training.stage import Loss, Stage, Update, Validation, summed
from trainer.training.steps import measurement

_ACTIVE_UNIT_NATS = 0.01
_VALIDATION_TOKENS = 4000
_WANTED_STEPS_AN_EPOCH, _SMALL_BATCH_TOKENS = 100, 300


def likelihood_stage(
    model: Generator, examples: Examples, valid: Examples, inputs: TrainingInputs
) -> Stage:
    config, train = inputs.config, inputs.config.train
    # A small corpus in full-sized batches would be over before the model had learnt anything.
    share = len(examples.pairs.replies.ids) // _WANTED_STEPS_AN_EPOCH
    tokens = min(train.batch_tokens, max(_SMALL_BATCH_TOKENS, share))
    batches = Batches(examples, tokens, config.seed, train.blank_posts)
    steps = train.epochs * len(batches)
    ramp = max(1.0, config.planner.kl_ramp * steps)

    def losses(batch: Batch, rng: Rng, step: tf.Tensor) -> dict[str, Loss]:
        kl_weight = tf.minimum(1.0, tf.cast(step + 1, tf.float32) / ramp)
        return likelihood_losses(model, config, batch, rng, kl_weight=kl_weight)

    measure = measurement(
        lambda batch, rng, _: likelihood_losses(model, config, batch, rng, training=False),
        inputs.cluster,
    )
    valid_batches = Batches(valid, _VALIDATION_TOKENS, seed=0)

    def validate() -> Validation:
        means = measure(valid_batches)
        units = [means.pop(name) for name in list(means) if name.startswith("kl_unit_")]
        if units:
            means["active_latent_units"] = sum(unit > _ACTIVE_UNIT_NATS for unit in units)
        # With a planner this is the ELBO's upper bound on perplexity.
        means["perplexity"] = math.exp(min(means["loss"], 50))
        validation = inputs.preview()
        validation.scalars |= means
        return validation

    def selection_metric(scalars: Mapping[str, float], first: Mapping[str, float]) -> float:
        return -scalars["loss"] if train.keep == "best" else 0.0

    schedule = warm_then_decay(train.learning_rate, steps, train.warmup)
    optimizer = Optimizer(
        named_weights(model),
        schedule,
        train.weight_decay,
        train.clip_norm,
        train.optimizer == "muon",
        name="likelihood",
    )
    every = len(batches) * math.ceil(train.epochs / train.validations)
    return Stage(
        "likelihood",
        steps,
        batches,
        [Update(losses, optimizer)],
        validate,
        every,
        selection_metric,
        patience=train.patience,
    )


def likelihood_losses(
    model: Generator,
    config: Config,
    batch: Batch,
    rng: Rng,
    training: bool = True,
    kl_weight: tf.Tensor | float = 1.0,
) -> dict[str, Loss]:
    """Every term of the objective is divided by the same count of tokens, as in a perplexity."""
    dropping = rng if training else None
    real, rows = batch.replies != PAD, batch.replies[:, 0] != PAD
    context, posterior = true_plan(model, model.encode(batch.posts, dropping), batch, rng, dropping)
    predicted = model.predict(context, batch.replies, dropping)
    surprise = -predicted.log_prob(batch.replies)
    total, tokens, _ = summed(surprise, real)
    losses = {}
    if model.planner is not None:
        log_probs = model.planner.topic_log_probs(context.summary, dropping)
        losses["elbo_topic"] = summed(-tf.gather(log_probs, batch.topics, batch_dims=1), rows)
        losses["elbo_first_word"] = summed(surprise[:, 0], rows)
        losses["elbo_other_words"] = summed(tf.reduce_sum(surprise[:, 1:], 1), rows)
        losses["topic_accuracy"] = summed(tf.argmax(log_probs, 1, tf.int32) == batch.topics, rows)
        total += losses["elbo_topic"].total
    objective = total
    if posterior is not None:
        by_unit = posterior.kl()
        kl = tf.reduce_sum(by_unit, 1)
        losses["elbo_kl"] = summed(kl, rows)
        total += losses["elbo_kl"].total
        objective += kl_weight * summed(tf.maximum(kl, config.planner.kl_floor), rows).total
        if not training:
            losses |= {
                f"kl_unit_{at}": summed(unit, rows)
                for at, unit in enumerate(tf.unstack(by_unit, axis=1))
            }
    if predicted.copy is not None:
        entity = tf.reduce_any(predicted.copy.matches(batch.replies), -1)
        gate = tf.nn.sigmoid_cross_entropy_with_logits(
            tf.cast(entity, tf.float32), predicted.copy.gate
        )
        losses["gate"] = summed(gate, real, config.knowledge.gate_loss)
    return losses | {"loss": Loss(total, tokens), "objective": Loss(objective, tokens, 1.0)}


def true_plan(
    model: Generator, context: EncoderOutput, batch: Batch, rng: Rng, dropping: Rng | None = None
) -> tuple[EncoderOutput, Gaussian | None]:
    """The context under each real reply's own topic, and a z drawn from Q."""
    planner = model.planner
    if planner is None:
        return context, None
    posterior = planner.posterior(
        context.summary, batch.topics, model.embedding(batch.replies[:, 0])
    )
    latents = None
    if posterior is not None:
        latents = posterior.sample(rng.normal([tf.size(batch.topics), 1, planner.latent_size]))
    plan = planner(context.summary, batch.topics, latents, rng=dropping)
    return context._replace(plan=plan), posterior
