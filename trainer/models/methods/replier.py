"""Replies to posts that a generator has read: plans, searches, and chooses among drafts."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import tensorflow as tf

from trainer.config.schema import DecodeConfig
from trainer.decoding import reranking
from trainer.decoding.keys import uniform_by_key
from trainer.decoding.mmi import AntiLanguageModel
from trainer.decoding.processors import Constraints, Forbids
from trainer.decoding.samplers import Sampler, TopK, configured_sampler, steered
from trainer.decoding.search import SearchResult, search
from trainer.decoding.step import Step
from trainer.decoding.suggestions import Alternatives
from trainer.export.signatures import Controls
from trainer.models.methods.planner import Plan, Planner

_LATENT_STREAM = 1


class EncodedPosts(ABC):
    """What a generator has made of some posts. Replies are ids, with their end marks."""

    @property
    @abstractmethod
    def summary(self) -> tf.Tensor:
        """[rows, any]: what a planner reads."""

    @property
    @abstractmethod
    def vocabulary_size(self) -> int:
        """A step's later tokens can only be copied."""

    @abstractmethod
    def take(self, rows: tf.Tensor) -> Self: ...

    @abstractmethod
    def planned(self, plan: Plan) -> Self: ...

    @abstractmethod
    def blank(self) -> Self:
        """As many posts that say nothing, which give the language model P(reply)."""

    @abstractmethod
    def step(self) -> Step: ...

    @abstractmethod
    def log_probs(self, topics: tf.Tensor, replies: tf.Tensor) -> tf.Tensor:
        """[rows]: the model's own, for replies that were planned on `topics`."""

    @abstractmethod
    def opening_log_probs(self, topics: tf.Tensor, first: tf.Tensor) -> tf.Tensor:
        """The same for the first tokens [rows, 1] alone."""


class Replies(NamedTuple):
    ids: tf.Tensor  # [rows, longest]
    log_probs: tf.Tensor  # [rows]
    topics: tf.Tensor  # [rows]; 0 without a topic picker.


class _Planned(NamedTuple):
    posts: EncodedPosts  # With the plan, if the model makes one.
    topics: tf.Tensor
    step: Step


