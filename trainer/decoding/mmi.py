"""MMI-anti (Li et al., 2016), as a step that wraps a model and its language model."""

from dataclasses import dataclass

import tensorflow as tf

from trainer.decoding.step import Candidates, NextToken, State, Step

_RAREST = -50.0  # A token that the language model rules out must not win by that alone.


@dataclass
class AntiLanguageModel(Step):
    """Scores log P(y_t|X) − λ log P_LM(y_t) for the first γ tokens, and log P(y_t|X) after them."""

    model: Step
    language_model: Step
    weight: float  # λ
    words: int  # γ
    vocabulary_size: int  # Later tokens can only be copied from a post, and keep their score.

    def start(self) -> State:
        """The last part counts the tokens that have been said."""
        return self.model.start(), self.language_model.start(), tf.zeros([1], tf.int32)

    def predict(self, state: State, origins: tf.Tensor, position: tf.Tensor) -> NextToken:
        return _Contrast(
            self.model.predict(state[0], origins, position),
            self.language_model.predict(state[1], origins, position),
            tf.where(position < self.words, self.weight, 0.0),
            self.vocabulary_size,
        )

    def advance(self, state: State, origins: tf.Tensor, tokens: tf.Tensor) -> State:
        own, prior, said = state
        advanced = tf.cond(
            said[0] + 1 < self.words,
            lambda: self.language_model.advance(prior, origins, tokens),
            lambda: prior,
        )
        return self.model.advance(own, origins, tokens), advanced, said + 1

    def reorder(self, state: State, rows: tf.Tensor) -> State:
        own, prior, said = state
        return self.model.reorder(own, rows), self.language_model.reorder(prior, rows), said

    def ids(self, tokens: tf.Tensor, origins: tf.Tensor | None = None) -> tf.Tensor:
        return self.model.ids(tokens, origins)


@dataclass
class _Contrast(NextToken):
    given_post: NextToken
    given_nothing: NextToken
    weight: tf.Tensor
    vocabulary_size: int

    def log_probs(self) -> tf.Tensor:
        own = self.given_post.log_probs()
        prior = tf.maximum(self.given_nothing.log_probs()[:, : self.vocabulary_size], _RAREST)
        copied_only = tf.shape(own)[1] - self.vocabulary_size
        return own - self.weight * tf.pad(prior, [(0, 0), (0, copied_only)])

    def top_k(self, k: int, blocked: tf.Tensor) -> Candidates:
        return tf.cond(
            self.weight > 0,
            lambda: NextToken.top_k(self, k, blocked),
            lambda: self.given_post.top_k(k, blocked),
        )

    def end_log_prob(self) -> tf.Tensor:
        prior = tf.maximum(self.given_nothing.end_log_prob(), _RAREST)
        return self.given_post.end_log_prob() - self.weight * prior
