"""The generator as a decoding step."""

import tensorflow as tf

from trainer.decoding.step import NextToken, State, Step
from trainer.models.layers.distribution import ExtendedVocabulary, TokenDistribution
from trainer.models.seq2seq.generator import EncoderOutput, Generator
from trainer.models.seq2seq.next_token import Bonus, GeneratorScores

_SLOT_DECAY = 0.85  # A graph's slots run from its best triple to its worst.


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
        if (graphs := context.graphs) is not None:
            if entity_bonus:
                _, slots, facts = graphs.layout()
                bonuses = entity_bonus * _SLOT_DECAY ** tf.cast(slots, tf.float32)
                self._bonuses = tf.where(facts, bonuses, 0.0)
            self._extended = ExtendedVocabulary.of(
                model.embedding.vocabulary_size, graphs.neighbours
            )
            columns = self._extended.columns(graphs.neighbours)
            context = context._replace(graphs=graphs._replace(neighbours=columns))
        self.context = context

    def start(self) -> State:
        """The decoder's state, and the bonus [posts, triples] that each triple has left to give."""
        return self.model.start(self.context), self._bonuses

    def predict(self, state: State, origins: tf.Tensor, position: tf.Tensor) -> NextToken:
        bonus = None
        if tf.is_tensor(state[1]):
            bonus = Bonus(self._neighbours(origins), state[1], self.entity_bonus)
        return GeneratorScores(self.distribution(state[0], origins, position), bonus)

    def advance(self, state: State, origins: tf.Tensor, tokens: tf.Tensor) -> State:
        hidden, bonuses = state
        if tf.is_tensor(bonuses):
            bonuses *= tf.cast(self._neighbours(origins) != tokens[:, None], tf.float32)
        # Graph pruning removes the parts of the context that are taken here and not used.
        vectors = self.model.embedding(tokens)
        return self.model.advance(self.context.take(origins), hidden, vectors, tokens), bonuses

    def distribution(
        self, hidden: tf.Tensor, origins: tf.Tensor, position: tf.Tensor
    ) -> TokenDistribution:
        context, first = self.context.take(origins), tf.equal(position, [0])
        predicted = self.model.read(context, tf.expand_dims(hidden, 1), first, self.projection)
        if self.jitter is None:
            return predicted
        jitter = tf.gather(self.jitter[:, position], origins)[:, None]
        return predicted._replace(features=predicted.features + jitter)

    def ids(self, tokens: tf.Tensor) -> tf.Tensor:
        """[posts, n] -> [posts, n]"""
        return tokens if self._extended is None else self._extended.ids(tokens)

    def _neighbours(self, origins: tf.Tensor) -> tf.Tensor:
        assert self.context.graphs is not None
        return tf.gather(self.context.graphs.neighbours, origins)
