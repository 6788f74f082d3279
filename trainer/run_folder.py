"""The run folder: what lies where, and how it is read back."""

import json
import os
from dataclasses import dataclass
from typing import Any, TypeVar

import tensorflow as tf
import yaml

from trainer import overrides, storage
from trainer.config import Config
from trainer.data.dialogues import Dialogues
from trainer.data.graph import Graph
from trainer.data.prepared import Prepared, TopicLabels
from trainer.data.topics import Topics
from trainer.errors import InputError
from trainer.training.transe import TransEVectors

FORMAT_VERSION = 1
# Not logs/: a job scheduler may have made the folder and put its own there.
_OWN_NAMES = (
    "data.json",
    "metrics.json",
    "replies.jsonl",
    "checkpoints",
    "export",
    "prepared",
    "topics",
)

Record = TypeVar("Record")


@dataclass(frozen=True)
class Manifest:
    """What the prepared data was made from. It is written last, so it vouches for the rest."""

    digests: dict[str, str]  # Of the content behind each config key that names a file.
    settings: dict[str, Any]
    parts: list[str]
    pretrained: bool  # Whether `init_from` makes the likelihood stage needless.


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
        return self.has("config.yaml")

    @property
    def is_trained(self) -> bool:
        return self.has("checkpoints/checkpoint") or self.has("checkpoints/best/checkpoint")

    def check(self, trains: bool, needs_model: bool) -> None:
        """Refuses a folder that a job could not use, or would harm."""
        try:
            exists = tf.io.gfile.exists(self.path)
        except tf.errors.OpError as error:
            raise InputError(f"--model_dir {self.path}: {error.message}.") from None
        has_best = self.has("checkpoints/best/checkpoint")
        taken = [name for name in _OWN_NAMES if self.has(name)]
        trimmed = (
            has_best
            and not self.has("checkpoints/checkpoint")
            and bool({"metrics.json", "export"} & set(taken))
        )
        if set(self.path if "://" in self.path else os.path.abspath(self.path)) & set("*?["):
            problem = "has *, ? or [ in its path, which TensorFlow reads as a pattern. Rename it"
        elif exists and not tf.io.gfile.isdir(self.path):
            problem = "is a file. Give a folder"
        elif needs_model and not has_best:
            problem = "holds no trained model. Check the path, or train first"
        elif taken and not self.is_run:
            problem = f"is not a run folder, and a run would overwrite its {taken[0]}. Give another"
        elif self.is_trained and self.manifest() is None:
            problem = "has lost prepared/, which holds its vocabulary. Restore it from a copy"
        elif trains and trimmed:
            problem = "has only its best weights left. Use --mode export, or --init_from it"
        else:
            return
        raise InputError(f"--model_dir {self.path} {problem}.")

    def config(self) -> Config:
        source = self / "config.yaml"
        if not self.is_run:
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
        if version != FORMAT_VERSION:
            raise InputError(
                f"{source} has format_version {version}, "
                f"and this Rejoinder reads {FORMAT_VERSION}. Upgrade Rejoinder."
            )
        config = Config()
        overrides.apply(config, values, source)
        return config

    def write_config(self, config: Config) -> None:
        values = {"format_version": FORMAT_VERSION, **config.as_dict()}
        storage.write(
            self / "config.yaml", yaml.safe_dump(values, sort_keys=False, allow_unicode=True)
        )

    def manifest(self) -> Manifest | None:
        name = "prepared/manifest.json"
        return Manifest(**json.loads(storage.read(self / name))) if self.has(name) else None

    def prepared(self) -> Prepared:
        dialogues = self._part("dialogues", Dialogues)
        if dialogues is None:
            raise InputError(f"{self.path} has no prepared data. Train into it first.")
        report = json.loads(storage.read(self / "data.json"))
        topics, labels = self._part("topics", Topics), self._part("labels", TopicLabels)
        return Prepared(dialogues, topics, labels, self._part("graph", Graph), report)

    def transe(self) -> TransEVectors | None:
        return self._part("transe", TransEVectors)

    def write_prepared(
        self, parts: dict[str, Any], report: dict[str, Any], manifest: Manifest
    ) -> None:
        if self.has("prepared/manifest.json") and not self.is_trained:
            tf.io.gfile.remove(self / "prepared/manifest.json")
        for name, record in parts.items():
            storage.write_record(self / f"prepared/{name}.npz", record)
        storage.write_json(self / "data.json", report)
        storage.write_json(self / "prepared/manifest.json", vars(manifest))

    def _part(self, name: str, kind: type[Record]) -> Record | None:
        manifest = self.manifest()
        if manifest is None or name not in manifest.parts:
            return None
        return storage.read_record(self / f"prepared/{name}.npz", kind)
