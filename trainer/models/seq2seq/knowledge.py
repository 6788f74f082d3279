"""Three ways to read retrieved triples: MemNet, CopyNet and CCM (Zhou et al., 2018)."""

from typing import NamedTuple

import keras
import tensorflow as tf

from trainer.config.schema import KnowledgeConfig, ModelConfig
from trainer.data.sentences import PAD
from trainer.models.layers.attention import masked_softmax
from trainer.models.layers.dense import Dense
from trainer.models.seq2seq.retrieval import Retrieved


class Graphs(NamedTuple):
    """Each post's triples, graph after graph."""

    triples: tf.Tensor  # [rows, graphs · slots, 3 · size]: k = [h; r; t].
    neighbours: tf.Tensor  # [rows, graphs · slots]
    words: tf.Tensor  # [rows, graphs]: the post's word that retrieved the graph, or PAD.
    vectors: tf.Tensor | None = None  # [rows, graphs, 2 · size]: g.
    keys: tf.Tensor | None = None  # [rows, graphs, size]: U_b g.

    def layout(self) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Each triple's retrieving word [rows, triples], its slot [triples], and whether it is a
        fact [rows, triples], which an empty slot and a self-loop are not."""
        triples = tf.range(tf.shape(self.neighbours)[1])
        slots = tf.size(triples) // tf.shape(self.words)[1]
        words = tf.gather(self.words, triples // slots, axis=1)
        return words, triples % slots, (self.neighbours != PAD) & (self.neighbours != words)


class TripleAttention(NamedTuple):
    """What the decoder takes from the triples at each position."""

    vector: tf.Tensor  # [rows, positions, reader's readout size]
    weights: tf.Tensor  # [rows, positions, graphs · slots]


class MemoryReader(keras.Layer):
    """MemNet: reads all triples once, m = Σ softmax(kᵀ W h) k, into the decoder's first state."""

    encoder_inputs = 0  # How much it joins to each word of the post.

    def __init__(self, config: KnowledgeConfig, model: ModelConfig) -> None:
        super().__init__(name="reader")
        self.size = config.size
        # The sizes of what it gives the decoder at each position; nothing if it cannot copy.
        self.readout: dict[str, int] = {}
        self.add_layers(model)
        self.built = True

    def add_layers(self, model: ModelConfig) -> None:
        self.memory_query = Dense(
            "memory_query", 2 * model.encoder_size, 3 * self.size, use_bias=False
        )
        self.memory_out = Dense("memory_out", 3 * self.size, model.decoder_size, use_bias=False)

    def call(self, found: Retrieved) -> tuple[Graphs, tf.Tensor | None]:
        """The posts' graphs, and what to join to each word's embedding."""
        rows = tf.shape(found.of_posts)[0]
        triples = tf.gather(
            tf.concat([found.heads, found.relations, found.tails], -1), found.of_posts
        )
        slots = tf.shape(triples)[1] * tf.shape(triples)[2]
        return Graphs(
            tf.reshape(triples, [rows, slots, 3 * self.size]),
            tf.reshape(tf.gather(found.neighbours, found.of_posts), [rows, slots]),
            tf.gather(found.words, found.of_posts),
        ), None

    def to_state(self, graphs: Graphs, summary: tf.Tensor) -> tf.Tensor | None:
        return self.memory_out(
            _flat_attention(self.memory_query(summary)[:, None], graphs).vector[:, 0]
        )

    def read(self, graphs: Graphs, states: tf.Tensor) -> TripleAttention | None:
        return None


class CopyReader(MemoryReader):
    """CopyNet: MemNet, and at each position attention softmax(kᵀ W s) to copy a neighbour by."""

    def add_layers(self, model: ModelConfig) -> None:
        super().add_layers(model)
        self.readout = {"triples": 3 * self.size}
        self.triple_query = Dense("triple_query", model.decoder_size, 3 * self.size, use_bias=False)

    def read(self, graphs: Graphs, states: tf.Tensor) -> TripleAttention:
        return _flat_attention(self.triple_query(states), graphs)


class GraphReader(MemoryReader):
    """CCM: static attention within each graph, and dynamic attention over and within graphs."""

    def add_layers(self, model: ModelConfig) -> None:
        size = self.size
        self.encoder_inputs, self.readout = 2 * size, {"graphs": 2 * size, "triples": 3 * size}
        self.static_relation = Dense("static_relation", size, size, use_bias=False)
        self.static_ends = Dense("static_ends", 2 * size, size, use_bias=False)
        self.graph_query = Dense("graph_query", model.decoder_size, size, use_bias=False)
        self.graph_key = Dense("graph_key", 2 * size, size, use_bias=False)
        self.graph_score = Dense("graph_score", size, 1, use_bias=False)
        self.triple_query = Dense("triple_query", model.decoder_size, 3 * size, use_bias=False)

    def call(self, found: Retrieved) -> tuple[Graphs, tf.Tensor]:
        """β_n = (W_r r_n)ᵀ tanh(W_h h_n + W_t t_n);  g = Σ_n softmax(β)_n [h_n; t_n]."""
        ends = tf.concat([found.heads, found.tails], -1)
        products = self.static_relation(found.relations) * tf.tanh(self.static_ends(ends))
        weights = _attention(tf.reduce_sum(products, -1), found.neighbours != PAD)
        vectors = tf.reduce_sum(weights[:, :, None] * ends, 1)
        graphs = (
            super()
            .call(found)[0]
            ._replace(
                vectors=tf.gather(vectors, found.of_posts),
                keys=tf.gather(self.graph_key(vectors), found.of_posts),
            )
        )
        return graphs, tf.gather(vectors, found.of_words)

    def to_state(self, graphs: Graphs, summary: tf.Tensor) -> None:
        return None

    def read(self, graphs: Graphs, states: tf.Tensor) -> TripleAttention:
        """α^g = softmax(V_bᵀ tanh(W_b s + U_b g));  α^k = softmax(kᵀ W_c s) within each graph.

        The vector is [c^g; c^k] = [Σ α^g g; Σ α^g α^k k], and the weights are α^g α^k.
        """
        mixed = tf.tanh(self.graph_query(states)[:, :, None] + tf.expand_dims(graphs.keys, 1))
        graph_weights = _attention(self.graph_score(mixed)[..., 0], graphs.words[:, None] != PAD)
        scores = tf.matmul(self.triple_query(states), graphs.triples, transpose_b=True)
        rows, positions, count = tf.unstack(tf.shape(graph_weights))
        slots = tf.shape(scores)[2] // count
        present = tf.reshape(graphs.neighbours != PAD, [rows, 1, count, slots])
        within = masked_softmax(tf.reshape(scores, [rows, positions, count, slots]), present)
        weights = tf.reshape(graph_weights[..., None] * within, tf.shape(scores))
        contexts = tf.matmul(graph_weights, graphs.vectors), tf.matmul(weights, graphs.triples)
        return TripleAttention(tf.concat(contexts, -1), weights)


READERS = {"memory": MemoryReader, "copy": CopyReader, "graph": GraphReader}


def _flat_attention(queries: tf.Tensor, graphs: Graphs) -> TripleAttention:
    scores = tf.matmul(queries, graphs.triples, transpose_b=True)
    weights = _attention(scores, graphs.neighbours[:, None] != PAD)
    return TripleAttention(tf.matmul(weights, graphs.triples), weights)


def _attention(scores: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
    """A softmax over what is present; all zeros where nothing is."""
    return masked_softmax(scores, present) * tf.cast(present, scores.dtype)
