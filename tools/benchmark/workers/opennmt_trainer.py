"""Steps of an OpenNMT-tf model: its own batches, loss and gradients, under AdamW."""

import math
import time
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf

from . import opennmt_models

_BATCH_TOKENS = 1800
_WEIGHT_DECAY = 0.1
_CLIP_NORM = 1.0
# The first batches come from the buckets that fill first, and are not typical.
_UNTYPICAL_BATCHES = 100


class Step(NamedTuple):
    loss: float
    tokens: int  # In replies, with end marks and without padding.
    seconds: float


class Trainer:
    def __init__(self, name: str, pairs: Path, precision: str) -> None:
        tf.keras.utils.set_random_seed(1)
        # OpenNMT-tf's GRU fails under Keras's bfloat16 policy; the graph rewrite serves both peers.
        tf.config.optimizer.set_experimental_options(
            {"auto_mixed_precision_onednn_bfloat16": precision == "bfloat16"}
        )
        self.pairs, self.model = pairs, opennmt_models.build(name, pairs)
        self._rate = tf.Variable(0.0, trainable=False)
        self._optimizer = tf.keras.optimizers.legacy.Adam(
            lambda: self._rate, beta_2=0.98, epsilon=1e-8
        )
        batches = self.model.examples_inputter.make_training_dataset(
            *self._files("train"),
            _BATCH_TOKENS,
            batch_type="tokens",
            length_bucket_width=1,
            shuffle_buffer_size=500_000,
            prefetch_buffer_size=4,
        )
        self._batches = iter(batches.skip(_UNTYPICAL_BATCHES))
        self._update = tf.function(self._updated, input_signature=batches.element_spec)
        self._surprise = tf.function(self._summed_loss, input_signature=batches.element_spec)
        self.first_seconds = self.step(0.0).seconds  # Traces the step and makes the weights.

    def step(self, rate: float) -> Step:
        started = time.perf_counter()
        self._rate.assign(rate)
        loss, tokens = self._update(*next(self._batches))
        return Step(float(loss), int(tokens), time.perf_counter() - started)

    def validate(self) -> tuple[float, int]:
        """The validation pairs' perplexity, and the count of tokens that it is over."""
        batches = self.model.examples_inputter.make_evaluation_dataset(
            *self._files("valid"), _BATCH_TOKENS, batch_type="tokens", length_bucket_width=2
        )
        total, tokens = 0.0, 0
        for posts, replies in batches:
            posts.pop("index", None)
            total += float(self._surprise(posts, replies))
            tokens += int(tf.reduce_sum(replies["length"]))
        return math.exp(total / tokens), tokens

    def _files(self, split: str) -> list[str]:
        return [str(self.pairs / f"{split}.{side}") for side in ("posts", "replies")]

    def _updated(self, posts: Any, replies: Any) -> tuple[tf.Tensor, tf.Tensor]:
        loss, gradients = self.model.compute_gradients(posts, replies, self._optimizer)
        dense, _ = tf.clip_by_global_norm(list(map(tf.convert_to_tensor, gradients)), _CLIP_NORM)
        weights = self.model.trainable_weights
        for weight in weights:
            if weight.shape.rank > 1:
                tf.raw_ops.ResourceApplyGradientDescent(
                    var=weight.handle, alpha=self._rate * _WEIGHT_DECAY, delta=weight
                )
        # The AutoGraph of the peer's TensorFlow refuses zip's `strict`.
        self._optimizer.apply_gradients(zip(dense, weights))  # noqa: B905
        return loss, tf.reduce_sum(replies["length"])

    def _summed_loss(self, posts: Any, replies: Any) -> tf.Tensor:
        outputs, _ = self.model(posts, labels=replies)
        return self.model.compute_loss(outputs, replies, training=False)[0]
