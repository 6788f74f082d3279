"""GAN-AEL (Xu et al., 2017): the decoder learns to match real replies' discriminator features."""

import tensorflow as tf

from trainer.data.batches import Batch
from trainer.data.sentences import END, PAD
from trainer.decoding.samplers import TopK
from trainer.models.layers.approximate_embedding import ApproximateEmbedding
from trainer.models.layers.weights import named_weights
from trainer.models.seq2seq.generator import EncoderOutput
from trainer.models.seq2seq.next_token import GeneratorScores
from trainer.models.seq2seq.stages.adversarial_task import AdversarialTask, EmbeddedReplies
from trainer.models.seq2seq.stages.likelihood import likelihood_losses
from trainer.models.seq2seq.step import GeneratorStep
from trainer.training.rng import Rng
from trainer.training.stage import Loss, Losses, summed


class FeatureMatching:
    """Only the decoder's hidden layers move: the encoder and the tied projection are frozen."""

    def __init__(self, task: AdversarialTask) -> None:
        self.task, self.model, self.settings = task, task.model, task.settings
        self.layer = ApproximateEmbedding(straight_through=not self.settings.paper_recipe)
        self.moved = {
            name: w for name, w in named_weights(self.model).items() if name.startswith("decoder.")
        }
        self.generator_updates: list[Losses] = [self.generator_losses]

    def discriminator_losses(self, batch: Batch, rng: Rng, step: tf.Tensor) -> dict[str, Loss]:
        fake = self.fakes(self.task.context(batch, rng), rng, differentiable=False)
        return self.task.discriminator_losses(batch, fake)

    def generator_losses(self, batch: Batch, rng: Rng, step: tf.Tensor) -> dict[str, Loss]:
        """‖A_r − A_r̂‖₂; the default recipe adds −log D(r̂|q) and the likelihood of real replies."""
        task, rows = self.task, batch.replies[:, 0] != PAD
        fake = task.reply_features(self.fakes(task.context(batch, rng), rng))
        gaps = tf.reduce_sum(tf.square(task.reply_features(task.real(batch)) - fake), [1, 2])
        losses = {
            "feature_distance": summed(tf.sqrt(gaps + 1e-6), rows, self.settings.feature_loss)
        }
        fooling = tf.nn.softplus(-task.discriminator(task.post_features(batch), fake)[:, 0])
        if self.settings.paper_recipe:
            return losses | {"generator_loss": summed(fooling, rows)}
        likelihood = likelihood_losses(self.model, task.config, batch, rng)["objective"]
        return losses | {
            "generator_loss": summed(fooling, rows, self.settings.adversarial_loss),
            "likelihood_loss": likelihood._replace(weight=self.settings.likelihood_loss),
        }

    def fakes(
        self, context: EncoderOutput, rng: Rng, differentiable: bool = True
    ) -> EmbeddedReplies:
        shape = [
            tf.shape(context.summary)[0],
            self.settings.max_words + 1,
            self.model.embedding.size,
        ]
        jitter = tf.cast(self.settings.noise * rng.normal(shape), self.model.compute_dtype)
        if self.settings.paper_recipe:
            fake = self._soft_roll_out(context, jitter)
            return fake if differentiable else fake._replace(vectors=tf.stop_gradient(fake.vectors))
        chosen = self.task.roll_out(context, TopK(), jitter)
        if not differentiable:
            return self.task.embedded(chosen)
        # ê equals the chosen word's vector and no gradient runs back through the fed input, so
        # the whole reply can be read again in one pass.
        predicted = self.model.predict(context, chosen)
        predicted = predicted._replace(
            features=predicted.features + jitter[:, : tf.shape(chosen)[1]]
        )
        return EmbeddedReplies(self.layer(predicted, chosen, self.model.embedding), chosen != PAD)

    def _soft_roll_out(self, context: EncoderOutput, jitter: tf.Tensor) -> EmbeddedReplies:
        """The paper's loop: each ê is the decoder's next input, with its gradient."""
        step, embedding = GeneratorStep(self.model, context, jitter), self.model.embedding
        rows = tf.range(tf.shape(jitter)[0])
        ends = tf.fill([tf.size(rows), 1], END)

        def feed(last: tuple[tf.Tensor, ...], position: tf.Tensor) -> tuple[tf.Tensor, ...]:
            predicted = step.distribution(last[0], last[2], rows, position)
            likeliest = GeneratorScores(predicted).top_k(1, ends * PAD).tokens[:, 0]
            previous = tf.where(likeliest == END, PAD, likeliest)
            vector = self.layer(predicted, ends, embedding)[:, 0]
            return self.model.advance(step.context, last[0], vector, likeliest), vector, previous

        start = self.model.start(context), jitter[:, 0], ends[:, 0]
        _, vectors, chosen = tf.scan(feed, tf.range(self.settings.max_words), start)
        ended = tf.cumsum(tf.cast(tf.transpose(chosen) == PAD, tf.int32), 1, exclusive=True)
        return EmbeddedReplies(tf.transpose(vectors, [1, 0, 2]), ended == 0)