class Replier:
    """`keys` [rows] int64 are the only source of randomness."""

    def __init__(
        self, config: DecodeConfig, planner: Planner | None, no_loops: bool = False
    ) -> None:
        self.config, self.planner = config, planner
        self._constraints = Constraints(config.min_words, config.no_repeat, no_loops=no_loops)
        self._forbids: Forbids | None = None

    def avoiding(self, forbids: Forbids | None) -> Self:
        """`forbids` takes replies as ids."""
        careful = copy.copy(self)
        careful._forbids = forbids
        return careful

    def reply(self, posts: EncodedPosts, keys: tf.Tensor) -> Replies:
        """Decodes as the config says."""
        config = self.config
        if config.drafts == 1:
            planned = self._plan(posts, keys)
            return self._replies(planned, self._search(planned, configured_sampler(config, keys)))
        copies, drafts = self._drafts(
            posts, keys, config.drafts, partial(configured_sampler, config)
        )
        gains = drafts.log_probs
        if config.relevance:
            gains -= config.relevance * copies.blank().log_probs(drafts.topics, drafts.ids)
        if config.beam_size == 1 or config.temperature > 0:
            scores = reranking.per_token(gains, drafts.ids)
        else:  # By the beam's own measure.
            tokens = tf.math.count_nonzero(drafts.ids, 1, dtype=tf.float32)
            scores = gains + config.length_bonus * tokens
        return reranking.best(*reranking.by_post((drafts, scores), config.drafts))

    def steer(self, posts: EncodedPosts, keys: tf.Tensor, controls: Controls) -> Replies:
        """One greedy or sampled reply for each row. `controls.first_words` are ids [rows, any]."""
        planned = self._plan(posts, keys, controls.topics)

        def found(sampler: Sampler) -> SearchResult:
            return self._search(planned, sampler, controls.limits, controls.first_words)

        return self._replies(planned, steered(found, self.config, controls.temperatures, keys))

    def alternatives(self, posts: EncodedPosts, keys: tf.Tensor, count: int) -> Alternatives:
        """`count` greedy replies to each post, each with its own first token and its own topic."""
        copies, drafts = self._drafts(posts, keys, count, lambda _: TopK(), own_topics=True)
        openings = copies.opening_log_probs(drafts.topics, drafts.ids[:, :1])
        return reranking.by_post(Alternatives(drafts.ids, drafts.log_probs, openings), count)

    def _drafts(
        self,
        posts: EncodedPosts,
        keys: tf.Tensor,
        count: int,
        sampler_of: Callable[[tf.Tensor], Sampler],
        own_topics: bool = False,
    ) -> tuple[EncodedPosts, Replies]:
        """[rows · count]: copies of each post, and replies of which no two begin alike."""
        rows, start = tf.range(tf.size(keys) * count), tf.constant(0)
        origins, ranks = rows // count, rows % count
        keys = tf.gather(keys, origins) + tf.cast(ranks, tf.int64) * 1_000_003
        planned = self._plan(posts.take(origins), keys, ranks=ranks if own_topics else None)
        blocked = self._constraints.blocked(tf.zeros([tf.size(rows), 0], tf.int32), start)
        openings = planned.step.predict(planned.step.start(), rows, start).top_k(count, blocked)
        first_tokens = reranking.distinct_first_tokens(openings, count)[:, None]
        found = self._search(planned, sampler_of(keys), None, first_tokens, count)
        return planned.posts, self._replies(planned, found)

    def _plan(
        self,
        posts: EncodedPosts,
        keys: tf.Tensor,
        wanted: tf.Tensor | None = None,
        ranks: tf.Tensor | None = None,
    ) -> _Planned:
        """Takes the wanted topic, or else the best (or the one of a given rank), and draws z."""
        topics = tf.zeros(tf.shape(keys), tf.int32)
        if (planner := self.planner) is not None:
            log_probs = planner.topic_log_probs(posts.summary)
            order = tf.argsort(
                self.config.topic_contrast * planner.log_shares - log_probs, stable=True
            )
            ranks = topics if ranks is None else ranks % planner.topics
            topics = tf.gather(order, ranks, batch_dims=1)
            topics = topics if wanted is None else tf.where(wanted >= 0, wanted, topics)
            normal = tf.math.ndtri(uniform_by_key(keys, planner.latent_size, _LATENT_STREAM))
            latents = self.config.latent_scale * normal[:, None]
            posts = posts.planned(planner(posts.summary, topics, latents))
        step = posts.step()
        if weight := self.config.anti_lm_weight:
            step = AntiLanguageModel(
                step, posts.blank().step(), weight, self.config.anti_lm_words, posts.vocabulary_size
            )
        return _Planned(posts, topics, step)

    def _search(
        self,
        planned: _Planned,
        sampler: Sampler,
        limits: tf.Tensor | None = None,
        first_tokens: tf.Tensor | None = None,
        drafts: int = 1,
    ) -> SearchResult:
        """The result is in ids. `planned` has `drafts` rows for each post."""
        if limits is None:
            limits = tf.fill(tf.shape(planned.topics), self.config.max_words)
        step, constraints = planned.step, self._constraints._replace(first_tokens=first_tokens)
        if forbids := self._forbids:
            constraints = constraints._replace(
                forbids=lambda tokens, rows: forbids(step.ids(tokens, rows), rows // drafts)
            )
        found = search(step, sampler, constraints, limits, self.config.length_bonus)
        return found._replace(tokens=step.ids(found.tokens))

    def _replies(self, planned: _Planned, found: SearchResult) -> Replies:
        """A search's scores depend on a plan's z and on MMI's weight, so these are read again."""
        exact = self.planner is None and not self.config.anti_lm_weight
        log_probs = found.scores if exact else planned.posts.log_probs(planned.topics, found.tokens)
        return Replies(found.tokens, log_probs, planned.topics)
