"""The one encoder-decoder, with a slot for a planner and a slot for knowledge."""

from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from trainer.config.schema import Config
from trainer.data.sentences import PAD
from trainer.decoding.processors import IMPOSSIBLE
from trainer.models.layers.dense import Dense
from trainer.models.layers.distribution import Copy, TokenDistribution
from trainer.models.layers.embedding import Projection, TiedEmbedding
from trainer.models.layers.weights import RowBlocks
from trainer.models.seq2seq.decoder import Decoder
from trainer.models.seq2seq.encoder import Encoder
from trainer.models.seq2seq.knowledge import READERS, Graphs
from trainer.models.seq2seq.planner import Plan, Planner
from trainer.models.seq2seq.retrieval import GraphTables, Retriever
from trainer.training.rng import Rng, dropout

_LEAN = 3e-5  # From one triple to the next: far above rounding, and far below what is learnt.


class EncoderOutput(NamedTuple):
    """All that the decoder is given for each post."""

    memory: tf.Tensor  # [rows, words, decoder size]
    present: tf.Tensor  # [rows, words]
    summary: tf.Tensor  # [rows, 2 · encoder size]
    graphs: Graphs | None
    plan: Plan | None = None

    def take(self, rows: tf.Tensor) -> "EncoderOutput":
        return tf.nest.map_structure(lambda t: None if t is None else tf.gather(t, rows), self)


