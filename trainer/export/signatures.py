"""The text-to-text module: all that validation, evaluation and export see of a model."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from trainer.config.schema import Config
from trainer.decoding.blocking import BlockedWords
from trainer.export.confidence import Calibration

Outputs = dict[str, tf.Tensor]

SUGGESTIONS = 3
MOST_SCORED_TOKENS = 512
_MOST_TEMPERATURE = 100.0


class Controls(NamedTuple):
    """How a caller steers each row, with every value already within range."""

    temperatures: tf.Tensor
    seeds: tf.Tensor
    limits: tf.Tensor  # The most tokens.
    topics: tf.Tensor  # -1: the model picks.
    first_words: tf.Tensor  # Empty, or not a word of the model: the model picks.


class Answers(NamedTuple):
    """[rows] each."""

    reply: tf.Tensor
    log_prob: tf.Tensor
    topic: tf.Tensor  # -1 without topics.
    triples: tf.Tensor  # The facts that the reply copied from, joined by "; ".
    signs: tf.Tensor  # [rows, any]: each is higher where the model is surer.


class Scores(NamedTuple):
    log_prob: tf.Tensor
    tokens: tf.Tensor


class Suggestions(NamedTuple):
    replies: tf.Tensor  # [rows, 3]
    signs: tf.Tensor  # [rows, 3, any], as in `Answers`.


class TextToText(ABC):
    """A family writes the abstract methods in graph ops, from [rows] of text to [rows] of results.

    This one object is both evaluated and exported. No row may fail a batch or depend on another,
    since a server merges its callers' rows; and no method may write state. No reply may
    hold a `blocked` word. The signatures that give a confidence need `calibrate` first.
    """

    batches_by_length = True  # Otherwise it is quickest on a conversation's posts together.

    def __init__(self, config: Config, topics: Sequence[str] = (), knowledge: bool = False) -> None:
        """`topics` are each topic's key words; `knowledge` says whether it copies facts."""
        self.config, self.topics, self.knowledge = config, list(topics), knowledge
        self.resources: list[Any] = []  # The tables and assets that its graphs use.
        self.blocked = BlockedWords(config.decode.blocked_words)
        self._calibration: Calibration | None = None

    @abstractmethod
    def reply(self, post: tf.Tensor) -> Answers:
        """Decoded as the config says."""

    @abstractmethod
    def generate(self, post: tf.Tensor, controls: Controls) -> Answers: ...

    @abstractmethod
    def suggest(self, post: tf.Tensor) -> Suggestions:
        """The reply, then others that differ from it in substance, or empty texts."""

    @abstractmethod
    def score(self, post: tf.Tensor, reply: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """log P(reply | post), and the number of tokens that it covers."""

    @abstractmethod
    def can_start_with(self, word: tf.Tensor) -> tf.Tensor: ...

    @abstractmethod
    def unknown_rate(self, replies: Sequence[str]) -> float:
        """The share of these replies' tokens that are outside the model's vocabulary."""

    def own_metrics(
        self, posts: Sequence[str], replies: Sequence[str], scores: Mapping[str, np.ndarray]
    ) -> dict[str, float]:
        """Figures that only this family has, given what the `score` signature made of the pairs."""
        return {}

    @cached_property
    def answer(self) -> tf.types.experimental.PolymorphicFunction:
        """`reply`, traced once for all its callers. It declines nothing."""
        return traced(lambda post: self.reply(post)._asdict(), post=tf.string)

    @cached_property
    def answer_and_score(self) -> tf.types.experimental.PolymorphicFunction | None:
        """The outputs of `answer` and of the `score` signature, if they are quicker together."""
        return None

    def calibrate(self, signs: np.ndarray) -> None:
        """From the signs that `answer` gave for the validation posts."""
        self._calibration = Calibration(signs)

    def served(self, answers: Outputs) -> Outputs:
        """What a caller gets of `Answers`: the confidence, and the fallback where that is low."""
        confidence, declined = self._judged(answers["signs"])
        reply = tf.where(declined, self.config.decode.fallback, answers["reply"])
        kept = {name: answers[name] for name in ("log_prob", "topic", "triples")}
        kept["triples"] = tf.where(declined, "", kept["triples"])
        return kept | {"reply": reply, "confidence": confidence, "declined": declined}

    @cached_property
    def signatures(self) -> dict[str, tf.types.experimental.PolymorphicFunction]:
        def serving_default(post: tf.Tensor) -> Outputs:
            answers = explain(post)
            return {name: answers[name] for name in ("reply", "log_prob", "confidence", "declined")}

        def score(post: tf.Tensor, reply: tf.Tensor) -> Outputs:
            return Scores(*self.score(post, reply))._asdict()

        text, whole = tf.string, tf.int32
        explain = traced(lambda post: self.served(self.answer(post)), post=text)
        return {
            "serving_default": traced(serving_default, post=text),
            "explain": explain,
            "generate": traced(
                self._generate,
                post=text,
                temperature=tf.float32,
                seed=whole,
                max_words=whole,
                topic=whole,
                first_word=text,
            ),
            "suggest": traced(self._suggest, post=text),
            "score": traced(score, post=text, reply=text),
            "describe": traced(self._describe, first_word=text),
        }

    def _generate(
        self,
        post: tf.Tensor,
        temperature: tf.Tensor,
        seed: tf.Tensor,
        max_words: tf.Tensor,
        topic: tf.Tensor,
        first_word: tf.Tensor,
    ) -> Outputs:
        """A value out of range is clamped, or left to the model."""
        limit = self.config.decode.max_words
        controls = Controls(
            tf.where(temperature > 0, tf.minimum(temperature, _MOST_TEMPERATURE), 0.0),
            seed,
            tf.where(max_words > 0, tf.minimum(max_words, limit), limit),
            tf.where(topic < len(self.topics), topic, -1),
            tf.where(self.blocked(first_word), "", first_word),
        )
        return self.served(self.generate(post, controls)._asdict())

    def _suggest(self, post: tf.Tensor) -> Outputs:
        """None follows one that is declined."""
        replies, signs = self.suggest(post)
        _, declined = self._judged(tf.reshape(signs, [tf.size(replies), tf.shape(signs)[2]]))
        doubts = tf.cumsum(tf.reshape(tf.cast(declined, tf.int32), [-1, SUGGESTIONS]), 1)
        return {"replies": tf.where(doubts > 0, "", replies)}

    def _judged(self, signs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        assert self._calibration is not None
        confidence = self._calibration(signs)
        return confidence, confidence < self.config.decode.min_confidence

    def _describe(self, first_word: tf.Tensor) -> Outputs:
        """What a client needs in order to check its steering before it sends it."""
        card = {
            "name": self.config.name,
            "topics": self.topics,
            "knowledge": self.knowledge,
            "temperature": self.config.decode.temperature,
            "max_words": self.config.decode.max_words,
            "explains": True,
            "history_turns": self.config.data.history_turns,
            "min_confidence": self.config.decode.min_confidence,
        }
        known = (self.can_start_with(first_word) & ~self.blocked(first_word)) | (first_word == "")
        return {"known": known, "card": tf.fill(tf.shape(first_word), json.dumps(card))}


def traced(
    method: Callable[..., Any], **inputs: tf.DType
) -> tf.types.experimental.PolymorphicFunction:
    specs = [tf.TensorSpec([None], dtype, name) for name, dtype in inputs.items()]
    return tf.function(method, input_signature=specs, autograph=False)
