"""What TensorBoard shows."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins import projector
from tensorboard.plugins.hparams.api import hparams_pb
from tensorboard.plugins.scalar.summary_v2 import scalar_pb
from tensorboard.plugins.text.summary_v2 import text_pb

from trainer.run import storage
from trainer.training.stage import Validation

_PROJECTED_WORDS = 3000


class Summaries:
    """With no folder it writes nothing, as on every worker but the chief.

    It writes the event file itself, because `tf.summary` has no public way to mark a restart.
    """

    def __init__(self, folder: str | None) -> None:
        self.folder, self._file = folder, None
        if folder:
            tf.io.gfile.makedirs(folder)
            self._file = tf.io.TFRecordWriter(f"{folder}/events.out.tfevents.{time.time():.6f}")
        self._write(file_version="brain.Event:2")

    def resume(self, step: int) -> None:
        """Tells TensorBoard to forget the steps that a killed job took after its checkpoint."""
        if step:
            self._write(step=step + 1, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, group: str, values: Mapping[str, float], step: int) -> None:
        self._show([scalar_pb(f"{group}/{name}", value) for name, value in values.items()], step)

    def validation(self, validation: Validation, step: int) -> None:
        self.scalars("valid", validation.scalars, step)
        self.pages(validation.texts, validation.images, step)

    def pages(self, texts: Mapping[str, str], images: Mapping[str, bytes], step: int) -> None:
        pictures = [
            {"tag": name, "image": {"encoded_image_string": png}} for name, png in images.items()
        ]
        self._show([*(text_pb(*named) for named in texts.items()), Summary(value=pictures)], step)

    def hyperparameters(self, settings: Mapping[str, Any]) -> None:
        plain = {
            key: str(value) if isinstance(value, tuple) else value
            for key, value in settings.items()
        }
        self._show([hparams_pb(plain)], 0)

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
        if self._file:
            self._file.close()

    def _show(self, summaries: Iterable[Summary], step: int) -> None:
        values = [value for summary in summaries for value in summary.value]
        self._write(step=step, summary=Summary(value=values))

    def _write(self, **fields: Any) -> None:
        if self._file:
            self._file.write(Event(wall_time=time.time(), **fields).SerializeToString())
            self._file.flush()


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Every mark in a cell is written as a character reference, so that text stays text."""

    def plain(cell: str) -> str:
        return re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"&#{ord(mark[0])};", " ".join(cell.split()))

    lines = [header, ["---"] * len(header), *(map(plain, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