class Generator(keras.Layer):
    """After `encode` and `start`, two operations do all: `advance` takes the decoder's state past
    an input, and `read` turns states into distributions over the next token.
    """

    def __init__(
        self,
        config: Config,
        vocabulary_size: int,
        topic_shares: np.ndarray | None = None,
        tables: GraphTables | None = None,
        cudnn: bool = False,
    ) -> None:
        super().__init__()
        sizes = config.model
        self.rate = sizes.dropout
        self.embedding = TiedEmbedding(vocabulary_size, sizes.embedding_size, sizes.cutoffs)
        self.planner = self.retriever = self.reader = self.gate = None
        if topic_shares is not None:
            self.planner = Planner(topic_shares, config.planner, sizes)
        if tables is not None:
            self.retriever = Retriever(tables, config.knowledge, sizes.embedding_size)
            self.reader = READERS[config.knowledge.reader](config.knowledge, sizes)
        joined, read = (
            (self.reader.encoder_inputs, sum(self.reader.readout.values()))
            if self.reader
            else (0, 0)
        )
        readings = 2 * sizes.decoder_size + read
        if read:
            self.gate = Dense("gate", readings, 1, bias_initializer=keras.initializers.Constant(-3))
        self.feeds_context = config.knowledge.feed_context and read > 0
        fed = (sizes.decoder_size + read + 3 * config.knowledge.size) * self.feeds_context
        self.encoder = Encoder(sizes.embedding_size + joined, sizes, cudnn)
        self.decoder = Decoder(sizes.embedding_size + fed, readings, sizes, cudnn)
        self._sizes = sizes
        self.built = True

    def encode(self, posts: tf.Tensor, rng: Rng | None = None) -> EncoderOutput:
        """`posts` [rows, words] each end in an end mark; a blank post is that mark alone."""
        present, graphs = posts != PAD, None
        words, places = tf.unique(tf.reshape(posts, [-1]))
        vectors, places = self.embedding(words), tf.reshape(places, tf.shape(posts))
        if self.retriever is not None and self.reader is not None:
            graphs, joined = self.reader(self.retriever(words, places, embedding=self.embedding))
            vectors = vectors if joined is None else tf.concat([vectors, joined], -1)
        if rng is not None:
            # Under dropout each place has a vector of its own.
            dropped = dropout(tf.gather(vectors, places), self.rate, rng)
            vectors = tf.reshape(dropped, [-1, vectors.shape[-1]])
            places = tf.reshape(tf.range(tf.size(posts)), tf.shape(posts))
        lengths = tf.reduce_sum(tf.cast(present, tf.int32), 1)
        memory, summary = self.encoder(vectors, places, lengths)
        return EncoderOutput(memory, present, summary, graphs)

    def with_topics(self, context: EncoderOutput, topics: tf.Tensor) -> EncoderOutput:
        """Plans by topic alone, leaving the first word to the decoder."""
        if self.planner is None:
            return context
        return context._replace(plan=self.planner(context.summary, topics, None))

    def start(self, context: EncoderOutput) -> tf.Tensor:
        """[rows, decoder size]: the state that the first word is read from."""
        total = self.decoder.bridge(context.summary)
        if context.plan is not None:
            total += context.plan.to_state
        if self.reader is not None and context.graphs is not None:
            recalled = self.reader.to_state(context.graphs, context.summary)
            total = total if recalled is None else total + recalled
        return tf.tanh(total)

    def advance(
        self, context: EncoderOutput, state: tf.Tensor, vectors: tf.Tensor, words: tf.Tensor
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
        context: EncoderOutput,
        states: tf.Tensor,
        first: tf.Tensor,
        projection: Projection,
        rng: Rng | None = None,
    ) -> TokenDistribution:
        """The word distributions of `states` [rows, positions, size].

        `first` [positions] marks where the reply's first word is read.
        """
        readings, weights = self._attend(context, states)
        readings = dropout(tf.concat([states, readings], -1), self.rate, rng)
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
            copy = Copy(gate, _break_ties(tf.cast(weights, tf.float32)), neighbours)
        return TokenDistribution(projection, dropout(features, self.rate, rng), copy)

    def teacher_force(
        self, context: EncoderOutput, replies: tf.Tensor, rng: Rng | None = None
    ) -> tf.Tensor:
        """Teacher forcing: [rows, positions, size], the state before each word of `replies`."""
        state = self.start(context)
        inputs = replies[:, : tf.maximum(1, tf.shape(replies)[1] - 1)]
        vectors = dropout(self.embedding(inputs), self.rate, rng)
        states = tf.concat([state[:, None], self.advance(context, state, vectors, inputs)], 1)
        return states[:, : tf.shape(replies)[1]]

    def predict(
        self, context: EncoderOutput, replies: tf.Tensor, rng: Rng | None = None
    ) -> TokenDistribution:
        """The distribution before each word of `replies`."""
        states = self.teacher_force(context, replies, rng)
        return self.read(context, states, first_position(replies), self.embedding.projection(), rng)

    def row_blocks(self) -> RowBlocks:
        """The inputs that are joined before each matrix whose inputs depend on the config."""
        sizes, reader = self._sizes, self.reader
        word = {"word": sizes.embedding_size}
        graph = {"graph": reader.encoder_inputs} if reader else {}
        attended = {"post": sizes.decoder_size} | dict(reader.readout if reader else {})
        fed = attended | {"chosen": 3 * reader.size} if reader and self.feeds_context else {}
        read = {"state": sizes.decoder_size} | attended
        return {
            "encoder.forwards.kernel": word | graph,
            "encoder.backwards.kernel": word | graph,
            "encoder.to_memory.kernel": {"states": 2 * sizes.encoder_size} | word | graph,
            "decoder.gru.kernel": word | fed,
            "decoder.readout.kernel": read,
            "gate.kernel": read,
        }

    def _attend(
        self, context: EncoderOutput, states: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor | None]:
        """[c; c^g; c^k], and the weight of each triple."""
        attended = self.decoder.attend(states, context.memory, context.present)
        if self.reader is None or context.graphs is None:
            return attended, None
        reading = self.reader.read(context.graphs, states)
        if reading is None:
            return attended, None
        return tf.concat([attended, reading.vector], -1), reading.weights

    def _fed_context(self, context: EncoderOutput, state: tf.Tensor, words: tf.Tensor) -> tf.Tensor:
        """CCM's extra input: the last position's contexts, and the triple that was chosen there."""
        assert context.graphs is not None
        offered = (context.graphs.neighbours == words[:, None]) & (words[:, None] != PAD)
        shares = tf.cast(offered, state.dtype)
        shares /= tf.maximum(tf.reduce_sum(shares, 1, keepdims=True), 1)
        chosen = tf.matmul(shares[:, None], context.graphs.triples)
        return tf.concat([self._attend(context, state[:, None])[0], chosen], -1)[:, 0]


def _break_ties(weights: tf.Tensor) -> tf.Tensor:
    """Tilts copy weights [rows, positions, triples] very slightly towards the earlier triples.

    Two unknown words have the same vector, and so the same weight. Rounding errors, which differ
    with the batch, would otherwise decide which is copied.
    """
    leaning = weights * tf.exp(-_LEAN * tf.range(tf.shape(weights)[2], dtype=tf.float32))
    return tf.math.divide_no_nan(leaning, tf.reduce_sum(leaning, 2, keepdims=True))


def first_position(replies: tf.Tensor) -> tf.Tensor:
    return tf.range(tf.shape(replies)[1]) == 0
