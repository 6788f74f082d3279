"""Replies to posts, from ids to ids: plans, searches, and chooses among drafts."""

import copy
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import tensorflow as tf

from trainer.config.schema import DecodeConfig
from trainer.data.sentences import END
from trainer.decoding import reranking
from trainer.decoding.keys import uniform_by_key
from trainer.decoding.mmi import AntiLanguageModel, MmiSettings
from trainer.decoding.processors import Constraints, Forbids
from trainer.decoding.samplers import Sampler, TopK, configured_sampler, steered
from trainer.decoding.search import SearchResult, search
from trainer.decoding.step import Step
from trainer.decoding.suggestions import Alternatives
from trainer.export.signatures import Controls
from trainer.models.seq2seq.generator import EncoderOutput, Generator
from trainer.models.seq2seq.history import last_turns
from trainer.models.seq2seq.scoring import log_prob_given_topic, reply_log_prob
from trainer.models.seq2seq.step import GeneratorStep

_LATENT_STREAM = 1


class Replies(NamedTuple):
    ids: tf.Tensor  # [rows, longest]
    log_probs: tf.Tensor  # [rows]: the model's own log P(topic, reply | post).
    topics: tf.Tensor  # [rows]; 0 without a topic picker.


class _Planned(NamedTuple):
    context: EncoderOutput  # With the plan, if the model makes one.
    topics: tf.Tensor
    topic_log_probs: tf.Tensor
    keys: tf.Tensor


