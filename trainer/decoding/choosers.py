"""Ways to choose the next word: the best few, or a sample."""

from typing import NamedTuple, Protocol

import tensorflow as tf

from trainer.decoding.rules import without
from trainer.model.bands import Band, Scores, Span
from trainer.model.component import IMPOSSIBLE


class Candidates(NamedTuple):
    words: tf.Tensor  # [n, width], best first.
    scores: tf.Tensor


class Chooser(Protocol):
    @property
    def width(self) -> int:
        """How many unfinished replies each post keeps."""

    def __call__(
        self, bands: list[Band], blocked: tf.Tensor, origins: tf.Tensor, position: tf.Tensor
    ) -> Candidates: ...


class Best(NamedTuple):
    """Greedy decoding at width 1, beam search above it."""

    width: int = 1

    def __call__(
        self, bands: list[Band], blocked: tf.Tensor, origins: tf.Tensor, position: tf.Tensor
    ) -> Candidates:
        best = self._top(bands[0].scores(None), blocked)
        for band in bands[1:]:
            best = self._improved(best, band, blocked)
        return best

    def _improved(self, best: Candidates, band: Band, blocked: tf.Tensor) -> Candidates:
        """Exact: a band is computed only for rows whose worst candidate is below its ceiling."""
        rows = tf.where(band.ceiling > (best.scores[:, -1:] if self.width > 1 else best.scores))

        def merged() -> Candidates:
            open_rows = rows[:, 0]
            rivals = self._top(band.scores(open_rows), tf.gather(blocked, open_rows))
            words, scores = (
                tf.concat([tf.gather(old, open_rows), new], 1)
                for old, new in zip(best, rivals, strict=True)
            )
            scores, places = tf.math.top_k(scores, self.width)
            return Candidates(
                tf.tensor_scatter_nd_update(
                    best.words, rows[:, :1], tf.gather(words, places, batch_dims=1)
                ),
                tf.tensor_scatter_nd_update(best.scores, rows[:, :1], scores),
            )

        return tf.cond(tf.size(rows) > 0, merged, lambda: best)

    def _top(self, scores: Scores, blocked: tf.Tensor) -> Candidates:
        values, span = without(scores, blocked), scores.span
        if self.width == 1 or (isinstance(span, Span) and span.size >= self.width):
            values, columns = tf.math.top_k(values, self.width)
            return Candidates(span.words(columns), values)
        padded = tf.pad(values, [(0, 0), (0, self.width)], constant_values=IMPOSSIBLE)
        values, columns = tf.math.top_k(padded, self.width)
        return Candidates(span.words(tf.minimum(columns, span.size - 1)), values)


class Sample(NamedTuple):
    """Draws from the smallest set of words that holds `top_p` of the tempered distribution."""

    temperatures: tf.Tensor  # [rows]; 0 takes the best word.
    uniforms: tf.Tensor  # [rows, positions]
    top_p: float = 1.0

    @property
    def width(self) -> int:
        return 1

    def __call__(
        self, bands: list[Band], blocked: tf.Tensor, origins: tf.Tensor, position: tf.Tensor
    ) -> Candidates:
        parts = [band.scores(None) for band in bands]
        scores = tf.concat([without(part, blocked) for part in parts], 1)
        ids = tf.concat([part.span.words(tf.range(part.span.size)) for part in parts], 0)
        temperatures = tf.maximum(tf.gather(self.temperatures, origins)[:, None], 1e-12)
        weights = tf.exp((scores - tf.reduce_max(scores, 1, keepdims=True)) / temperatures)
        totals = tf.cumsum(self._nucleus(weights), 1)
        targets = tf.gather(self.uniforms[:, position], origins)[:, None] * totals[:, -1:]
        columns = tf.searchsorted(totals, targets)
        return Candidates(tf.gather(ids, columns), tf.gather(scores, columns, batch_dims=1))

    def _nucleus(self, weights: tf.Tensor) -> tf.Tensor:
        if self.top_p >= 1:
            return weights
        ranked = tf.sort(weights, direction="DESCENDING")
        totals = tf.cumsum(ranked, 1)
        last = tf.searchsorted(totals, self.top_p * totals[:, -1:])
        return tf.where(weights >= tf.gather(ranked, last, batch_dims=1), weights, 0.0)
