"""Favours the words that a post's triples offer, until each has been said.

A search for the best word seldom takes an entity: the chance of one is shared among many entities
and positions, while a safe word holds all of its own.
"""

from functools import partial
from typing import NamedTuple

import tensorflow as tf

from trainer.decoding.steps import Choices, State, Step
from trainer.model.bands import Band, Scores, pick, spread
from trainer.model.knowledge import Graphs

_SLOT_DECAY = 0.85  # A graph's slots run from its best triple to its worst.


class EntityBonus(NamedTuple):
    """The triple in slot j adds `most` · 0.85^j to its neighbour's score, up to `most` in all."""

    step: Step
    graphs: Graphs
    most: float

    def start(self) -> State:
        """The wrapped state, and the bonus [rows, triples] that each triple has left to give."""
        _, slots, facts = self.graphs.layout()
        bonuses = self.most * _SLOT_DECAY ** tf.cast(slots, tf.float32)
        return self.step.start(), tf.where(facts, bonuses, 0.0)

    def read(self, state: State, origins: tf.Tensor, position: tf.Tensor) -> Choices:
        neighbours = tf.gather(self.graphs.neighbours, origins)
        return _Favoured(
            self.step.read(state[0], origins, position), neighbours, state[1], self.most
        )

    def advance(self, state: State, origins: tf.Tensor, words: tf.Tensor) -> State:
        unsaid = tf.gather(self.graphs.neighbours, origins) != words[:, None]
        return self.step.advance(state[0], origins, words), state[1] * tf.cast(unsaid, tf.float32)


class _Favoured(NamedTuple):
    plain: Choices
    neighbours: tf.Tensor  # [n, triples]
    bonuses: tf.Tensor
    most: float

    def log_prob(self, ids: tf.Tensor) -> tf.Tensor:
        return self.plain.log_prob(ids)

    def bands(self) -> list[Band]:
        def scores(band: Band, rows: tf.Tensor | None) -> Scores:
            span, values = band.scores(rows)
            bonuses = spread(span, pick(self.neighbours, rows), pick(self.bonuses, rows))
            return Scores(span, values + tf.minimum(bonuses, self.most))

        headroom = tf.minimum(tf.reduce_sum(self.bonuses, 1, keepdims=True), self.most)
        return [
            band._replace(ceiling=band.ceiling + headroom, scores=partial(scores, band))
            for band in self.plain.bands()
        ]
