"""GAN-AEL (Xu et al., 2017): the decoder learns to match real replies' discriminator features."""

import tensorflow as tf

from trainer.data.batches import Batch
from trainer.data.sentences import END, PAD
from trainer.decoding.choosers import Best
from trainer.decoding.steps import ModelStep
from trainer.model.approximate_embedding import ApproximateEmbedding
from trainer.model.component import named_weights
from trainer.model.generator import Context
from trainer.model.noise import Noise
from trainer.training.contest import Contest, Spoken
from trainer.training.likelihood import likelihood_losses
from trainer.training.stage import Loss, Losses, summed


class FeatureMatching:
    """Only the decoder's hidden layers move: the encoder and the tied projection are frozen."""

    def __init__(self, contest: Contest) -> None:
        self.contest, self.model, self.settings = contest, contest.model, contest.settings
        self.layer = ApproximateEmbedding(straight_through=not self.settings.paper_recipe)
        self.moved = {
            name: w for name, w in named_weights(self.model).items() if name.startswith("decoder.")
        }
        self.generator_moves: list[Losses] = [self.generator_losses]

    def discriminator_losses(self, batch: Batch, noise: Noise, step: tf.Tensor) -> dict[str, Loss]:
        fake = self.fakes(self.contest.context(batch, noise), noise, differentiable=False)
        return self.contest.discriminator_losses(batch, fake)

    def generator_losses(self, batch: Batch, noise: Noise, step: tf.Tensor) -> dict[str, Loss]:
        """‖A_r − A_r̂‖₂; the default recipe adds −log D(r̂|q) and the likelihood of real replies."""
        contest, rows = self.contest, batch.replies[:, 0] != PAD
        fake = contest.reply_features(self.fakes(contest.context(batch, noise), noise))
        gaps = tf.reduce_sum(tf.square(contest.reply_features(contest.real(batch)) - fake), [1, 2])
        losses = {
            "feature_distance": summed(tf.sqrt(gaps + 1e-6), rows, self.settings.feature_loss)
        }
        fooling = tf.nn.softplus(-contest.discriminator(contest.post_features(batch), fake)[:, 0])
        if self.settings.paper_recipe:
            return losses | {"generator_loss": summed(fooling, rows)}
        likelihood = likelihood_losses(self.model, contest.config, batch, noise)["objective"]
        return losses | {
            "generator_loss": summed(fooling, rows, self.settings.adversarial_loss),
            "likelihood_loss": likelihood._replace(weight=self.settings.likelihood_loss),
        }

    def fakes(self, context: Context, noise: Noise, differentiable: bool = True) -> Spoken:
        shape = [
            tf.shape(context.summary)[0],
            self.settings.max_words + 1,
            self.model.embedding.size,
        ]
        jitter = tf.cast(self.settings.noise * noise.normal(shape), self.model.compute_dtype)
        if self.settings.paper_recipe:
            fake = self._soft_roll_out(context, jitter)
            return fake if differentiable else fake._replace(vectors=tf.stop_gradient(fake.vectors))
        chosen = self.contest.roll_out(context, Best(), jitter)
        if not differentiable:
            return self.contest.spoken(chosen)
        # ê equals the chosen word's vector and no gradient runs back through the fed input, so
        # the whole reply can be read again in one pass.
        words = self.model.predict(context, chosen)
        words = words._replace(features=words.features + jitter[:, : tf.shape(chosen)[1]])
        return Spoken(self.layer(words, chosen, self.model.embedding), chosen != PAD)

    def _soft_roll_out(self, context: Context, jitter: tf.Tensor) -> Spoken:
        """The paper's loop: each ê is the decoder's next input, with its gradient."""
        step, embedding = ModelStep(self.model, context, jitter), self.model.embedding
        rows = tf.range(tf.shape(jitter)[0])
        ends = tf.fill([tf.size(rows), 1], END)

        def speak(last: tuple[tf.Tensor, ...], position: tf.Tensor) -> tuple[tf.Tensor, ...]:
            words = step.read(last[0], rows, position)
            likeliest = Best()(words.bands(), ends * PAD, rows, position).words
            vector = self.layer(words, ends, embedding)[:, 0]
            return (
                self.model.advance(context, last[0], vector, likeliest[:, 0]),
                vector,
                likeliest[:, 0],
            )

        start = step.start(), jitter[:, 0], rows
        _, vectors, chosen = tf.scan(speak, tf.range(self.settings.max_words), start)
        ended = tf.cumsum(tf.cast(tf.transpose(chosen) == END, tf.int32), 1, exclusive=True)
        return Spoken(tf.transpose(vectors, [1, 0, 2]), ended == 0)
