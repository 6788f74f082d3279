"""Replies to posts, from ids to ids: plans, searches, and chooses among drafts."""

from typing import NamedTuple

import tensorflow as tf

from trainer.config import DecodeConfig
from trainer.data.sentences import END, PAD
from trainer.decoding import drafts
from trainer.decoding.choosers import Best, Chooser, Sample
from trainer.decoding.entity_bonus import EntityBonus
from trainer.decoding.rules import Rules
from trainer.decoding.search import Found, search
from trainer.decoding.steps import AntiLanguageModel, ModelStep, Step
from trainer.model.generator import Context, Generator
from trainer.model.likelihood import reply_log_prob
from trainer.model.noise import uniform_by_key

SUGGESTIONS = 3
_LEAST_SUGGESTION_DRAFTS = 4
_WORD_STREAM, _LATENT_STREAM = 0, 1


class Replies(NamedTuple):
    words: tf.Tensor  # [rows, longest]
    log_probs: tf.Tensor  # [rows]: log P(topic) + log P(reply | plan).
    topics: tf.Tensor  # [rows]; -1 without a topic picker.


class Steering(NamedTuple):
    """One value for each row, already within range."""

    temperatures: tf.Tensor
    limits: tf.Tensor
    topics: tf.Tensor  # -1: the model picks.
    first_words: tf.Tensor  # PAD: the model picks.


class Weights(NamedTuple):
    """MMI-anti's λ, γ and β. They may be tensors, so that tuning them traces only once."""

    anti_lm_weight: float
    anti_lm_words: int
    length_bonus: float


class Planned(NamedTuple):
    context: Context
    topics: tf.Tensor
    topic_log_probs: tf.Tensor
    keys: tf.Tensor


