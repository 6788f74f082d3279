"""The one stage: each conversation has to pick its own reply from those of the batch."""

import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from trainer.data.batches import Batch
from trainer.data.sentences import PAD
from trainer.decoding.processors import IMPOSSIBLE
from trainer.models.ranker.encoder import SCALE, DualEncoder
from trainer.models.ranker.examples import Stretch, batch_of, encoded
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
    summed,
)
from trainer.training.steps import measurement

_EPOCHS = 10


class StretchBatches:
    """Random batches of about `tokens` tokens. A step's follows from the seed and the step."""

    def __init__(self, stretches: Sequence[Stretch], tokens: int, seed: int) -> None:
        self._stretches, self._seed = stretches, seed
        self.tokens = sum(len(stretch.ids) - len(stretch.keys) for stretch in stretches)
        self._count = min(math.ceil(self.tokens / tokens), len(stretches))

    def __len__(self) -> int:
        return self._count

    def at(self, step: int) -> Batch:
        epoch, position = divmod(step, len(self))
        order = np.random.default_rng([self._seed, epoch]).permutation(len(self._stretches))
        return batch_of([self._stretches[at] for at in order[position :: len(self)]])


def fine_tuning_stage(
    encoder: DualEncoder,
    weights: dict[str, tf.Variable],
    stretches: Sequence[Stretch],
    held_out: Sequence[Batch],
    inputs: TrainingInputs,
) -> Stage:
    config, train, budget = inputs.config, inputs.config.train, inputs.config.ranker.tokens
    batches = StretchBatches(stretches, train.batch_tokens, config.seed)
    epochs = train.epochs or _EPOCHS
    steps, note = budgeted_steps(epochs, len(batches), batches.tokens, budget, "ranker.tokens")
    measure = measurement(lambda batch, rng, step: ranking_losses(encoder, batch), inputs.cluster)

    def validate() -> Validation:
        validation = inputs.preview()
        validation.scalars |= measure(held_out)
        return validation

    update = Update(
        lambda batch, rng, step: ranking_losses(encoder, batch, rng),
        likelihood_optimizer(weights, train, steps),
    )
    given = "likelihood", steps, batches, [update], validate, math.ceil(steps / train.validations)
    return Stage(*given, lowest_loss(train.keep), patience=train.patience, note=note)


def ranking_losses(encoder: DualEncoder, batch: Batch, rng: Rng | None = None) -> dict[str, Loss]:
    """Two cross-entropies, over the batches of all replicas (Henderson et al., 2017).

    "loss" picks the reply among the distinct ones, so an equal reply is no negative. "same_reply"
    picks, among the other conversations, those that have the same reply.
    """
    places, conversations, replies = encoded(encoder, batch, rng)
    own = tf.gather_nd(batch.replies, places)
    context = tf.distribute.get_replica_context()
    # The gradient of a gathering needs the same shape on every replica.
    shape = [*tf.unstack(tf.shape(batch.replies)), 2 * encoder.size]
    numbers, table = (
        batch.replies,
        tf.scatter_nd(places, tf.concat([conversations, replies], 1), shape),
    )
    if context.num_replicas_in_sync > 1:
        numbers, table = context.all_gather(numbers, 0), context.all_gather(table, 0)
    real = tf.where(numbers != PAD)
    everyones, candidates = tf.split(tf.gather_nd(table, real), 2, 1)
    numbers = tf.gather_nd(numbers, real)
    same = own[:, None] == numbers
    # A reply that occurs k times shares its one place among its k copies.
    copies = tf.math.count_nonzero(numbers[:, None] == numbers, 1, dtype=tf.float32)
    logits = SCALE * tf.matmul(conversations, candidates, transpose_b=True) - tf.math.log(copies)
    surprise = _surprise(logits, same)
    first = context.replica_id_in_sync_group * tf.shape(batch.replies)[0]
    itself = tf.reduce_all((places + tf.stack([first, 0]))[:, None] == tf.cast(real, tf.int32), 2)
    likeness = SCALE * tf.matmul(conversations, everyones, transpose_b=True)
    alike = same & ~itself
    apart = _surprise(tf.where(itself, IMPOSSIBLE, likeness), alike)
    return {
        "loss": summed(surprise, own != PAD, 1.0),
        "right_in_batch": summed(
            tf.gather(numbers, tf.argmax(logits + tf.math.log(copies), 1)) == own, own != PAD
        ),
        "same_reply": summed(tf.where(tf.reduce_any(alike, 1), apart, 0.0), own != PAD, 1.0),
    }


def _surprise(logits: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """−log of the probability of all the `right` columns together."""
    chosen = tf.reduce_logsumexp(tf.where(right, logits, IMPOSSIBLE), 1)
    return tf.reduce_logsumexp(logits, 1) - chosen
