"""What both adversarial methods share: the discriminator's view of replies, and its training."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Protocol

import tensorflow as tf

from trainer.config.schema import Config
from trainer.data.batches import Batch
from trainer.data.sentences import PAD
from trainer.decoding.processors import IMPOSSIBLE, Constraints
from trainer.decoding.samplers import Sampler
from trainer.decoding.search import search
from trainer.decoding.step import Step
from trainer.models.layers.approximate_embedding import ApproximateEmbedding
from trainer.models.layers.discriminator import Discriminator
from trainer.training.rng import Rng
from trainer.training.stage import Loss, summed


class Summarised(Protocol):
    """What a generator has made of a batch's posts."""

    @property
    def summary(self) -> tf.Tensor:
        """[rows, any]"""


class EmbeddedReplies(NamedTuple):
    """Replies as a discriminator takes them."""

    vectors: tf.Tensor  # [rows, words, size]
    present: tf.Tensor  # [rows, words]


class AdversarialTask[Context: Summarised](ABC):
    """A generator and its discriminator, which reads tokens through the generator's embedding.

    A family writes the abstract methods. `jitter` [rows, positions, size] is added to the features
    that tokens are predicted from.
    """

    def __init__(self, config: Config, size: int, hidden_weights: dict[str, tf.Variable]) -> None:
        """`size` is that of a token's vector."""
        self.config, self.settings = config, config.adversarial
        self.size, self.hidden_weights = size, hidden_weights
        self.constraints = Constraints(config.decode.min_words, config.decode.no_repeat)
        self.matching = not self.settings.paper_recipe
        self.discriminator = Discriminator(size, self.settings.filters, self.matching)
        self.layer = ApproximateEmbedding()

    @abstractmethod
    def context(self, batch: Batch, rng: Rng) -> Context:
        """Under the real replies' own plans, if the generator plans."""

    @abstractmethod
    def step(self, context: Context, jitter: tf.Tensor | None) -> Step: ...

    @abstractmethod
    def vectors(self, ids: tf.Tensor) -> tf.Tensor: ...

    @abstractmethod
    def last_turns(self, batch: Batch) -> tf.Tensor:
        """The ids that the discriminator reads of each post."""

    @abstractmethod
    def expected_vectors(
        self, context: Context, replies: tf.Tensor, jitter: tf.Tensor
    ) -> tf.Tensor:
        """[rows, positions, size]: ê in the place of each token of `replies`."""

    @abstractmethod
    def likelihood(self, context: Context, batch: Batch, rng: Rng) -> Loss:
        """Of the real replies."""

    def held_out_likelihood(self, batch: Batch, rng: Rng) -> Loss:
        """The same, for a family to give without the noise that it trains with."""
        return self.likelihood(self.context(batch, rng), batch, rng)

    def roll_out(
        self, context: Context, sampler: Sampler, jitter: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Replies under the constraints that they will be served with, cut as the real ones are."""
        step, most = self.step(context, jitter), self.settings.max_words
        limits = tf.fill(tf.shape(context.summary)[:1], most)
        return step.ids(search(step, sampler, self.constraints, limits).tokens[:, :most])

    def embedded(self, ids: tf.Tensor) -> EmbeddedReplies:
        return EmbeddedReplies(tf.stop_gradient(self.vectors(ids)), ids != PAD)

    def real(self, batch: Batch) -> EmbeddedReplies:
        return self.embedded(batch.replies[:, : self.settings.max_words])

    def post_features(self, batch: Batch) -> tf.Tensor:
        vectors, present = self.embedded(self.last_turns(batch))
        return self.discriminator.post_cnn(vectors, present[:, None])

    def reply_features(self, replies: EmbeddedReplies) -> tf.Tensor:
        return self.discriminator.reply_cnn(replies.vectors, replies.present[:, None])

    def discriminator_losses(
        self,
        batch: Batch,
        fake: EmbeddedReplies,
        view: Callable[[EmbeddedReplies], EmbeddedReplies] = lambda whole: whole,
    ) -> dict[str, Loss]:
        """−log D(r|q) − log(1 − D(r̂|q)), and picking r among the batch's other real replies."""
        rows, post = batch.replies[:, 0] != PAD, self.post_features(batch)
        real_features, fake_features = (
            self.reply_features(view(side)) for side in (self.real(batch), fake)
        )
        real_logits, fake_logits = (
            self.discriminator(post, side)[:, 0] for side in (real_features, fake_features)
        )
        others, mismatched = _other_rows(real_features[:, 0], rows)
        other_logits = self.discriminator(post, others[None])
        rivals = tf.concat(
            [real_logits[:, None], tf.where(mismatched, other_logits, IMPOSSIBLE)], 1
        )
        return {
            "discriminator_loss": summed(
                tf.nn.softplus(-real_logits) + tf.nn.softplus(fake_logits), rows, 1.0
            ),
            "matching_loss": summed(-tf.nn.log_softmax(rivals)[:, 0], rows, float(self.matching)),
            "accuracy_real": summed(real_logits > 0, rows),
            "accuracy_fake": summed(fake_logits < 0, rows),
            "accuracy_mismatched": summed(other_logits < real_logits[:, None], mismatched),
        }


def _other_rows(features: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The global batch's features, and [rows, global rows]: which belong to another real pair."""
    replica = tf.distribute.get_replica_context()
    own, counted = tf.range(tf.size(rows)), tf.cast(rows, tf.float32)
    if replica.num_replicas_in_sync > 1:
        own += replica.replica_id_in_sync_group * tf.size(rows)
        features = tf.ensure_shape(replica.all_gather(features, 0), [None, features.shape[-1]])
        counted = replica.all_gather(counted, 0)
    return features, (own[:, None] != tf.range(tf.size(counted))) & (counted > 0) & rows[:, None]
