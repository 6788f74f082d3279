"""The encoder-decoder as a text-to-text module."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf

from trainer.config.schema import Config
from trainer.data import text
from trainer.data.detokenizer import Detokenizer, Encoded
from trainer.data.sentences import END, PAD, UNKNOWN
from trainer.data.tokenizer import Format1Tokenizer, Tokenizer
from trainer.decoding.keys import post_keys
from trainer.decoding.suggestions import Suggester
from trainer.export.confidence import generator_signs
from trainer.export.signatures import (
    MOST_SCORED_TOKENS,
    SUGGESTIONS,
    Answers,
    Controls,
    Suggestions,
    TextToText,
)
from trainer.features.familiarity import Familiarity
from trainer.features.prepared import Prepared
from trainer.models.methods.replier import Replier, Replies
from trainer.models.seq2seq.encoded_posts import Seq2SeqPosts
from trainer.models.seq2seq.facts import Facts
from trainer.models.seq2seq.generator import Generator
from trainer.models.seq2seq.history import last_turns
from trainer.models.seq2seq.oracle_gate import oracle_gate_gains
from trainer.models.seq2seq.scoring import log_likelihood

_ALTERNATIVES = 5
_SCORED_AT_ONCE = 2048  # Reply tokens. Each takes a row of the softmax.


class Seq2SeqText(TextToText):
    def __init__(self, model: Generator, data: Prepared, config: Config) -> None:
        lexicon = data.dialogues.lexicon
        graph = data.graph if model.reader is not None else None
        super().__init__(config, data.topic_names, knowledge=model.copies_triples)
        vocabulary, entities = lexicon.words[: lexicon.size], graph.entities if graph else []
        self.model, self.replier = model, Replier(config.decode, model.planner)
        words, spellings = vocabulary + entities, lexicon.spellings + entities
        self.tokenizer = (Format1Tokenizer if config.data.tokenizer == "format_1" else Tokenizer)(
            words
        )
        self._detokenizer = Detokenizer(words, spellings, lexicon.exceptions, lexicon.size)
        self.resources = list(filter(None, [self.tokenizer.table, self._detokenizer.exceptions]))
        self._suggester = Suggester(vocabulary, lexicon.counts[: lexicon.size])
        self._facts = Facts(graph) if graph and self.knowledge else None
        self._has_graph = data.graph is not None
        self._familiarity = Familiarity(data.dialogues, config.data.min_count)
        self.resources.append(self._familiarity.table)
        # Traced once for the signatures that share it.
        self._reply = tf.function(
            lambda posts: self.replier_for(posts).reply(self.read(posts), post_keys(posts.ids)),
            input_signature=[
                Encoded(*(tf.TensorSpec([None, None], of) for of in (tf.int32, tf.string)))
            ],
            autograph=False,
        )

    def reply(self, post: tf.Tensor) -> Answers:
        posts = self.encode(post)
        return self._answers(self._reply(posts), posts)

    def generate(self, post: tf.Tensor, controls: Controls) -> Answers:
        posts = self.encode(post)
        controls = controls._replace(first_words=self._first_words(controls.first_words)[:, None])
        keys = post_keys(posts.ids, controls.seeds)
        return self._answers(self.replier_for(posts).steer(self.read(posts), keys, controls), posts)

    def suggest(self, post: tf.Tensor) -> Suggestions:
        posts = self.encode(post)
        reply, replier = self._reply(posts), self.replier_for(posts)
        others = replier.alternatives(self.read(posts), post_keys(posts.ids), _ALTERNATIVES)
        chosen = [reply[:2], *self._suggester(reply.ids, others, SUGGESTIONS - 1)]
        familiarity = self._familiarity(last_turns(posts.ids))
        texts = [self.decode(ids, posts) for ids, _ in chosen]
        signs = [generator_signs(familiarity, texts[at], *of) for at, of in enumerate(chosen)]
        return Suggestions(tf.stack(texts, 1), tf.stack(signs, 1))

    def score(self, post: tf.Tensor, reply: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """A few rows at a time, so that memory does not grow with the batch."""
        posts, replies = self.encode(post).ids, self.tokenizer.encode(reply, MOST_SCORED_TOKENS).ids
        rows, piece = tf.size(post), _SCORED_AT_ONCE // tf.shape(replies)[1]

        def scored(start: tf.Tensor, log_probs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            taken = tf.range(start, tf.minimum(start + piece, rows))
            found = log_likelihood(self.model, _rows(posts, taken), _rows(replies, taken))
            return start + piece, tf.tensor_scatter_nd_update(log_probs, taken[:, None], found)

        _, log_probs = tf.while_loop(
            lambda start, _: start < rows, scored, (0, tf.zeros([rows])), parallel_iterations=1
        )
        return log_probs, tf.math.count_nonzero(replies, 1, dtype=tf.int32)

    def can_start_with(self, word: tf.Tensor) -> tf.Tensor:
        return self._first_words(word) != PAD

    def unknown_rate(self, replies: Sequence[str]) -> float:
        ids = self.tokenizer.encode(text.as_tensor(replies), MOST_SCORED_TOKENS).ids.numpy()
        return float(np.mean(self.model.embedding.known(ids[ids > END]) == UNKNOWN))

    def own_metrics(
        self, posts: Sequence[str], replies: Sequence[str], scores: Mapping[str, np.ndarray]
    ) -> dict[str, float]:
        if not self._has_graph:
            return {}
        post_ids = self.encode(text.as_tensor(posts)).ids
        reply_ids = self.tokenizer.encode(text.as_tensor(replies), MOST_SCORED_TOKENS).ids
        told = scores["log_prob"] + oracle_gate_gains(self.model, post_ids, reply_ids)
        return {"oracle_gate_sentence_perplexity": math.exp(-np.mean(told / scores["tokens"]))}

    def encode(self, post: tf.Tensor) -> Encoded:
        data = self.config.data
        return self.tokenizer.encode(post, data.max_post_words, data.history_turns)

    def read(self, posts: Encoded) -> Seq2SeqPosts:
        return Seq2SeqPosts.of(self.model, posts.ids)

    def decode(self, ids: tf.Tensor, posts: Encoded) -> tf.Tensor:
        return self._detokenizer(ids, posts if self.model.gate is not None else None)

    def replier_for(self, posts: Encoded) -> Replier:
        """A copied word is written as its post has it, and only then can be seen to be blocked."""

        def forbids(ids: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
            return self.blocked(self.decode(ids, Encoded(*(tf.gather(of, rows) for of in posts))))

        return self.replier.avoiding(forbids if self.blocked else None)

    def _answers(self, replies: Replies, posts: Encoded) -> Answers:
        rows = tf.shape(replies.topics)
        triples = tf.fill(rows, "")
        if self._facts is not None:
            context = self.model.with_topics(self.model.encode(posts.ids), replies.topics)
            triples = self._facts.copied(self.model, context, replies.ids)
        topics = replies.topics if self.topics else tf.fill(rows, -1)
        texts = self.decode(replies.ids, posts)
        signs = generator_signs(self._familiarity(last_turns(posts.ids)), texts, *replies[:2])
        return Answers(texts, replies.log_probs, topics, triples, signs)

    def _first_words(self, first_word: tf.Tensor) -> tf.Tensor:
        """The id of each text that is one word of the vocabulary, or else PAD."""
        ids = tf.pad(self.tokenizer.encode(first_word, 2).ids, [(0, 0), (0, 1)])
        known = (ids[:, 0] > UNKNOWN) & (ids[:, 0] < self.model.embedding.vocabulary_size)
        return tf.where(known & (ids[:, 1] == END), ids[:, 0], PAD)


def _rows(ids: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Without the padding that only other rows need."""
    ids = tf.gather(ids, rows)
    return ids[:, : tf.reduce_max(tf.math.count_nonzero(ids, 1, dtype=tf.int32))]
