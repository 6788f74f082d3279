"""The maximum-likelihood stage: cross-entropy, a planner's ELBO and a copy gate's loss."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import tensorflow as tf

from trainer.config.schema import Config
from trainer.data.batches import Batch, Batches, Examples
from trainer.data.sentences import PAD
from trainer.models.layers.distribution import Copy
from trainer.models.layers.weights import named_weights
from trainer.models.methods import elbo
from trainer.models.methods.planner import Gaussian
from trainer.models.seq2seq.generator import EncoderOutput, Generator, previous_words
from trainer.models.seq2seq.stages.word_dropout import WordDropout
from trainer.training.inputs import TrainingInputs
from trainer.training.optimizer import likelihood_optimizer
from trainer.training.rng import Rng
from trainer.training.stage import Loss, Stage, Update, Validation, lowest_loss, perplexity, summed
from trainer.training.steps import measurement

_ACTIVE_UNIT_NATS = 0.01
_LENGTH_GROUPS = (0.55, 0.87)
_VALIDATION_TOKENS = 4000
_WANTED_STEPS_AN_EPOCH, _SMALL_BATCH_TOKENS = 100, 300
_WANTED_STEPS, _FEWEST_EPOCHS, _MOST_EPOCHS = 5700, 10, 20


def likelihood_stage(
    model: Generator,
    examples: Examples,
    valid: Examples,
    inputs: TrainingInputs,
    content: np.ndarray | None = None,
) -> Stage:
    """`content` [vocabulary] marks the words that word dropout may hide."""
    config, train = inputs.config, inputs.config.train
    # A small corpus in full-sized batches would be over before the model had learnt anything.
    share = int(examples.reply_lengths.sum()) // _WANTED_STEPS_AN_EPOCH
    tokens = min(train.batch_tokens, max(_SMALL_BATCH_TOKENS, share))
    batches = Batches(examples, tokens, config.seed, train.blank_posts)
    groups = _LENGTH_GROUPS if batches.mixes_lengths else ()
    hides = content is not None and config.model.copy and train.word_dropout
    epochs = train.epochs or default_epochs(len(batches))
    steps = epochs * len(batches)

    def losses(batch: Batch, rng: Rng, step: tf.Tensor) -> dict[str, Loss]:
        kl_weight = elbo.kl_weight(step, steps, config.planner.kl_ramp)
        return likelihood_losses(model, config, batch, rng, kl_weight=kl_weight, groups=groups)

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
        means["perplexity"] = perplexity(means["loss"])
        validation = inputs.preview()
        validation.scalars |= means
        return validation

    optimizer = likelihood_optimizer(named_weights(model), train, steps)
    every = len(batches) * math.ceil(epochs / train.validations)
    return Stage(
        "likelihood",
        steps,
        WordDropout(batches, content, train.word_dropout) if hides else batches,  # type: ignore[arg-type]
        [Update(losses, optimizer)],
        validate,
        every,
        lowest_loss(train.keep),
        patience=train.patience,
    )


def default_epochs(batches: int) -> int:
    """A smaller corpus gets more: its replies go on improving after its perplexity has settled."""
    return min(max(round(_WANTED_STEPS / batches), _FEWEST_EPOCHS), _MOST_EPOCHS)


def likelihood_losses(
    model: Generator,
    config: Config,
    batch: Batch,
    rng: Rng,
    training: bool = True,
    kl_weight: tf.Tensor | float = 1.0,
    groups: Sequence[float] = (),
) -> dict[str, Loss]:
    dropping = rng if training else None
    real, rows = batch.replies != PAD, batch.replies[:, 0] != PAD
    context, posterior = true_plan(model, model.encode(batch.posts, dropping), batch, rng, dropping)
    surprise, gate = _word_losses(model, context, batch.replies, dropping, groups)
    terms = elbo.kl_losses(posterior, rows, config.planner.kl_floor, kl_weight)
    if model.planner is not None:
        log_probs = model.planner.topic_log_probs(context.summary, dropping)
        terms |= elbo.topic_losses(log_probs, batch.topics, rows)
        terms["elbo_first_word"] = summed(surprise[:, 0], rows)
        terms["elbo_other_words"] = summed(tf.reduce_sum(surprise[:, 1:], 1), rows)
    if posterior is not None and not training:
        units = enumerate(tf.unstack(posterior.kl(), axis=1))
        terms |= {f"kl_unit_{at}": summed(unit, rows) for at, unit in units}
    if model.copies_triples:
        terms["gate"] = summed(gate, real, config.knowledge.gate_loss)
    return elbo.with_objective(summed(surprise, real), terms)


def _word_losses(
    model: Generator,
    context: EncoderOutput,
    replies: tf.Tensor,
    rng: Rng | None,
    groups: Sequence[float],
) -> tuple[tf.Tensor, tf.Tensor]:
    """[rows, positions] twice: −log P of each word, and the copy gate's cross-entropy.

    The rows are read in order of length and cut at the shares `groups`, so that short replies are
    not padded to the longest.
    """
    states, projection = model.teacher_force(context, replies, rng), model.embedding.projection()

    def word_losses(
        context: EncoderOutput, states: tf.Tensor, replies: tf.Tensor, rng: Rng | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        predicted = model.read(context, states, previous_words(replies), projection, rng)
        return -predicted.log_prob(replies), _gate_losses(model, context, predicted.copy, replies)

    if not groups:
        return word_losses(context, states, replies, rng)
    whole, lengths = tf.shape(replies), tf.math.count_nonzero(replies, 1, dtype=tf.int32)
    order, losses = tf.argsort(lengths, stable=True), tf.zeros([whole[0], whole[1], 2])
    cuts = (tf.cast(share * tf.cast(whole[0], tf.float32), tf.int32) for share in (0, *groups, 1))
    for start, stop in pairwise(cuts):
        rows = order[start : tf.maximum(stop, start + 1)]  # In a tiny batch, groups overlap.
        longest = tf.maximum(tf.gather(lengths, rows[-1]), 1)
        own = tf.gather(states, rows)[:, :longest], tf.gather(replies[:, :longest], rows)
        found = word_losses(context.take(rows), *own, rng and rng.of_rows(rows, whole))
        padded = tf.pad(tf.stack(found, 2), [(0, 0), (0, whole[1] - longest), (0, 0)])
        losses = tf.tensor_scatter_nd_update(losses, rows[:, None], padded)
    return losses[..., 0], losses[..., 1]


def _gate_losses(
    model: Generator, context: EncoderOutput, copy: Copy | None, replies: tf.Tensor
) -> tf.Tensor:
    """Against whether each word is a retrieved entity; zero for a model that copies none."""
    if copy is None or context.graphs is None or not model.copies_triples:
        return tf.zeros(tf.shape(replies))
    triples = copy.first(tf.shape(context.graphs.neighbours)[1])
    entity = tf.cast(tf.reduce_any(triples.matches(replies), -1), tf.float32)
    return tf.nn.sigmoid_cross_entropy_with_logits(entity, copy.gate)


def true_plan(
    model: Generator, context: EncoderOutput, batch: Batch, rng: Rng, dropping: Rng | None = None
) -> tuple[EncoderOutput, Gaussian | None]:
    """The context under each real reply's own topic, and a z drawn from Q."""
    planner = model.planner
    if planner is None:
        return context, None
    plan, posterior = planner.own_plan(
        context.summary,
        batch.topics,
        model.embedding(batch.replies[:, 0]),
        lambda: rng.normal([tf.size(batch.topics), 1, planner.latent_size]),
        dropping,
    )
    return context._replace(plan=plan), posterior
