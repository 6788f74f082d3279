"""The generator as a decoding step."""

from typing import Any, NamedTuple

import tensorflow as tf

from trainer.data.sentences import END
from trainer.decoding.step import NextToken, State, Step
from trainer.models.layers.distribution import ExtendedVocabulary, TokenDistribution
from trainer.models.seq2seq.generator import EncoderOutput, Generator
from trainer.models.seq2seq.next_token import Bonus, GeneratorScores

_SLOT_DECAY = 0.85  # A graph's slots run from its best triple to its worst.


class _State(NamedTuple):
    hidden: tf.Tensor  # [n, decoder size]
    previous: tf.Tensor  # [n]: the last token.
    bonuses: Any  # [n, triples]: what each triple has left to give; () without a bonus.


class GeneratorStep(Step):
    """Its tokens are columns of the extended vocabulary, which `ids` turns back into ids.

    `jitter` [posts, positions, size] is added to the features that tokens are predicted from.

    `entity_bonus` favours the words that a post's triples offer, until each has been said: the
    triple in slot j adds `entity_bonus` · 0.85^j to its neighbour's score. Without it a search
    seldom takes an entity, whose chance is shared among many entities and positions.
    """

    def __init__(
        self,
        model: Generator,
        context: EncoderOutput,
        jitter: tf.Tensor | None = None,
        entity_bonus: float = 0.0,
    ) -> None:
        self.model, self.jitter, self.entity_bonus = model, jitter, entity_bonus
        self.projection = model.embedding.projection()
        self._extended, self._bonuses = None, ()
        if context.graphs is not None and entity_bonus:
            _, slots, facts = context.graphs.layout()
            bonuses = entity_bonus * _SLOT_DECAY ** tf.cast(slots, tf.float32)
            self._bonuses = tf.where(facts, bonuses, 0.0)
        if (sources := model.sources(context)) is not None:
            self._extended = ExtendedVocabulary.of(model.embedding.vocabulary_size, sources)
        self.context = context._replace(tokens=self._columns(context.tokens))
        if context.graphs is not None:
            graphs = context.graphs._replace(neighbours=self._columns(context.graphs.neighbours))
            self.context = self.context._replace(graphs=graphs)

    def start(self) -> State:
        hidden = self.model.start(self.context)
        return _State(hidden, tf.fill(tf.shape(hidden)[:1], END), self._bonuses)

    def predict(self, state: State, origins: tf.Tensor, position: tf.Tensor) -> NextToken:
        bonus = None
        if tf.is_tensor(state.bonuses):
            bonus = Bonus(self._neighbours(origins), state.bonuses, self.entity_bonus)
        predicted = self.distribution(state.hidden, state.previous, origins, position)
        return GeneratorScores(predicted, bonus)

    def advance(self, state: State, origins: tf.Tensor, tokens: tf.Tensor) -> State:
        bonuses, ids = state.bonuses, tokens
        if tf.is_tensor(bonuses):
            bonuses *= tf.cast(self._neighbours(origins) != tokens[:, None], tf.float32)
        if self._extended is not None:
            ids = self._extended.take(origins).ids(tokens[:, None])[:, 0]
        # Graph pruning removes the parts of the context that are taken here and not used.
        context, vectors = self.context.take(origins), self.model.embedding(ids)
        return _State(self.model.advance(context, state.hidden, vectors, tokens), tokens, bonuses)

    def distribution(
        self, hidden: tf.Tensor, previous: tf.Tensor, origins: tf.Tensor, position: tf.Tensor
    ) -> TokenDistribution:
        states, previous = tf.expand_dims(hidden, 1), tf.expand_dims(previous, 1)
        predicted = self.model.read(self.context.take(origins), states, previous, self.projection)
        if self.jitter is None:
            return predicted
        jitter = tf.gather(self.jitter[:, position], origins)[:, None]
        return predicted._replace(features=predicted.features + jitter)

    def ids(self, tokens: tf.Tensor, origins: tf.Tensor | None = None) -> tf.Tensor:
        """[rows, n] -> [rows, n]. Without `origins`, there is a row for each post."""
        if self._extended is None:
            return tokens
        return (self._extended if origins is None else self._extended.take(origins)).ids(tokens)

    def _columns(self, ids: tf.Tensor) -> tf.Tensor:
        return ids if self._extended is None else self._extended.columns(ids)

    def _neighbours(self, origins: tf.Tensor) -> tf.Tensor:
        assert self.context.graphs is not None
        return tf.gather(self.context.graphs.neighbours, origins)
