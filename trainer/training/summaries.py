"""What TensorBoard shows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorboard.compat.proto import event_pb2
from tensorboard.plugins import projector
from tensorboard.plugins.hparams import api as hparams

from trainer import storage
from trainer.training.stage import Validation

_PROJECTED_WORDS = 3000


class Summaries:
    """With no folder it writes nothing, as on every worker but the chief."""

    def __init__(self, folder: str | None) -> None:
        self.folder = folder
        self._writer = (
            tf.summary.create_file_writer(folder) if folder else tf.summary.create_noop_writer()
        )

    def resume(self, step: int) -> None:
        """Tells TensorBoard to forget the steps that a killed job took after its checkpoint."""
        start = event_pb2.SessionLog(status=event_pb2.SessionLog.START)
        if self.folder and step:
            event = event_pb2.Event(step=step + 1, session_log=start)
            tf.raw_ops.ImportEvent(writer=self._writer._resource, event=event.SerializeToString())

    def scalars(self, group: str, values: Mapping[str, float], step: int) -> None:
        with self._writer.as_default(step):
            for name, value in values.items():
                tf.summary.scalar(f"{group}/{name}", value)

    def validation(self, validation: Validation, step: int) -> None:
        self.scalars("valid", validation.scalars, step)
        self.pages(validation.texts, validation.images, step)

    def pages(self, texts: Mapping[str, str], images: Mapping[str, bytes], step: int) -> None:
        with self._writer.as_default(step):
            for name, markdown in texts.items():
                tf.summary.text(name, markdown)
            for name, png in images.items():
                tf.summary.image(name, tf.io.decode_png(png)[None])
        self._writer.flush()

    def hyperparameters(self, settings: Mapping[str, Any]) -> None:
        plain = {
            key: str(value) if isinstance(value, tuple) else value
            for key, value in settings.items()
        }
        with self._writer.as_default():
            hparams.hparams(plain)

    def embeddings(self, words: Sequence[str], table: np.ndarray) -> None:
        """The commonest words' vectors, for the embedding projector."""
        if not self.folder:
            return
        rows = (
            "\t".join(f"{value:.4g}" for value in row) for row in table[:_PROJECTED_WORDS].tolist()
        )
        storage.write(f"{self.folder}/embeddings.tsv", "\n".join(rows) + "\n")
        storage.write(
            f"{self.folder}/words.tsv", "\n".join(words[: min(len(table), _PROJECTED_WORDS)]) + "\n"
        )
        config = projector.ProjectorConfig()
        config.embeddings.add(
            tensor_name="words", tensor_path="embeddings.tsv", metadata_path="words.tsv"
        )
        projector.visualize_embeddings(self.folder, config)

    def close(self) -> None:
        self._writer.close()


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Every mark in a cell is written as a character reference, so that text stays text."""

    def plain(cell: str) -> str:
        return re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"&#{ord(mark[0])};", " ".join(cell.split()))

    lines = [header, ["---"] * len(header), *(map(plain, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
