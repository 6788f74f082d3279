"""The dual encoder and its bank as a text-to-text module."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from trainer.config.schema import Config
from trainer.data import text
from trainer.data.tokenizer import padded_rows
from trainer.decoding.keys import post_keys
from trainer.decoding.processors import IMPOSSIBLE
from trainer.decoding.samplers import Sampler, configured_sampler, steered
from trainer.decoding.step import LogProbs
from trainer.export.pieces import in_pieces
from trainer.export.signatures import SUGGESTIONS, Answers, Controls, Suggestions, TextToText
from trainer.models.ranker.bank import Bank
from trainer.models.ranker.encoder import SCALE, DualEncoder
from trainer.models.ranker.index import Index
from trainer.models.ranker.metrics import ranking_metrics
from trainer.models.ranker.tokens import Tokens, reply_keys

_FREQUENCY_WEIGHT = 0.5  # Of the log of a reply's count. In-batch negatives leave that out.
_SAME_MEANING, _MARGIN = 0.8, 4.0  # A cosine; and nats behind the best reply.
_PENALTY = 1000.0  # Above any gap between log-probabilities.
_MOST_WORDS = 500  # A longer answer counts as this long, so that no default rules it out.
_POSTS_AT_ONCE = 32


class Ranked(NamedTuple):
    """Some posts, beside every reply of the bank."""

    vectors: tf.Tensor  # [rows, size]
    cosines: tf.Tensor  # [rows, replies]
    said: tf.Tensor  # [rows, turns]: the `reply_keys` of each conversation's turns.


class RankerText(TextToText):
    batches_by_length = False

    def __init__(
        self, encoder: DualEncoder, tokens: Tokens, bank: Bank, index: Index, config: Config
    ) -> None:
        super().__init__(config)
        self.encoder, self.tokens, self.bank, self.index = encoder, tokens, bank, index
        words = text.words(bank.texts)
        first_words = reply_keys(text.as_tensor(["".join(of[:1]) for of in words]))
        lengths = np.minimum([max(len(of), 1) for of in words], _MOST_WORDS).astype(np.int32)
        # An answer that training never saw is new rather than rare.
        usual = np.median(bank.counts[bank.counts > 0]) if bank.counts.any() else 0
        counts = np.where(bank.counts > 0, bank.counts, usual)
        self._priors = (_FREQUENCY_WEIGHT * np.log1p(counts)).astype(np.float32)
        # As variables, they are stored once, and not in each signature's graph.
        self._texts, self._first_words, self._lengths = (
            tf.Variable(of, trainable=False)
            for of in (text.as_tensor(bank.texts), first_words, lengths)
        )
        pairs = tf.lookup.KeyValueTensorInitializer(
            bank.keys, np.arange(len(bank.keys), dtype="i4")
        )
        self.rows = tf.lookup.StaticHashTable(pairs, -1)
        self.resources = [self.rows, *tokens.subwords.resources]
        self.ranked = tf.function(self._ranked, [tf.TensorSpec([None], tf.string)], autograph=False)

    def reply(self, post: tf.Tensor) -> Answers:
        return self._answers(post, lambda ranked, rows: self._configured(ranked))

    def generate(self, post: tf.Tensor, controls: Controls) -> Answers:
        def chosen(ranked: Ranked, rows: tf.Tensor) -> tf.Tensor:
            own = Controls(*(tf.gather(part, rows) for part in controls))
            starts = reply_keys(own.first_words)[:, None] == self._first_words
            wrong_start = ~starts & (own.first_words != "")[:, None]
            scores = self._preferred(ranked, own.limits[:, None]) - 4 * _penalty(wrong_start)
            return steered(
                lambda sampler: _sample(sampler, scores),
                self.config.decode,
                own.temperatures,
                _random_keys(ranked, own.seeds),
            )

        known = self.can_start_with(controls.first_words)
        controls = controls._replace(first_words=tf.where(known, controls.first_words, ""))
        return self._answers(post, chosen)

    def suggest(self, post: tf.Tensor) -> Suggestions:
        def suggested(rows: tf.Tensor) -> Suggestions:
            ranked = self.ranked(tf.gather(post, rows))
            scores, chosen = self._preferred(ranked), [self._configured(ranked)]
            least, good = tf.reduce_max(scores, 1) - _MARGIN, [tf.fill(tf.shape(rows), True)]
            for _ in range(SUGGESTIONS - 1):
                alike = self.index.cosines(self.index.vectors(chosen[-1])) > _SAME_MEANING
                scores = tf.where(alike, IMPOSSIBLE, scores)
                chosen.append(tf.argmax(scores, 1, tf.int32))
                good.append(tf.reduce_max(scores, 1) >= least)
            texts, _, signs = self._outputs(ranked, tf.stack(chosen, 1))
            return Suggestions(tf.where(tf.stack(good, 1), texts, ""), signs)

        blank = Suggestions(tf.fill([SUGGESTIONS], ""), tf.zeros([SUGGESTIONS, 1]))
        return _in_pieces(suggested, post, blank)

    def score(self, post: tf.Tensor, reply: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """A reply is one token. One that the bank lacks is scored as if it had been added."""

        def scored(rows: tf.Tensor) -> tf.Tensor:
            ranked, replies = self.ranked(tf.gather(post, rows)), tf.gather(reply, rows)
            logits = self._logits(ranked)
            places = self.rows.lookup(reply_keys(text.ending(replies, _MOST_WORDS)))
            own = tf.reduce_sum(ranked.vectors * self._vectors(replies), 1)
            extra = tf.where(places < 0, SCALE * own, IMPOSSIBLE)[:, None]
            log_probs = tf.nn.log_softmax(tf.concat([extra, logits], 1))
            return tf.gather(log_probs, places + 1, batch_dims=1)

        return _in_pieces(scored, post, 0.0), tf.ones(tf.shape(post), tf.int32)

    def can_start_with(self, word: tf.Tensor) -> tf.Tensor:
        return tf.reduce_any(reply_keys(word)[:, None] == self._first_words, 1) & (word != "")

    def unknown_rate(self, replies: Sequence[str]) -> float:
        return float(np.mean(~np.isin(reply_keys(text.as_tensor(replies)), self.bank.keys)))

    def own_metrics(
        self, posts: Sequence[str], replies: Sequence[str], scores: Mapping[str, np.ndarray]
    ) -> dict[str, float]:
        def read(post: tf.Tensor) -> dict[str, tf.Tensor]:
            ranked = self.ranked(post)
            best = tf.math.top_k(self._preferred(ranked), min(SUGGESTIONS, len(self.bank.keys)))
            return {"vectors": ranked.vectors, "best": tf.gather(self.bank.keys, best.indices)}

        def vectors(reply: tf.Tensor) -> dict[str, tf.Tensor]:
            places = self.rows.lookup(reply_keys(reply))
            own, listed = self._vectors(reply), places[:, None] >= 0
            return {"vectors": tf.where(listed, self.index.vectors(tf.maximum(places, 0)), own)}

        return ranking_metrics(read, vectors, posts, replies)

    def _logits(self, ranked: Ranked) -> tf.Tensor:
        return SCALE * ranked.cosines + self._priors

    def _vectors(self, texts: tf.Tensor) -> tf.Tensor:
        return self.encoder.turns(self.tokens.table(texts))

    def _ranked(self, post: tf.Tensor) -> Ranked:
        turns, owners = self.tokens.turns(post)
        lasts = tf.searchsorted(owners, tf.range(tf.size(post)), "right") - 1
        each = self._vectors(turns)
        vectors = self.encoder.conversations(each, owners, lasts)
        said = padded_rows(reply_keys(turns), owners, tf.size(post))
        return Ranked(vectors, self.index.cosines(vectors), said)

    def _preferred(self, ranked: Ranked, limits: tf.Tensor | None = None) -> tf.Tensor:
        """Logits, but far lower for a reply that is of the wrong length or has been said.

        So such a one is given only if there is no other.
        """
        decode, lengths = self.config.decode, tf.convert_to_tensor(self._lengths)
        unfit = (lengths < decode.min_words) | (
            lengths > (decode.max_words if limits is None else limits)
        )
        places = self.rows.lookup(ranked.said)
        where = tf.cast(tf.where(places >= 0), tf.int32)
        said = tf.stack([where[:, 0], tf.gather_nd(places, where)], 1)
        logits = self._logits(ranked)
        lowered = tf.tensor_scatter_nd_update(logits, said, tf.gather_nd(logits, said) - _PENALTY)
        return lowered - 2 * _penalty(unfit)

    def _configured(self, ranked: Ranked) -> tf.Tensor:
        sampler = configured_sampler(self.config.decode, _random_keys(ranked))
        return _sample(sampler, self._preferred(ranked))

    def _answers(
        self,
        post: tf.Tensor,
        choose: Callable[[Ranked, tf.Tensor], tf.Tensor],
    ) -> Answers:
        """`choose` gets a few posts at a time, and their row numbers."""

        def answered(rows: tf.Tensor) -> tuple[tf.Tensor, ...]:
            ranked = self.ranked(tf.gather(post, rows))
            return tuple(of[:, 0] for of in self._outputs(ranked, choose(ranked, rows)[:, None]))

        replies, log_probs, signs = _in_pieces(answered, post, ("", 0.0, tf.zeros([1])))
        rows = tf.shape(post)
        return Answers(replies, log_probs, tf.fill(rows, -1), tf.fill(rows, ""), signs)

    def _outputs(self, ranked: Ranked, chosen: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """The text, log-probability and signs of the replies `chosen` [rows, any].

        The one sign is the cosine. A post that fits no reply can still fit one far the best.
        """
        log_probs = tf.gather(tf.nn.log_softmax(self._logits(ranked)), chosen, batch_dims=1)
        signs = tf.gather(ranked.cosines, chosen, batch_dims=1)[:, :, None]
        return tf.gather(tf.convert_to_tensor(self._texts), chosen), log_probs, signs


def _in_pieces(work: Callable[[tf.Tensor], object], post: tf.Tensor, blank: object) -> tf.Tensor:
    """In the order given, which keeps together the posts that share turns."""
    return in_pieces(work, -tf.range(tf.size(post)), _POSTS_AT_ONCE, blank)


def _sample(sampler: Sampler, scores: tf.Tensor) -> tf.Tensor:
    rows = tf.shape(scores)[0]
    nothing = tf.zeros([rows, 0], tf.int32)
    return sampler(LogProbs(scores), nothing, tf.range(rows), tf.constant(0)).tokens[:, 0]


def _random_keys(ranked: Ranked, seeds: tf.Tensor | int = 0) -> tf.Tensor:
    return post_keys(tf.cast(ranked.said % 2**30, tf.int32), seeds)


def _penalty(flags: tf.Tensor) -> tf.Tensor:
    return _PENALTY * tf.cast(flags, tf.float32)
