"""Which versions of a model are in service. One leaves only once its successor has warmed up."""

import gc
import logging
import os
from typing import NamedTuple

import tensorflow as tf
from grpc import StatusCode
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusResponse
from tensorflow_serving.apis.model_pb2 import ModelSpec
from tensorflow_serving.config.model_server_config_pb2 import ModelConfig

from serving.errors import ServingError
from serving.saved_model import SavedModel, version_folders
from serving.server import metrics

log = logging.getLogger(__name__)
Fingerprint = list[tuple[str, int, int]]


class Failure(NamedTuple):
    files: Fingerprint
    error: ServingError


class Versions:
    """`refresh` runs in its own thread, so it replaces these dicts and never edits them."""

    def __init__(self, config: ModelConfig, warm_up: bool = True) -> None:
        self.config = config
        self.warm_up = warm_up
        self.available: dict[int, SavedModel] = {}
        self._failed: dict[int, Failure] = {}
        self._files: dict[int, Fingerprint] = {}
        self._retired = False

    def refresh(self) -> None:
        """Loads what the version policy asks for. If nothing loads, raises and keeps the rest."""
        if self._retired:
            # A graph is a reference cycle. By now the last requests to the old one have ended.
            gc.collect()
            self._retired = False
        folders, most = self._wanted()
        self._failed = {n: failure for n, failure in self._failed.items() if n in folders}
        chosen: dict[int, SavedModel] = {}
        for version, folder in folders.items():
            if len(chosen) < most and (model := self._load(version, folder)):
                chosen[version] = model
        if not chosen:
            raise self._failed[max(folders)].error
        if chosen != self.available:
            self._retired = bool(self.available)
            self.available = chosen
            metrics.VERSION.labels(self.config.name).set(max(chosen))
            log.info("Serving version %s of %s.", ", ".join(map(str, chosen)), self.config.name)

    def find(self, spec: ModelSpec) -> tuple[int, SavedModel]:
        available, labels = self.available, self.config.version_labels
        choice = spec.WhichOneof("version_choice")
        if choice == "version_label":
            if spec.version_label not in labels:
                raise ServingError(f"Unrecognized servable version label: {spec.version_label}")
            version = labels[spec.version_label]
        else:
            version = spec.version.value if choice else max(available)
        if version not in available:
            raise self._missing(version)
        return version, available[version]

    def status(self, spec: ModelSpec) -> GetModelStatusResponse:
        errors = {n: failure.error for n, failure in self._failed.items()}
        states = errors | dict.fromkeys(self.available)
        if spec.HasField("version"):
            if spec.version.value not in states:
                raise self._missing(spec.version.value)
            states = {spec.version.value: states[spec.version.value]}
        response = GetModelStatusResponse()
        for version, error in sorted(states.items(), reverse=True):
            response.model_version_status.add(
                version=version,
                state="END" if error else "AVAILABLE",
                status={"error_code": error.code.name, "error_message": str(error)}
                if error
                else {},
            )
        return response

    def _missing(self, version: int) -> ServingError:
        return ServingError(
            f"Servable not found for request: Specific({self.config.name}, {version}). "
            f"Versions in service: {', '.join(map(str, self.available))}.",
            StatusCode.NOT_FOUND,
        )

    def _wanted(self) -> tuple[dict[int, str], int]:
        """The candidates, newest first, and how many of them to serve."""
        folders, policy = version_folders(self.config.base_path), self.config.model_version_policy
        if policy.HasField("specific"):
            folders = {n: path for n, path in folders.items() if n in policy.specific.versions}
            if not folders:
                message = f"{self.config.base_path} has none of the versions that the config lists."
                raise ServingError(message, StatusCode.NOT_FOUND)
        if policy.HasField("specific") or policy.HasField("all"):
            return folders, len(folders)
        return folders, policy.latest.num_versions or 1

    def _load(self, version: int, folder: str) -> SavedModel | None:
        """A folder is read again only when its files change, as when a slow copy ends."""
        files = _fingerprint(folder)
        serving = self.available.get(version)
        if serving and files == self._files[version]:
            return serving
        if version in self._failed and files == self._failed[version].files:
            return serving
        log.info(
            "Loading version %d of %s. A large model takes minutes.", version, self.config.name
        )
        try:
            model = SavedModel(folder)
            if self.warm_up:
                model.warm_up()
        except ServingError as error:
            self._failed = self._failed | {version: Failure(files, error)}
            metrics.LOAD_FAILURES.labels(self.config.name).inc()
            log.warning("Version %d of %s did not load. %s", version, self.config.name, error)
            return serving
        self._failed = {n: failure for n, failure in self._failed.items() if n != version}
        self._files[version] = files
        return model


def _fingerprint(folder: str) -> Fingerprint:
    try:
        paths = [os.path.join(top, n) for top, _, names in tf.io.gfile.walk(folder) for n in names]
        stats = {path: tf.io.gfile.stat(path) for path in sorted(paths)}
    except tf.errors.OpError:
        return []
    return [(path, stat.length, stat.mtime_nsec) for path, stat in stats.items()]
