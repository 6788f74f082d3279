"""The one encoder-decoder, with a slot for a planner and a slot for knowledge."""

from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from trainer.config import Config
from trainer.data.sentences import PAD
from trainer.model.component import IMPOSSIBLE, Dense
from trainer.model.decoder import Decoder
from trainer.model.embedding import Projection, TiedEmbedding
from trainer.model.encoder import Encoder
from trainer.model.knowledge import READERS, Graphs
from trainer.model.noise import Noise, dropout
from trainer.model.planner import Plan, Planner
from trainer.model.retrieval import GraphTables, Retriever
from trainer.model.words import Copy, Words

_LEAN = 3e-5  # From one triple to the next: far above rounding, and far below what is learnt.


class Context(NamedTuple):
    """All that the decoder is given for each post."""

    memory: tf.Tensor  # [rows, words, decoder size]
    present: tf.Tensor  # [rows, words]
    summary: tf.Tensor  # [rows, 2 · encoder size]
    graphs: Graphs | None
    plan: Plan | None = None

    def take(self, rows: tf.Tensor) -> "Context":
        return tf.nest.map_structure(lambda t: None if t is None else tf.gather(t, rows), self)


class Generator(keras.Layer):
    """After `encode` and `start`, everything is done by two operations: `advance` and `read`."""

    def __init__(
        self,
        config: Config,
        words: int,
        topic_shares: np.ndarray | None = None,
        tables: GraphTables | None = None,
        cudnn: bool = False,
    ) -> None:
        super().__init__()
        sizes = config.model
        self.rate = sizes.dropout
        self.embedding = TiedEmbedding(words, sizes.embedding_size, sizes.cutoffs)
        self.planner = self.retriever = self.reader = self.gate = None
        if topic_shares is not None:
            self.planner = Planner(topic_shares, config.planner, sizes)
        if tables is not None:
            self.retriever = Retriever(tables, config.knowledge, sizes.embedding_size)
            self.reader = READERS[config.knowledge.reader](config.knowledge, sizes)
        joined, read = (
            (self.reader.encoder_inputs, self.reader.reading_size) if self.reader else (0, 0)
        )
        readings = 2 * sizes.decoder_size + read
        if read:
            self.gate = Dense(readings, 1, bias_initializer=keras.initializers.Constant(-3))
        self.feeds_context = config.knowledge.feed_context and read > 0
        fed = (sizes.decoder_size + read + 3 * config.knowledge.size) * self.feeds_context
        self.encoder = Encoder(sizes.embedding_size + joined, sizes, cudnn)
        self.decoder = Decoder(sizes.embedding_size + fed, readings, sizes, cudnn)
        self.built = True

    def encode(self, posts: tf.Tensor, noise: Noise | None = None) -> Context:
        """`posts` [rows, words] each end in an end mark; a blank post is that mark alone."""
        present, graphs = posts != PAD, None
        words, places = tf.unique(tf.reshape(posts, [-1]))
        vectors, places = self.embedding(words), tf.reshape(places, tf.shape(posts))
        if self.retriever is not None and self.reader is not None:
            graphs, joined = self.reader(self.retriever(words, places, embedding=self.embedding))
            vectors = vectors if joined is None else tf.concat([vectors, joined], -1)
        if noise is not None:
            # Under dropout each place has a vector of its own.
            dropped = dropout(tf.gather(vectors, places), self.rate, noise)
            vectors = tf.reshape(dropped, [-1, vectors.shape[-1]])
            places = tf.reshape(tf.range(tf.size(posts)), tf.shape(posts))
        lengths = tf.reduce_sum(tf.cast(present, tf.int32), 1)
        memory, summary = self.encoder(vectors, places, lengths)
        return Context(memory, present, summary, graphs)

    def with_topics(self, context: Context, topics: tf.Tensor) -> Context:
        """Plans by topic alone, leaving the first word to the decoder."""
        if self.planner is None:
            return context
        return context._replace(plan=self.planner(context.summary, topics, None))

    def start(self, context: Context) -> tf.Tensor:
        """[rows, decoder size]: the state that the first word is read from."""
        total = self.decoder.bridge(context.summary)
        if context.plan is not None:
            total += context.plan.to_state
        if self.reader is not None and context.graphs is not None:
            recalled = self.reader.to_state(context.graphs, context.summary)
            total = total if recalled is None else total + recalled
        return tf.tanh(total)

    def advance(
        self, context: Context, state: tf.Tensor, vectors: tf.Tensor, words: tf.Tensor
    ) -> tf.Tensor:
        """The state after one input vector [rows, size], or after each of [rows, positions, size].

        `words` are the ids that the vectors stand for; only context feeding looks at them.
        """
        one = vectors.shape.rank == 2
        if self.feeds_context and not one:
            inputs = tf.transpose(vectors, [1, 0, 2]), tf.transpose(words)
            states = tf.scan(lambda last, now: self.advance(context, last, *now), inputs, state)
            return tf.transpose(states, [1, 0, 2])
        if context.plan is not None:
            vectors += context.plan.to_inputs if one else context.plan.to_inputs[:, None]
        if self.feeds_context:
            vectors = tf.concat([vectors, self._fed_context(context, state, words)], -1)
        return self.decoder(state, vectors)

    def read(
        self,
        context: Context,
        states: tf.Tensor,
        first: tf.Tensor,
        projection: Projection,
        noise: Noise | None = None,
    ) -> Words:
        """The word distributions of `states` [rows, positions, size].

        `first` [positions] marks where the reply's first word is read.
        """
        readings, weights = self._attend(context, states)
        readings = dropout(tf.concat([states, readings], -1), self.rate, noise)
        features = self.decoder.features(readings)
        if context.plan is not None:
            features += context.plan.to_features
            if context.plan.first_features is not None:
                features = tf.where(first[:, None], context.plan.first_features, features)
        copy = None
        if self.gate is not None and context.graphs is not None:
            neighbours = context.graphs.neighbours
            gate = tf.cast(self.gate(readings)[..., 0], tf.float32)
            gate = tf.where(tf.reduce_any(neighbours != PAD, 1, keepdims=True), gate, IMPOSSIBLE)
            copy = Copy(gate, _untied(tf.cast(weights, tf.float32)), neighbours)
        return Words(projection, dropout(features, self.rate, noise), copy)

    def follow(self, context: Context, replies: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """Teacher forcing: [rows, positions, size], the state before each word of `replies`."""
        state = self.start(context)
        spoken = replies[:, : tf.maximum(1, tf.shape(replies)[1] - 1)]
        vectors = dropout(self.embedding(spoken), self.rate, noise)
        states = tf.concat([state[:, None], self.advance(context, state, vectors, spoken)], 1)
        return states[:, : tf.shape(replies)[1]]

    def predict(self, context: Context, replies: tf.Tensor, noise: Noise | None = None) -> Words:
        """The distribution before each word of `replies`."""
        states = self.follow(context, replies, noise)
        return self.read(
            context, states, first_position(replies), self.embedding.projection(), noise
        )

    def _attend(self, context: Context, states: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor | None]:
        """[c; c^g; c^k], and the weight of each triple."""
        attended = self.decoder.attend(states, context.memory, context.present)
        if self.reader is None or context.graphs is None:
            return attended, None
        reading = self.reader.read(context.graphs, states)
        if reading is None:
            return attended, None
        return tf.concat([attended, reading.vector], -1), reading.weights

    def _fed_context(self, context: Context, state: tf.Tensor, words: tf.Tensor) -> tf.Tensor:
        """CCM's extra input: the last position's contexts, and the triple that was chosen there."""
        assert context.graphs is not None
        offered = (context.graphs.neighbours == words[:, None]) & (words[:, None] != PAD)
        shares = tf.cast(offered, state.dtype)
        shares /= tf.maximum(tf.reduce_sum(shares, 1, keepdims=True), 1)
        chosen = tf.matmul(shares[:, None], context.graphs.triples)
        return tf.concat([self._attend(context, state[:, None])[0], chosen], -1)[:, 0]


def _untied(weights: tf.Tensor) -> tf.Tensor:
    """Unknown words look alike. The first wins, or else rounding errors would choose."""
    leaning = weights * tf.exp(-_LEAN * tf.range(tf.shape(weights)[2], dtype=tf.float32))
    return tf.math.divide_no_nan(leaning, tf.reduce_sum(leaning, 2, keepdims=True))


def first_position(replies: tf.Tensor) -> tf.Tensor:
    return tf.range(tf.shape(replies)[1]) == 0
