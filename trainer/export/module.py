"""The text-to-text module. This one object is both evaluated and exported."""

import json

import tensorflow as tf

from trainer.config import Config
from trainer.data import text
from trainer.data.prepared import Prepared
from trainer.data.sentences import PAD, UNKNOWN
from trainer.decoding.replier import SUGGESTIONS, Replier, Steering, Weights, post_keys
from trainer.export.facts import Facts
from trainer.export.halves import Method, Outputs, in_halves
from trainer.export.spelling import Encoded, Speller
from trainer.model.generator import Generator
from trainer.model.likelihood import log_likelihood

MOST_SCORED_WORDS = 512
MOST_TEMPERATURE = 100.0


class TextToText:
    """No row can fail a batch: values out of range are clamped, or left to the model."""

    def __init__(
        self, model: Generator, data: Prepared, config: Config, weights: Weights | None = None
    ) -> None:
        self.model, self.config = model, config
        self.replier = Replier(model, config.decode, weights)
        lexicon = data.dialogues.lexicon
        graph = data.graph if model.reader is not None else None
        entities = graph.entities if graph else []
        self.speller = Speller(
            lexicon.words[: lexicon.size] + entities, lexicon.spellings + entities
        )
        self.facts = None
        if graph and model.gate is not None:
            self.facts = Facts(graph, favoured=config.decode.entity_bonus > 0)
        self.topics = data.topics.key_words if data.topics and len(data.topics.sizes) > 1 else []
        self.signatures = {
            "serving_default": _signature(in_halves(self.reply), post=tf.string),
            "generate": _signature(
                in_halves(self.generate),
                post=tf.string,
                temperature=tf.float32,
                seed=tf.int32,
                max_words=tf.int32,
                topic=tf.int32,
                first_word=tf.string,
            ),
            "suggest": _signature(in_halves(self.suggest), post=tf.string),
            "score": _signature(self.score, post=tf.string, reply=tf.string),
            "describe": _signature(self.describe, first_word=tf.string),
        }

    def reply(self, post: tf.Tensor) -> Outputs:
        posts = self._posts(post)
        replies = self.replier.reply(posts.ids, post_keys(posts.ids))
        return {"reply": self._spell(replies.words, posts), "log_prob": replies.log_probs}

    def generate(
        self,
        post: tf.Tensor,
        temperature: tf.Tensor,
        seed: tf.Tensor,
        max_words: tf.Tensor,
        topic: tf.Tensor,
        first_word: tf.Tensor,
    ) -> Outputs:
        posts, limit = self._posts(post), self.config.decode.max_words
        steering = Steering(
            temperatures=tf.where(temperature > 0, tf.minimum(temperature, MOST_TEMPERATURE), 0.0),
            limits=tf.where(max_words > 0, tf.minimum(max_words, limit), limit),
            topics=tf.where(topic < len(self.topics), topic, -1),
            first_words=self._first_words(first_word),
        )
        replies, context = self.replier.steer(posts.ids, post_keys(posts.ids, seed), steering)
        triples = tf.fill(tf.shape(post), "")
        if self.facts is not None:
            triples = self.facts.copied(self.model, context, replies.words)
        reply = self._spell(replies.words, posts)
        return {
            "reply": reply,
            "log_prob": replies.log_probs,
            "topic": replies.topics,
            "triples": triples,
        }

    def suggest(self, post: tf.Tensor) -> Outputs:
        posts = self._posts(post)
        words = self.replier.suggest(posts.ids, post_keys(posts.ids))
        flat = tf.reshape(words, [tf.size(post) * SUGGESTIONS, tf.shape(words)[2]])
        return {"replies": tf.reshape(self._spell(flat, posts), [-1, SUGGESTIONS])}

    def score(self, post: tf.Tensor, reply: tf.Tensor) -> Outputs:
        replies = self.speller.encode(reply, MOST_SCORED_WORDS).ids
        return {
            "log_prob": log_likelihood(self.model, self._posts(post).ids, replies),
            "tokens": tf.math.count_nonzero(replies, 1, dtype=tf.int32),
        }

    def describe(self, first_word: tf.Tensor) -> Outputs:
        """What a client needs in order to check its steering before it sends it."""
        card = {
            "name": self.config.name,
            "topics": self.topics,
            "knowledge": self.facts is not None,
            "temperature": self.config.decode.temperature,
            "max_words": self.config.decode.max_words,
        }
        known = (self._first_words(first_word) != PAD) | (first_word == "")
        return {"known": known, "card": tf.fill(tf.shape(first_word), json.dumps(card))}

    def _posts(self, post: tf.Tensor) -> Encoded:
        return self.speller.encode(post, self.config.data.max_post_words)

    def _spell(self, words: tf.Tensor, posts: Encoded) -> tf.Tensor:
        copies_posts = self.model.gate is not None and self.config.knowledge.self_loops
        return self.speller.decode(words, posts if copies_posts else None)

    def _first_words(self, first_word: tf.Tensor) -> tf.Tensor:
        """The id of each text that is one word of the vocabulary, or else PAD."""
        words = tf.strings.strip(text.normalise(text.ending(first_word, 2)))
        ids = self.speller.table.lookup(text.lower(words))
        return tf.where((ids > UNKNOWN) & (ids < self.model.embedding.words), ids, PAD)


def _signature(method: Method, **inputs: tf.DType) -> tf.types.experimental.PolymorphicFunction:
    specs = [tf.TensorSpec([None], dtype, name) for name, dtype in inputs.items()]
    return tf.function(method, input_signature=specs, autograph=False)
