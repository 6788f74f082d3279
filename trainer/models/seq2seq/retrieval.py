"""Looks up the graph of each word of a post, and gives its triples vectors."""

from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from trainer.config.schema import KnowledgeConfig
from trainer.data.sentences import PAD
from trainer.models.layers.dense import Dense
from trainer.models.layers.embedding import TiedEmbedding


class GraphTables(NamedTuple):
    """A knowledge base by word id. Triples are read from the word towards its neighbour."""

    neighbours: np.ndarray  # [ids, slots]; PAD in an empty slot.
    relations: np.ndarray  # [ids, slots]: 2r if the word is the head, 2r + 1 if it is the tail.
    content: np.ndarray  # [ids]
    entity_vectors: np.ndarray  # [ids, size], from TransE.
    relation_vectors: np.ndarray  # [relations, size], from TransE.


class Retrieved(NamedTuple):
    """The graphs of a batch's distinct words. Graph 0 is empty, and stands for no graph."""

    heads: tf.Tensor  # [distinct, slots, size]
    relations: tf.Tensor
    tails: tf.Tensor
    neighbours: tf.Tensor  # [distinct, slots]
    of_words: tf.Tensor  # [n]: the graph of each of the batch's distinct words.
    of_posts: tf.Tensor  # [rows, graphs]: a post's graphs, then zeros.
    words: tf.Tensor  # [distinct]


class Retriever(keras.Layer):
    """k = (h, r, t) = MLP(TransE(head, relation, tail)), once for each distinct word of a batch."""

    def __init__(self, tables: GraphTables, config: KnowledgeConfig, embedding_size: int) -> None:
        super().__init__(name="retriever")
        self.self_loops, self.word_embeddings = config.self_loops, config.word_embeddings
        # In TransE a reversed relation is its negative, and a self-loop is zero.
        forward, size = tables.relation_vectors, tables.relation_vectors.shape[1]
        directed = np.stack([forward, -forward], 1).reshape(-1, size)
        self.transe_relations = tf.constant(np.pad(directed, [(0, 1), (0, 0)]), tf.float32)
        self.transe_entities = tf.constant(tables.entity_vectors, tf.float32)
        self.neighbours = tf.constant(tables.neighbours, tf.int32)
        self.relations = tf.constant(tables.relations, tf.int32)
        has_graph = (tables.neighbours[:, 0] != PAD) | (tables.content & config.self_loops)
        self.has_graph = tf.constant(np.append(has_graph, config.self_loops))
        inputs = size + embedding_size * config.word_embeddings
        self.entity_mlp = Dense("entity_mlp", inputs, config.size, activation="tanh")
        self.relation_mlp = Dense("relation_mlp", size, config.size)
        spread = keras.initializers.RandomNormal(stddev=0.3)
        self.relation_bias = self.add_weight(
            (len(directed) + 1, config.size), spread, name="relation_bias"
        )
        self.built = True

    def call(
        self, distinct: tf.Tensor, places: tf.Tensor, *, embedding: TiedEmbedding
    ) -> Retrieved:
        """The posts are the words `distinct` [n] at `places` [rows, words]."""
        has_graph = tf.gather(self.has_graph, tf.minimum(distinct, self.neighbours.shape[0]))
        words, graphs = tf.unique(tf.concat([[PAD], tf.where(has_graph, distinct, PAD)], 0))
        of_words = graphs[1:]
        filled = tf.gather(tf.cast(has_graph, tf.int32), places)
        most = tf.maximum(tf.reduce_max(tf.reduce_sum(filled, 1)), 1)
        firsts = tf.gather(places, tf.math.top_k(filled, most).indices, batch_dims=1)
        neighbours, relations = self._slots(words)
        relation_table = self.relation_mlp(self.transe_relations) + self.relation_bias
        tails = self._entities(neighbours, embedding)
        return Retrieved(
            tf.broadcast_to(self._entities(words, embedding)[:, None], tf.shape(tails)),
            tf.gather(tf.tanh(relation_table), relations),
            tails,
            neighbours,
            of_words,
            tf.gather(of_words, firsts),
            words,
        )

    def _slots(self, words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        neighbours = tf.gather(self.neighbours, self._listed(words))
        relations = tf.gather(self.relations, self._listed(words))
        if not self.self_loops:
            return neighbours, relations
        loop = self.transe_relations.shape[0] - 1
        looped = tf.pad(relations, [(0, 0), (0, 1)], constant_values=loop)
        return tf.concat([neighbours, words[:, None]], 1), looped

    def _entities(self, ids: tf.Tensor, embedding: TiedEmbedding) -> tf.Tensor:
        vectors = tf.cast(tf.gather(self.transe_entities, self._listed(ids)), self.compute_dtype)
        if self.word_embeddings:
            vectors = tf.concat([vectors, tf.stop_gradient(embedding(ids))], -1)
        return self.entity_mlp(vectors)

    def _listed(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.where(ids < self.neighbours.shape[0], ids, PAD)
