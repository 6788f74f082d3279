"""The latest few states of a run, and its best weights."""

import json
import sys
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from trainer.errors import InputError
from trainer.training.optimizer import Optimizer

_KEPT = 3
_VALUE = ".ATTRIBUTES/VARIABLE_VALUE"


@dataclass
class Progress:
    """How far a stage has come. The data order and every random draw follow from `step`."""

    step: int = 0
    planned_steps: int = 0
    best_merit: float | None = None
    best_step: int = 0
    waited: int = 0
    first: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0


class Checkpoints:
    """TensorFlow lists a checkpoint only once it is whole, and deletes an old one after that."""

    def __init__(
        self,
        folder: str,
        weights: dict[str, tf.Variable],
        optimizers: dict[str, Optimizer],
        writes: bool,
    ) -> None:
        self.folder, self.weights, self.writes = folder, weights, writes
        self._progress = tf.Variable("{}")
        self._whole = tf.train.Checkpoint(
            weights=weights, optimizers=optimizers, progress=self._progress
        )
        self._latest = tf.train.CheckpointManager(self._whole, folder, _KEPT)
        self._best = tf.train.CheckpointManager(
            tf.train.Checkpoint(weights=weights), f"{folder}/best", 1
        )

    def save(self, progress: dict[str, Progress]) -> None:
        if self.writes:
            self._progress.assign(
                json.dumps({name: asdict(part) for name, part in progress.items()})
            )
            self._latest.save(sum(part.step for part in progress.values()))

    def save_best(self, step: int) -> None:
        if self.writes:
            self._best.save(step)

    def restore(self) -> dict[str, Progress]:
        """The newest checkpoint that can be read; no progress if there is none yet."""
        path, progress, damaged = _newest_whole(self.folder)
        for newer in damaged:
            print(f"{newer} is damaged; going back to the one before.", file=sys.stderr)
        if path is not None:
            self._whole.restore(path).expect_partial().assert_nontrivial_match()
        elif damaged:
            raise InputError(
                f"{self.folder}: no checkpoint can be read. "
                "Restore them from a copy, or train into a new --model_dir."
            )
        return progress

    def restore_best(self) -> None:
        load_best(self.folder, self.weights)


def latest_progress(folder: str) -> dict[str, Progress]:
    return _newest_whole(folder).progress


def best_checkpoint(folder: str) -> str | None:
    return tf.train.latest_checkpoint(f"{folder}/best")


def load_best(folder: str, weights: dict[str, tf.Variable]) -> list[str]:
    """Assigns a run's best weights by name, and returns the names that it has nothing for.

    A matrix that has gained inputs, as when a graph's vector joins each word, starts by ignoring
    them.
    """
    path = best_checkpoint(folder)
    tensors = _read(path) if path else None
    if tensors is None:
        raise InputError(
            f"{folder} has no readable best checkpoint. "
            "Train that run until it has been validated once."
        )
    fresh = []
    for name, weight in weights.items():
        value = tensors.get(f"weights/{name.replace('.', '..')}/{_VALUE}")
        if value is not None and name.endswith("kernel") and len(value) < weight.shape[0]:
            value = np.pad(value, [(0, weight.shape[0] - len(value))] + [(0, 0)] * (value.ndim - 1))
        if value is not None and value.shape == tuple(weight.shape):
            weight.assign(value)
        else:
            fresh.append(name)
    return fresh


class _Newest(NamedTuple):
    path: str | None
    progress: dict[str, Progress]
    damaged: list[str]  # The newer ones that were passed over.


def _newest_whole(folder: str) -> _Newest:
    # Not a CheckpointManager's list, which is empty if this machine's clock is behind the writer's.
    state = tf.train.get_checkpoint_state(folder)
    damaged: list[str] = []
    for path in reversed(state.all_model_checkpoint_paths if state else []):
        if (tensors := _read(path)) is not None:
            stored = json.loads(tensors[f"progress/{_VALUE}"])
            return _Newest(path, {name: Progress(**part) for name, part in stored.items()}, damaged)
        damaged.append(path)
    return _Newest(None, {}, damaged)


def _read(path: str) -> dict[str, Any] | None:
    """Every tensor by its key, or None if any is damaged: reading one verifies its checksum."""
    try:
        # tf.train.load_checkpoint takes a checkpoint's prefix for a folder on some file systems.
        reader = tf.compat.v1.train.NewCheckpointReader(path)
        return {key: reader.get_tensor(key) for key in reader.get_variable_to_shape_map()}
    except (tf.errors.OpError, ValueError, IndexError, RuntimeError):
        return None
