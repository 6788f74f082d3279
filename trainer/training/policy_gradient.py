"""Adver-REGS (Li et al., 2017): REINFORCE, with a discriminator's reward for every step."""

import tensorflow as tf

from trainer.data.batches import Batch
from trainer.data.sentences import PAD
from trainer.decoding.choosers import Sample
from trainer.model.component import Dense, named_weights
from trainer.model.generator import Context, first_position
from trainer.model.noise import Noise
from trainer.training.contest import Contest, Spoken
from trainer.training.likelihood import likelihood_losses
from trainer.training.stage import Loss, Losses, summed


class PolicyGradient:
    """All of the generator moves, and a teacher-forced step follows each policy step."""

    def __init__(self, contest: Contest) -> None:
        self.contest, self.model, self.settings = contest, contest.model, contest.settings
        self.baseline = Dense(
            self.model.decoder.size, 1, kernel_initializer="zeros", dtype="float32"
        )
        own = {f"baseline.{name}": weight for name, weight in named_weights(self.baseline).items()}
        self.moved = named_weights(self.model) | own
        self.generator_moves: list[Losses] = [self.policy_losses, self.teacher_losses]

    def discriminator_losses(self, batch: Batch, noise: Noise, step: tf.Tensor) -> dict[str, Loss]:
        """Each reply is judged on one prefix, since all of them would overfit its opening."""
        fake = self.contest.spoken(self._sample(self.contest.context(batch, noise), noise))
        shares = noise.uniform([tf.size(batch.topics), 1])

        def prefix(replies: Spoken) -> Spoken:
            lengths = tf.math.count_nonzero(replies.present, 1, keepdims=True, dtype=tf.float32)
            positions = tf.range(tf.shape(replies.present)[1], dtype=tf.float32)
            return replies._replace(present=replies.present & (positions <= shares * lengths))

        return self.contest.discriminator_losses(batch, fake, prefix)

    def policy_losses(self, batch: Batch, noise: Noise, step: tf.Tensor) -> dict[str, Loss]:
        """−Σ_t (D(y_≤t | q) − b(s_t)) log P(y_t), and the baseline's squared error."""
        context = self.contest.context(batch, noise)
        replies = self._sample(context, noise)
        counted = (replies != PAD) & (batch.replies[:, :1] != PAD)
        rewards = tf.stop_gradient(self.rewards(batch, replies))
        states = self.model.follow(context, replies)
        words = self.model.read(
            context, states, first_position(replies), self.model.embedding.projection()
        )
        errors = rewards - tf.sigmoid(self.baseline(tf.stop_gradient(states))[..., 0])
        policy = -tf.stop_gradient(errors) * words.log_prob(replies)
        return {
            "generator_loss": summed(policy, counted, self.settings.adversarial_loss),
            "baseline_loss": summed(tf.square(errors), counted, 1.0),
            "reward": summed(rewards, counted),
        }

    def teacher_losses(self, batch: Batch, noise: Noise, step: tf.Tensor) -> dict[str, Loss]:
        likelihood = likelihood_losses(self.model, self.contest.config, batch, noise)["objective"]
        return {"likelihood_loss": likelihood._replace(weight=self.settings.likelihood_loss)}

    def rewards(self, batch: Batch, replies: tf.Tensor) -> tf.Tensor:
        """[rows, words]: D of each prefix."""
        discriminator, spoken = self.contest.discriminator, self.contest.spoken(replies)
        positions = tf.range(tf.shape(replies)[1])
        prefixes = spoken.present[:, None] & (positions <= positions[:, None])
        features = discriminator.reply_cnn(spoken.vectors, prefixes)
        return tf.sigmoid(discriminator(self.contest.post_features(batch), features))

    def _sample(self, context: Context, noise: Noise) -> tf.Tensor:
        rows = tf.shape(context.summary)[0]
        uniforms = 1 - noise.uniform([rows, self.settings.max_words + 1])
        return self.contest.roll_out(
            context, Sample(tf.fill([rows], self.settings.temperature), uniforms)
        )