class Replier:
    """`keys` [rows] int64 are the only source of randomness."""

    def __init__(
        self, model: Generator, config: DecodeConfig, weights: Weights | None = None
    ) -> None:
        self.model, self.config = model, config
        self.weights = weights or Weights(
            config.anti_lm_weight, config.anti_lm_words, config.length_bonus
        )
        self.contrasts = config.anti_lm_weight > 0 or config.tune_anti_lm
        self.entity_bonus = config.entity_bonus if model.reader is not None else 0.0

    def reply(self, posts: tf.Tensor, keys: tf.Tensor) -> Replies:
        """Decodes as the config says."""
        if self.config.drafts > 1:
            return drafts.best(*self._drafts(posts, keys, self.config.drafts))
        planned = self._plan(self.model.encode(posts), keys)
        return self._replies(planned, self._search(planned, self._configured_chooser(keys)))

    def steer(
        self, posts: tf.Tensor, keys: tf.Tensor, steering: Steering
    ) -> tuple[Replies, Context]:
        planned = self._plan(self.model.encode(posts), keys, steering.topics)

        def found(chooser: Chooser) -> Found:
            return self._search(planned, chooser, steering.limits, steering.first_words)

        result = tf.cond(
            tf.reduce_any(steering.temperatures > 0),
            lambda: found(self._sampler(steering.temperatures, keys)),
            lambda: found(Best()),
        )
        return self._replies(planned, result), planned.context

    def suggest(self, posts: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        """[rows, 3, longest]: replies from different plans that share few words, best first."""
        count = max(self.config.drafts, _LEAST_SUGGESTION_DRAFTS)
        replies, merits = self._drafts(posts, keys, count, own_topics=True)
        return drafts.varied(replies.words, merits, SUGGESTIONS)

    def _drafts(
        self, posts: tf.Tensor, keys: tf.Tensor, count: int, own_topics: bool = False
    ) -> tuple[Replies, tf.Tensor]:
        """`count` replies a post, each with a first word of its own, and their merits."""
        rows = tf.range(tf.shape(posts)[0] * count)
        origins, ranks = rows // count, rows % count
        keys = tf.gather(keys, origins) + tf.cast(ranks, tf.int64) * 1_000_003
        planned = self._plan(
            self.model.encode(posts).take(origins), keys, ranks=ranks if own_topics else None
        )
        step = self._step(planned.context)
        blocked = self._rules().blocked(tf.zeros([tf.size(rows), 0], tf.int32), tf.constant(0))
        openings = Best(count)(
            step.read(step.start(), rows, tf.constant(0)).bands(), blocked, rows, 0
        )
        first_words = drafts.distinct_first_words(openings, count)
        found = self._search(planned, self._configured_chooser(keys), first_words=first_words)
        replies = self._replies(planned, found)
        gains = replies.log_probs
        if self.config.relevance:
            gains -= self.config.relevance * self._blank_log_probs(planned, found.words)
        merits = drafts.merits(gains, found.words, tf.gather(posts, origins), self.config)
        by_post = tf.nest.map_structure(lambda t: drafts.by_post(t, count), (replies, merits))
        return by_post[0], by_post[1]

    def _plan(
        self,
        context: Context,
        keys: tf.Tensor,
        wanted: tf.Tensor | None = None,
        ranks: tf.Tensor | None = None,
    ) -> Planned:
        """Takes the wanted topic, or else the best (or the one of a given rank), and draws z."""
        planner, rows = self.model.planner, tf.shape(keys)
        if planner is None:
            return Planned(context, tf.fill(rows, -1), tf.zeros(rows), keys)
        log_probs = planner.topic_log_probs(context.summary)
        order = tf.argsort(self.config.topic_contrast * planner.log_shares - log_probs, stable=True)
        topics = (
            order[:, 0] if ranks is None else tf.gather(order, ranks % planner.topics, batch_dims=1)
        )
        topics = topics if wanted is None else tf.where(wanted >= 0, wanted, topics)
        normal = tf.math.ndtri(uniform_by_key(keys, planner.latent_size, _LATENT_STREAM))
        plan = planner(context.summary, topics, self.config.latent_scale * normal[:, None])
        plan = plan._replace(to_features=self.config.topic_emphasis * plan.to_features)
        shown = topics if planner.topics > 1 else tf.fill(rows, -1)
        return Planned(
            context._replace(plan=plan), shown, tf.gather(log_probs, topics, batch_dims=1), keys
        )

    def _search(
        self,
        planned: Planned,
        chooser: Chooser,
        limits: tf.Tensor | None = None,
        first_words: tf.Tensor | None = None,
    ) -> Found:
        limits = (
            tf.fill(tf.shape(planned.keys), self.config.max_words) if limits is None else limits
        )
        step, rules = self._step(planned.context), self._rules(first_words)
        return search(step, chooser, rules, limits, self.weights.length_bonus)

    def _replies(self, planned: Planned, found: Found) -> Replies:
        scores = (
            reply_log_prob(self.model, planned.context, found.words)
            if self.contrasts or self.entity_bonus
            else found.scores
        )
        return Replies(found.words, scores + planned.topic_log_probs, planned.topics)

    def _step(self, context: Context) -> Step:
        step: Step = ModelStep(self.model, context)
        if self.contrasts:
            blank_step = ModelStep(self.model, self._blank(context))
            step = AntiLanguageModel(
                step, blank_step, self.weights.anti_lm_weight, self.weights.anti_lm_words
            )
        if self.entity_bonus and context.graphs is not None:
            step = EntityBonus(step, context.graphs, self.entity_bonus)
        return step

    def _blank(self, context: Context) -> Context:
        """The context of an empty post, under the same plan."""
        blank = self.model.encode(tf.constant([[END]])).take(
            tf.zeros(tf.shape(context.summary)[:1], tf.int32)
        )
        return blank._replace(plan=context.plan)

    def _blank_log_probs(self, planned: Planned, words: tf.Tensor) -> tf.Tensor:
        """log P(topic, reply) with no post. A word that only a triple offers counts as unknown."""
        log_probs = reply_log_prob(self.model, self._blank(planned.context), words)
        if self.model.planner is None:
            return log_probs
        return log_probs + tf.gather(self.model.planner.log_shares, tf.maximum(planned.topics, 0))

    def _rules(self, first_words: tf.Tensor | None = None) -> Rules:
        return Rules(self.config.min_words, self.config.no_repeat, first_words)

    def _configured_chooser(self, keys: tf.Tensor) -> Chooser:
        if self.config.temperature > 0:
            return self._sampler(tf.fill(tf.shape(keys), self.config.temperature), keys)
        return Best(self.config.beam_size)

    def _sampler(self, temperatures: tf.Tensor, keys: tf.Tensor) -> Sample:
        uniforms = uniform_by_key(keys, self.config.max_words + 1, _WORD_STREAM)
        return Sample(temperatures, uniforms, self.config.top_p)


def post_keys(posts: tf.Tensor, seeds: tf.Tensor | int = 0) -> tf.Tensor:
    """A key for each post and seed. Padding adds nothing, so batch-mates do not change it."""
    places = tf.range(1, tf.shape(posts, tf.int64)[1] + 1) * 7919
    mixed = tf.where(posts != PAD, (tf.cast(posts, tf.int64) + places) ** 2 % 2_147_483_647, 0)
    return tf.reduce_sum(mixed, 1) * 4099 + tf.cast(seeds, tf.int64) * 1_000_000_007
