"""The encoder-decoder's side of adversarial training."""

import tensorflow as tf

from trainer.config.schema import Config
from trainer.data.batches import Batch
from trainer.data.sentences import PAD
from trainer.decoding.step import Step
from trainer.models.layers.distribution import TokenDistribution
from trainer.models.layers.weights import named_weights
from trainer.models.methods.adversarial_task import AdversarialTask
from trainer.models.seq2seq.generator import EncoderOutput, Generator
from trainer.models.seq2seq.history import last_turns
from trainer.models.seq2seq.stages.likelihood import likelihood_losses, true_plan
from trainer.models.seq2seq.step import GeneratorStep
from trainer.training.rng import Rng
from trainer.training.stage import Loss


class Seq2SeqTask(AdversarialTask[EncoderOutput]):
    def __init__(self, model: Generator, config: Config) -> None:
        decoder = named_weights(model.decoder, "decoder.")
        super().__init__(config, model.embedding.size, decoder)
        self.model = model

    def context(self, batch: Batch, rng: Rng) -> EncoderOutput:
        return true_plan(self.model, self.model.encode(batch.posts), batch, rng)[0]

    def step(self, context: EncoderOutput, jitter: tf.Tensor | None) -> Step:
        return GeneratorStep(self.model, context, jitter)

    def vectors(self, ids: tf.Tensor) -> tf.Tensor:
        return self.model.embedding(ids)

    def last_turns(self, batch: Batch) -> tf.Tensor:
        return last_turns(batch.posts)

    def expected_vectors(
        self, context: EncoderOutput, replies: tf.Tensor, jitter: tf.Tensor
    ) -> tf.Tensor:
        predicted = self.model.predict(context, replies)
        jittered = predicted._replace(features=predicted.features + jitter)
        return self.expectation(jittered, replies != PAD)

    def likelihood(self, context: EncoderOutput, batch: Batch, rng: Rng) -> Loss:
        """The posts are read again, with dropout."""
        return likelihood_losses(self.model, self.config, batch, rng)["objective"]

    def held_out_likelihood(self, batch: Batch, rng: Rng) -> Loss:
        return likelihood_losses(self.model, self.config, batch, rng, training=False)["loss"]

    def expectation(self, predicted: TokenDistribution, present: tf.Tensor) -> tf.Tensor:
        """ê, with any copying mixed in."""
        log_probs = predicted.projection.log_probs(
            tf.gather_nd(predicted.features, tf.where(present))
        )
        table = self.vectors(tf.range(self.model.embedding.vocabulary_size))
        expected = self.layer(log_probs, table, present)
        if (copy := predicted.copy) is None:
            return expected
        gate = tf.cast(tf.sigmoid(copy.gate), expected.dtype)[..., None]
        copied = tf.matmul(tf.cast(copy.weights, gate.dtype), self.vectors(copy.sources))
        return expected + gate * (copied - expected)
