"""What a search sees of a model: a state, a way to read it and a way to advance it."""

from functools import partial
from typing import Any, NamedTuple, Protocol

import tensorflow as tf

from trainer.model.bands import Band, Scores
from trainer.model.component import IMPOSSIBLE
from trainer.model.generator import Context, Generator
from trainer.model.words import Words

State = Any  # A tensor, or a tuple of states. The first axis is the replies under way.

_RAREST = -50.0  # A word that the language model rules out must not win by that alone.


class Choices(Protocol):
    """The scores of every possible next word."""

    def bands(self) -> list[Band]: ...

    def log_prob(self, ids: tf.Tensor) -> tf.Tensor: ...


class Step(Protocol):
    """`origins` [n] says which post each of the n states belongs to."""

    def start(self) -> State: ...

    def read(self, state: State, origins: tf.Tensor, position: tf.Tensor) -> Choices: ...

    def advance(self, state: State, origins: tf.Tensor, words: tf.Tensor) -> State: ...


class ModelStep:
    """The generator as it is. `jitter` [rows, positions, size] is added to its features."""

    def __init__(self, model: Generator, context: Context, jitter: tf.Tensor | None = None) -> None:
        self.model, self.context, self.jitter = model, context, jitter
        self.projection = model.embedding.projection()

    def start(self) -> tf.Tensor:
        return self.model.start(self.context)

    def read(self, state: tf.Tensor, origins: tf.Tensor, position: tf.Tensor) -> Words:
        first = tf.equal(position, [0])
        words = self.model.read(
            self.context.take(origins), tf.expand_dims(state, 1), first, self.projection
        )
        if self.jitter is None:
            return words
        return words._replace(
            features=words.features + tf.gather(self.jitter[:, position], origins)[:, None]
        )

    def advance(self, state: tf.Tensor, origins: tf.Tensor, words: tf.Tensor) -> tf.Tensor:
        # Graph pruning removes the parts of the context that are taken here and not used.
        vectors = self.model.embedding(words)
        return self.model.advance(self.context.take(origins), state, vectors, words)


class AntiLanguageModel(NamedTuple):
    """MMI-anti (Li et al., 2016): log P(y_t|X) − λ log P_LM(y_t) for the first γ words."""

    post_step: Step
    blank_step: Step
    weight: tf.Tensor
    words: tf.Tensor

    def start(self) -> State:
        return self.post_step.start(), self.blank_step.start()

    def read(self, state: State, origins: tf.Tensor, position: tf.Tensor) -> Choices:
        return _Contrast(
            self.post_step.read(state[0], origins, position),
            self.blank_step.read(state[1], origins, position),
            tf.where(position < self.words, self.weight, 0.0),
        )

    def advance(self, state: State, origins: tf.Tensor, words: tf.Tensor) -> State:
        return (
            self.post_step.advance(state[0], origins, words),
            self.blank_step.advance(state[1], origins, words),
        )


class _Contrast(NamedTuple):
    given_post: Choices
    given_nothing: Choices
    weight: tf.Tensor

    def log_prob(self, ids: tf.Tensor) -> tf.Tensor:
        return self.given_post.log_prob(ids) - self.weight * self.given_nothing.log_prob(ids)

    def bands(self) -> list[Band]:
        def scores(band: Band, blank: Band, rows: tf.Tensor | None) -> Scores:
            span, values = band.scores(rows)
            return Scores(
                span, values - self.weight * tf.maximum(blank.scores(rows).values, _RAREST)
            )

        # While the language model counts, a rare word can score above its band's probability.
        headroom = self.weight * -IMPOSSIBLE
        own, blank = self.given_post.bands(), self.given_nothing.bands()
        # A blank post offers nothing outside the vocabulary, so such words keep their score.
        shared = [
            Band(band.ceiling + headroom, partial(scores, band, other))
            for band, other in zip(own, blank, strict=True)
            if band.generated
        ]
        return shared + own[len(shared) :]
