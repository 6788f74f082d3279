"""Pictures of where a model looks in its graphs while it reads a real reply."""

import io
import warnings
from functools import partial

import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure

from trainer.config.schema import Config
from trainer.data.sentences import PAD
from trainer.features.graph import linked
from trainer.features.prepared import Prepared
from trainer.models.seq2seq.generator import Generator
from trainer.models.seq2seq.tokens import examples, token

_PICTURES = 3
_TRIPLES = 10


class AttentionPlots:
    """The same few linked validation pairs each time."""

    def __init__(self, model: Generator, data: Prepared, config: Config) -> None:
        assert data.graph is not None
        lexicon, pairs = data.dialogues.lexicon, data.dialogues.valid.pairs
        rows = np.flatnonzero(linked(data.graph, lexicon, pairs))
        rows = rows[np.argsort(np.abs(pairs.replies.lengths[rows] - 10), kind="stable")]
        self.batch = examples(data, "valid", config).batch(rows[:_PICTURES])
        self.word = partial(token, data)
        self.model, self.attend = model, tf.function(self._attend, autograph=False)

    def __call__(self) -> dict[str, bytes]:
        if not len(self.batch.posts):
            return {}
        parts = [part.numpy() for part in self.attend()]
        rows = zip(self.batch.replies, *parts, strict=True)
        return {f"graph_attention/{at}": self._draw(*row) for at, row in enumerate(rows)}

    def _attend(self) -> tuple[tf.Tensor, ...]:
        posts, replies, topics = map(tf.constant, self.batch)
        context = self.model.with_topics(self.model.encode(posts), topics)
        copy = self.model.predict(context, replies).copy
        assert copy is not None and context.graphs is not None
        copy = copy.first(tf.shape(context.graphs.neighbours)[1])
        return tf.sigmoid(copy.gate), copy.weights, copy.sources, context.graphs.words

    def _draw(
        self,
        reply: np.ndarray,
        gate: np.ndarray,
        weights: np.ndarray,
        neighbours: np.ndarray,
        heads: np.ndarray,
    ) -> bytes:
        real = reply != PAD
        heads = np.repeat(heads, len(neighbours) // len(heads))
        top = np.argsort(-weights[real].max(axis=0))[: min(_TRIPLES, np.count_nonzero(neighbours))]
        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        table = np.vstack([gate[real], weights[real][:, top].T])
        figure.colorbar(axes.imshow(table, vmin=0, vmax=1, cmap="Blues", aspect="auto"))
        triples = [f"{self.word(heads[at])} → {self.word(neighbours[at])}" for at in top]
        axes.set_yticks(range(len(table)), ["copy gate", *triples], parse_math=False)
        labels = [self.word(word) for word in reply[real]]
        axes.set_xticks(range(len(labels)), labels, rotation=60, ha="right", parse_math=False)
        axes.set_title("Weight of each triple before each word of the reference")
        png = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):  # Matplotlib's font lacks some scripts.
            figure.savefig(png, format="png")
        return png.getvalue()
