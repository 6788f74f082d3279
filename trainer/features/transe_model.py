"""TransE (Bordes et al. 2013): a relation is a translation from head to tail."""

import keras
import tensorflow as tf


class TransE(keras.layers.Layer):
    """d(h, r, t) = ‖h + r − t‖², where entity vectors have unit length. Always float32."""

    def __init__(self, entities: int, relations: int, size: int, seed: int) -> None:
        super().__init__(dtype="float32")
        self.entities = self.add_weight(
            (entities, size), keras.initializers.RandomNormal(stddev=size**-0.5, seed=seed)
        )
        self.relations = self.add_weight((relations, size), "zeros")

    def entity_vectors(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.math.l2_normalize(tf.gather(self.entities.value, ids), axis=-1)

    def call(
        self, triples: tf.Tensor, candidates: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Distances for triples [n, 3] and candidate entities [c].

        Returns those of the triples themselves [n], of the triples with each candidate as the
        head [n, c], and with each candidate as the tail [n, c].
        """
        heads, tails = self.entity_vectors(triples[:, 0]), self.entity_vectors(triples[:, 2])
        relations = tf.gather(self.relations.value, triples[:, 1])
        others = self.entity_vectors(candidates)
        return (
            tf.reduce_sum(tf.square(heads + relations - tails), axis=1),
            _distances(tails - relations, others),
            _distances(heads + relations, others),
        )


def _distances(points: tf.Tensor, units: tf.Tensor) -> tf.Tensor:
    lengths = tf.reduce_sum(tf.square(points), axis=1, keepdims=True)
    return tf.matmul(-2 * points, units, transpose_b=True) + (lengths + 1)