class Replier:
    """`keys` [rows] int64 are the only source of randomness."""

    def __init__(
        self, model: Generator, config: DecodeConfig, mmi: MmiSettings | None = None
    ) -> None:
        self.model, self.config = model, config
        self.mmi = mmi or MmiSettings(
            config.anti_lm_weight, config.anti_lm_words, config.length_bonus
        )
        self._contrasts = config.anti_lm_weight > 0 or config.tune_anti_lm
        self._entity_bonus = config.entity_bonus if model.reader is not None else 0.0
        self._steered = self._contrasts or self._entity_bonus > 0  # Whether scores are not log P.
        self._forbids: Forbids | None = None

    def avoiding(self, forbids: Forbids | None) -> Self:
        """For one batch of posts. `forbids` takes replies as ids."""
        careful = copy.copy(self)
        careful._forbids = forbids
        return careful

    def reply(self, posts: tf.Tensor, keys: tf.Tensor) -> Replies:
        """Decodes as the config says."""
        context, config = self.model.encode(posts), self.config
        if config.drafts == 1:
            planned = self._plan(context, keys)
            found = self._search(planned, configured_sampler(config, keys))
            return self._replies(context, planned.topics, found)
        planned, found = self._drafts(
            context, keys, config.drafts, partial(configured_sampler, config)
        )
        if self._steered:
            found = found._replace(scores=reply_log_prob(self.model, planned.context, found.tokens))
        log_probs = found.scores + planned.topic_log_probs
        if config.relevance:
            log_probs -= config.relevance * self._blank_log_probs(planned, found.tokens)
        repeated = tf.gather(last_turns(posts), tf.range(tf.size(log_probs)) // config.drafts)
        scores = reranking.draft_scores(log_probs, found.tokens, repeated, config.echo_penalty)
        drafts, scores = reranking.by_post(((planned.topics, found), scores), config.drafts)
        return self._replies(context, *reranking.best(drafts, scores), rescored=True)

    def steer(self, posts: tf.Tensor, keys: tf.Tensor, controls: Controls) -> Replies:
        """One greedy or sampled reply for each row. `controls.first_words` are ids, or PAD."""
        context = self.model.encode(posts)
        planned = self._plan(context, keys, controls.topics)

        def found(sampler: Sampler) -> SearchResult:
            return self._search(planned, sampler, controls.limits, controls.first_words)

        result = steered(found, self.config, controls.temperatures, keys)
        return self._replies(context, planned.topics, result)

    def alternatives(self, posts: tf.Tensor, keys: tf.Tensor, count: int) -> Alternatives:
        """`count` greedy replies to each post, each with its own first word and its own topic."""
        context = self.model.encode(posts)
        planned, found = self._drafts(context, keys, count, lambda _: TopK(), own_topics=True)
        context = planned.context._replace(plan=None)
        log_probs = self._replies(context, planned.topics, found).log_probs
        openings = self._own_log_probs(context, planned.topics, found.tokens[:, :1])
        return reranking.by_post(Alternatives(found.tokens, log_probs, openings), count)

    def _drafts(
        self,
        context: EncoderOutput,
        keys: tf.Tensor,
        count: int,
        sampler_of: Callable[[tf.Tensor], Sampler],
        own_topics: bool = False,
    ) -> tuple[_Planned, SearchResult]:
        """[rows · count]: `count` replies to each post, no two with the same first word."""
        rows = tf.range(tf.size(keys) * count)
        origins, ranks = rows // count, rows % count
        keys = tf.gather(keys, origins) + tf.cast(ranks, tf.int64) * 1_000_003
        planned = self._plan(context.take(origins), keys, ranks=ranks if own_topics else None)
        step, start = self._steps(planned.context)[1], tf.constant(0)
        blocked = self._constraints().blocked(tf.zeros([tf.size(rows), 0], tf.int32), start)
        openings = step.predict(step.start(), rows, start).top_k(count, blocked)
        first_tokens = reranking.distinct_first_tokens(openings, count)
        return planned, self._search(planned, sampler_of(keys), None, first_tokens, count)

    def _plan(
        self,
        context: EncoderOutput,
        keys: tf.Tensor,
        wanted: tf.Tensor | None = None,
        ranks: tf.Tensor | None = None,
    ) -> _Planned:
        """Takes the wanted topic, or else the best (or the one of a given rank), and draws z."""
        planner, rows = self.model.planner, tf.shape(keys)
        if planner is None:
            return _Planned(context, tf.zeros(rows, tf.int32), tf.zeros(rows), keys)
        log_probs = planner.topic_log_probs(context.summary)
        order = tf.argsort(self.config.topic_contrast * planner.log_shares - log_probs, stable=True)
        topics = (
            order[:, 0] if ranks is None else tf.gather(order, ranks % planner.topics, batch_dims=1)
        )
        topics = topics if wanted is None else tf.where(wanted >= 0, wanted, topics)
        normal = tf.math.ndtri(uniform_by_key(keys, planner.latent_size, _LATENT_STREAM))
        plan = planner(context.summary, topics, self.config.latent_scale * normal[:, None])
        plan = plan._replace(to_features=self.config.topic_emphasis * plan.to_features)
        topic_log_probs = tf.gather(log_probs, topics, batch_dims=1)
        return _Planned(context._replace(plan=plan), topics, topic_log_probs, keys)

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
            limits = tf.fill(tf.shape(planned.keys), self.config.max_words)
        own, step = self._steps(planned.context)
        constraints = self._constraints(first_tokens)
        if forbids := self._forbids:
            constraints = constraints._replace(
                forbids=lambda tokens, rows: forbids(own.ids(tokens, rows), rows // drafts)
            )
        found = search(step, sampler, constraints, limits, self.mmi.length_bonus)
        return found._replace(tokens=own.ids(found.tokens))

    def _replies(
        self, context: EncoderOutput, topics: tf.Tensor, found: SearchResult, rescored: bool = False
    ) -> Replies:
        """A search's scores hold its bonuses and a plan's emphasis, so the reply is read again."""
        exact = self.model.planner is None and (rescored or not self._steered)
        log_probs = found.scores if exact else self._own_log_probs(context, topics, found.tokens)
        return Replies(found.tokens, log_probs, topics)

    def _own_log_probs(
        self, context: EncoderOutput, topics: tf.Tensor, ids: tf.Tensor
    ) -> tf.Tensor:
        if (planner := self.model.planner) is None:
            return reply_log_prob(self.model, context, ids)
        of_topics = tf.gather(planner.topic_log_probs(context.summary), topics, batch_dims=1)
        return of_topics + log_prob_given_topic(self.model, context, topics, ids)

    def _steps(self, context: EncoderOutput) -> tuple[GeneratorStep, Step]:
        """The generator's own step, and the one that is searched."""
        own = GeneratorStep(self.model, context, entity_bonus=self._entity_bonus)
        if not self._contrasts:
            return own, own
        blank = GeneratorStep(self.model, self._blank(context))
        return own, AntiLanguageModel(own, blank, self.mmi, self.model.embedding.vocabulary_size)

    def _blank(self, context: EncoderOutput) -> EncoderOutput:
        """The context of an empty post, under the same plan."""
        rows = tf.zeros(tf.shape(context.summary)[:1], tf.int32)
        return self.model.encode(tf.constant([[END]])).take(rows)._replace(plan=context.plan)

    def _blank_log_probs(self, planned: _Planned, replies: tf.Tensor) -> tf.Tensor:
        """log P(topic, reply) with no post. A word that can only be copied counts as unknown."""
        log_probs = reply_log_prob(self.model, self._blank(planned.context), replies)
        if self.model.planner is None:
            return log_probs
        return log_probs + tf.gather(self.model.planner.log_shares, planned.topics)

    def _constraints(self, first_tokens: tf.Tensor | None = None) -> Constraints:
        given = None if first_tokens is None else first_tokens[:, None]
        return Constraints(self.config.min_words, self.config.no_repeat, given)
