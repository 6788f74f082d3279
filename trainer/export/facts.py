"""Names the facts that a reply copied from."""

import tensorflow as tf

from trainer.data import text
from trainer.data.graph import Graph
from trainer.model.generator import Context, Generator


class Facts:
    def __init__(self, graph: Graph) -> None:
        self.texts = text.as_tensor([f"{fact}; " for fact in graph.facts])
        self.ids = tf.constant(graph.fact_ids, tf.int32)

    def copied(self, model: Generator, context: Context, replies: tf.Tensor) -> tf.Tensor:
        """[rows]: for each word more likely copied than generated, its heaviest triple."""
        words = model.predict(context, replies)
        assert words.copy is not None and context.graphs is not None
        generated, copied = words.by_route(replies, words.copy)
        weights = tf.where(words.copy.matches(replies), words.copy.weights, -1.0)
        places = tf.argmax(weights, -1, tf.int32)
        slots = tf.shape(weights)[2] // tf.shape(context.graphs.words)[1]
        heads, slot = tf.gather(context.graphs.words, places // slots, batch_dims=1), places % slots
        # The slot after the table's last is the self-loop, which is no fact.
        used = (copied > generated) & (slot < self.ids.shape[1])
        facts = tf.gather_nd(self.ids, tf.where(used[..., None], tf.stack([heads, slot], -1), 0))
        order = tf.range(tf.shape(facts)[1])
        earlier = (facts[:, :, None] == facts[:, None]) & used[:, None] & (order[:, None] > order)
        named = tf.where(used & ~tf.reduce_any(earlier, 2), tf.gather(self.texts, facts), "")
        return tf.strings.regex_replace(tf.strings.reduce_join(named, 1), "; $", "")
