"""The generator's scores for one position, with a top-k that skips most of the softmax."""

from typing import NamedTuple

import tensorflow as tf

from trainer.data.sentences import END
from trainer.decoding.processors import IMPOSSIBLE, block, scatter_like
from trainer.decoding.step import Candidates, NextToken, top_k
from trainer.models.layers.distribution import TokenDistribution, safe_log


class Bonus(NamedTuple):
    """Adds each amount to its token's score, but no more than `most` to any one token."""

    tokens: tf.Tensor  # [n, any]
    amounts: tf.Tensor  # [n, any]
    most: float


class GeneratorScores(NextToken):
    """`top_k` computes a softmax cluster only for the rows in which one of its tokens could win.

    That is exact: no token scores above its cluster's whole probability, plus what copying and
    the bonus add within the cluster. The copy-only tokens are one more cluster, after the last.
    """

    def __init__(self, distribution: TokenDistribution, bonus: Bonus | None = None) -> None:
        self._distribution, self._bonus = distribution, bonus
        self._projection, self._copy = distribution.projection, distribution.copy
        self._features = tf.squeeze(distribution.features, 1)
        common, self._shares = self._projection.head(self._features)
        self._bounds = list(self._projection.clusters)
        if self._copy is not None:
            self._generating = tf.sigmoid(-self._copy.gate)
            self._copying = tf.sigmoid(self._copy.gate) * tf.squeeze(self._copy.weights, 1)
            self._bounds.append((self._projection.vocabulary_size, tf.int32.max))
            self._shares.append(IMPOSSIBLE)
        self._head = self._adjusted(common, 0, None)

    def log_probs(self) -> tf.Tensor:
        return self._with_bonus(self._distribution.log_probs(), 0, None)

    def log_prob(self, tokens: tf.Tensor) -> tf.Tensor:
        return super().log_prob(tokens) if self._bonus else self._distribution.log_prob(tokens)

    def end_log_prob(self) -> tf.Tensor:
        return self._head[:, END : END + 1]

    def top_k(self, k: int, blocked: tf.Tensor) -> Candidates:
        best = top_k(block(self._head, blocked), k)
        for cluster in range(1, len(self._bounds)):
            best = self._improved(best, cluster, k, blocked)
        return best

    def _improved(self, best: Candidates, cluster: int, k: int, blocked: tf.Tensor) -> Candidates:
        start = self._bounds[cluster][0]
        places = tf.where(self._ceiling(cluster) > (best.scores[:, -1:] if k > 1 else best.scores))

        def merged() -> Candidates:
            rows = places[:, 0]
            scores = block(self._cluster(cluster, rows), _from(start, tf.gather(blocked, rows)))
            rivals = top_k(scores, k)
            tokens = tf.concat([tf.gather(best.tokens, rows), rivals.tokens + start], 1)
            scores = tf.concat([tf.gather(best.scores, rows), rivals.scores], 1)
            scores, columns = tf.math.top_k(scores, k)
            tokens = tf.gather(tokens, columns, batch_dims=1)
            return Candidates(
                tf.tensor_scatter_nd_update(best.tokens, places[:, :1], tokens),
                tf.tensor_scatter_nd_update(best.scores, places[:, :1], scores),
            )

        return tf.cond(tf.size(places) > 0, merged, lambda: best)

    def _ceiling(self, cluster: int) -> tf.Tensor:
        """[n, 1]"""
        (start, stop), ceiling = self._bounds[cluster], self._shares[cluster - 1]

        def within(tokens: tf.Tensor, amounts: tf.Tensor) -> tf.Tensor:
            inside = (tokens >= start) & (tokens < stop)
            return tf.reduce_sum(tf.where(inside, amounts, 0.0), 1, keepdims=True)

        if self._copy is not None:
            copied = within(self._copy.sources, self._copying)
            ceiling = safe_log(self._generating * tf.exp(ceiling) + copied)
        if self._bonus is not None:
            ceiling += tf.minimum(within(*self._bonus[:2]), self._bonus.most)
        return ceiling

    def _cluster(self, cluster: int, rows: tf.Tensor) -> tf.Tensor:
        if cluster < len(self._projection.clusters):
            within = self._projection.tail(_take(self._features, rows), cluster)
            generated = within + _take(self._shares[cluster - 1], rows)
        else:
            generated = tf.fill(tf.shape(_take(self._copying, rows)), IMPOSSIBLE)
        return self._adjusted(generated, self._bounds[cluster][0], rows)

    def _adjusted(self, scores: tf.Tensor, start: int, rows: tf.Tensor | None) -> tf.Tensor:
        """Adds copying and the bonus to the generated log-probabilities of tokens from `start`."""
        if self._copy is not None:
            columns = _from(start, _take(self._copy.sources, rows))
            copied = scatter_like(scores, columns, _take(self._copying, rows))
            scores = safe_log(_take(self._generating, rows) * tf.exp(scores) + copied)
        return self._with_bonus(scores, start, rows)

    def _with_bonus(self, scores: tf.Tensor, start: int, rows: tf.Tensor | None) -> tf.Tensor:
        if self._bonus is None:
            return scores
        tokens, amounts, most = self._bonus
        added = scatter_like(scores, _from(start, _take(tokens, rows)), _take(amounts, rows))
        return scores + tf.minimum(added, most)


def _take(values: tf.Tensor, rows: tf.Tensor | None) -> tf.Tensor:
    return values if rows is None else tf.gather(values, rows)


def _from(start: int, tokens: tf.Tensor) -> tf.Tensor:
    """Each token's column in a cluster that begins at `start`. Earlier tokens fall outside it."""
    return tf.where(tokens < start, tf.int32.max, tokens - start) if start else tokens
