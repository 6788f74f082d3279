"""The latest few states of a run, and its best weights."""

import json
import sys
from dataclasses import asdict, dataclass, field

import numpy as np
import tensorflow as tf

from trainer.errors import InputError
from trainer.training.optimizer import Optimizer

_KEPT = 3

# tf.train.load_checkpoint takes a checkpoint's prefix for a folder on some file systems.
_open = tf.compat.v1.train.NewCheckpointReader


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
        for path in reversed(self._latest.checkpoints):
            if _is_whole(path):
                self._whole.restore(path).expect_partial().assert_nontrivial_match()
                return read_progress(path)
            print(f"{path} is damaged; going back to the one before.", file=sys.stderr)
        if self._latest.checkpoints:
            raise InputError(
                f"{self.folder}: no checkpoint can be read. "
                "Restore them from a copy, or train into a new --model_dir."
            )
        return {}

    def restore_best(self) -> None:
        load_best(self.folder, self.weights)


def read_progress(path: str) -> dict[str, Progress]:
    stored = _open(path).get_tensor("progress/.ATTRIBUTES/VARIABLE_VALUE")
    return {name: Progress(**part) for name, part in json.loads(stored).items()}


def latest_progress(folder: str) -> dict[str, Progress]:
    state = tf.train.get_checkpoint_state(folder)
    whole = (
        path
        for path in reversed(state.all_model_checkpoint_paths if state else [])
        if _is_whole(path)
    )
    return next(map(read_progress, whole), {})


def best_checkpoint(folder: str) -> str | None:
    return tf.train.latest_checkpoint(f"{folder}/best")


def load_best(folder: str, weights: dict[str, tf.Variable]) -> list[str]:
    """Assigns a run's best weights by name, and returns the names that it has nothing for.

    A matrix that has gained inputs, as when a graph's vector joins each word, starts by ignoring
    them.
    """
    path = best_checkpoint(folder)
    if path is None or not _is_whole(path):
        raise InputError(
            f"{folder} has no readable best checkpoint. "
            "Train that run until it has been validated once."
        )
    reader, fresh = _open(path), []
    for name, weight in weights.items():
        key = f"weights/{name.replace('.', '..')}/.ATTRIBUTES/VARIABLE_VALUE"
        value = reader.get_tensor(key) if reader.has_tensor(key) else None
        if value is not None and name.endswith("kernel") and len(value) < weight.shape[0]:
            value = np.pad(value, [(0, weight.shape[0] - len(value))] + [(0, 0)] * (value.ndim - 1))
        if value is not None and value.shape == tuple(weight.shape):
            weight.assign(value)
        else:
            fresh.append(name)
    return fresh


def _is_whole(path: str) -> bool:
    """Reading a tensor verifies its checksum."""
    try:
        reader = _open(path)
        for key in reader.get_variable_to_shape_map():
            reader.get_tensor(key)
    except (tf.errors.OpError, ValueError, IndexError, RuntimeError):
        return False
    return True
