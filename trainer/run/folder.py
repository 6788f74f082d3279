"""The run folder: what lies where, and how it is read back."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tensorflow as tf
import yaml

from trainer.config import overrides
from trainer.config.schema import Config
from trainer.data.dialogues import Dialogues
from trainer.data.lineage import TrainedPairs
from trainer.errors import InputError
from trainer.features.backbone import Backbone
from trainer.features.graph import Graph
from trainer.features.prepared import Prepared, TopicLabels
from trainer.features.topics import Topics
from trainer.features.transe import TransEVectors
from trainer.layout import RUN_MARK, RUN_NAMES, is_written_by_a_run
from trainer.run import migrations, storage
from trainer.run.checkpoints import stored_steps
from trainer.run.migrations import FORMAT_VERSION

EXPORT_METRICS = "assets.extra/metrics.json"  # Within each export.

_MANIFEST, _BACKBONE = "prepared/manifest.json", "prepared/backbone"
_ANSWERS = "prepared/answers.json"
# Each is a field of `Prepared`, and a file in prepared/ whose arrays have its own fields' names.
_PARTS: dict[str, type] = {
    "dialogues": Dialogues,
    "topics": Topics,
    "labels": TopicLabels,
    "graph": Graph,
    "transe": TransEVectors,
    "ancestors": TrainedPairs,
}


@dataclass(frozen=True)
class Manifest:
    """What the prepared data was made from. It is written last, so it vouches for the rest."""

    digests: dict[str, str]  # Of the content behind each config key that names a file.
    settings: dict[str, Any]
    parts: list[str]
    pretrained: bool  # Whether `init_from` makes the first stage needless.


class RunFolder:
    def __init__(self, path: str) -> None:
        self.path = path.rstrip("/") or "/"
        self.checkpoints, self.logs, self.exports = (
            self / name for name in ("checkpoints", "logs", "export")
        )

    def __truediv__(self, name: str) -> str:
        return f"{self.path}/{name}"

    def has(self, name: str) -> bool:
        return bool(tf.io.gfile.exists(self / name))

    @property
    def is_run(self) -> bool:
        """A config.yaml alone may be the user's own copy."""
        return self.has("config.yaml") and (self.has(RUN_MARK) or self.has(_MANIFEST))

    @property
    def can_resume(self) -> bool:
        return bool(stored_steps(self.checkpoints))

    @property
    def is_trained(self) -> bool:
        return self.can_resume or bool(stored_steps(f"{self.checkpoints}/best"))

    def export_versions(self) -> list[int]:
        """Oldest first."""
        return sorted(int(name) for name in storage.names(self.exports) if name.isdecimal())

    def check(self, trains: bool, needs_model: bool) -> None:
        """Refuses a folder that a job could not use, or would harm."""
        try:
            exists = tf.io.gfile.exists(self.path)
        except tf.errors.OpError as error:
            raise InputError(f"--model_dir {self.path}: {error.message}.") from None
        if set(self.path if "://" in self.path else os.path.abspath(self.path)) & set("*?["):
            problem = "has *, ? or [ in its path, which TensorFlow reads as a pattern. Rename it"
        elif exists and not tf.io.gfile.isdir(self.path):
            problem = "is a file. Give a folder"
        elif needs_model and not self.is_trained:
            problem = "holds no trained model. Check the path, or train first"
        elif self.is_trained and not self.has(_MANIFEST):
            problem = "has lost prepared/, which holds its vocabulary. Restore it from a copy"
        elif self.is_trained and not self.is_run:
            problem = "has lost config.yaml. Restore it from a copy"
        elif not (self.is_run or self.has(RUN_MARK)) and (taken := self._taken_names()):
            problem = f"is not a run folder, and a run would overwrite its {taken[0]}. Give another"
        elif self._is_finished and not self.is_trained:
            problem = "holds a finished run that has lost its checkpoints. Give another"
        elif self._is_finished and trains and not self.can_resume:
            problem = "has only its best weights left. Use --mode export, or --init_from it"
        else:
            return
        raise InputError(f"--model_dir {self.path} {problem}.")

    def refuse_inputs(self, files: Iterable[Path]) -> None:
        """An input is never written to."""
        top = Path(self.path.removeprefix("file://")).resolve()
        for file in map(Path.resolve, files):
            if file.is_relative_to(top) and is_written_by_a_run(file.relative_to(top)):
                raise InputError(
                    f"{file} is an input, and a run in {self.path} would write there. "
                    "Copy it elsewhere, or choose another --model_dir."
                )

    def config(self) -> Config:
        source = self / "config.yaml"
        if not self.has("config.yaml"):
            raise InputError(
                f"{self.path} is not a run folder: it has no config.yaml. "
                "Check the path, or train into it first."
            )
        values = overrides.parse_yaml(storage.read(source), source)
        version = values.pop("format_version", None) if isinstance(values, dict) else None
        if version is None:
            raise InputError(
                f"{source} has no format_version, so no run wrote it. Choose another folder."
            )
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{source} has format_version {version}, "
                f"and this Rejoinder reads up to {FORMAT_VERSION}. Upgrade Rejoinder."
            )
        config = Config()
        overrides.apply(config, migrations.config(values, version, self._metrics), source)
        return config

    def _metrics(self) -> dict[str, Any]:
        return storage.read_json(self / "metrics.json") if self.has("metrics.json") else {}

    def write_config(self, config: Config) -> None:
        values = {"format_version": FORMAT_VERSION, **config.as_dict()}
        storage.write(
            self / "config.yaml", yaml.safe_dump(values, sort_keys=False, allow_unicode=True)
        )

    def manifest(self) -> Manifest | None:
        return Manifest(**storage.read_json(self / _MANIFEST)) if self.has(_MANIFEST) else None

    def prepared(self) -> Prepared:
        manifest = self.manifest()
        if manifest is None:
            raise InputError(f"{self.path} has no prepared data. Train into it first.")
        parts: dict[str, Any] = {
            name: storage.read_record(self / f"prepared/{name}.npz", kind, migrations.dialogues)
            for name, kind in _PARTS.items()
            if name in manifest.parts
        }
        if "backbone" in manifest.parts:
            parts["backbone"] = Backbone(self / _BACKBONE)
        if self.has(_ANSWERS):
            parts["answers"] = tuple(storage.read_json(self / _ANSWERS))
        vectors = migrations.word_vectors(self / "prepared", manifest.parts)
        return Prepared(**parts, vectors=vectors, report=storage.read_json(self / "data.json"))

    def write_prepared(self, data: Prepared, config: Config, manifest: Manifest) -> None:
        """Writes the parts that the manifest lists. A trained run's graph alone may be new."""
        trained = self.is_trained
        if self.has(_MANIFEST) and not trained:
            tf.io.gfile.remove(self / _MANIFEST)
        for name in manifest.parts:
            if name == "backbone" and data.backbone and not trained:
                data.backbone.copy_to(self / _BACKBONE)
            elif name == "graph" or not trained:
                part = getattr(data, name)
                record = migrations.WordVectors(part) if name == "vectors" else part
                storage.write_record(self / f"prepared/{name}.npz", record)
        storage.write_json(self / "data.json", data.report)
        self.write_config(config)
        storage.write_json(self / _MANIFEST, vars(manifest))

    def write_answers(self, answers: tuple[str, ...]) -> None:
        """No weights depend on them, so they may change at any time."""
        if answers or self.has(_ANSWERS):
            storage.write_json(self / _ANSWERS, answers)

    @property
    def _is_finished(self) -> bool:
        return self.has("metrics.json") or bool(self.export_versions())

    def _taken_names(self) -> list[str]:
        """An empty folder holds nothing to overwrite."""
        return [
            name
            for name in RUN_NAMES
            if (storage.names(self / name) if tf.io.gfile.isdir(self / name) else self.has(name))
        ]


def parts_of(data: Prepared) -> list[str]:
    return [name for name in [*_PARTS, "vectors", "backbone"] if getattr(data, name) is not None]
