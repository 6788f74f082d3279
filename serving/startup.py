"""What a command does before TensorFlow is imported, which takes seconds and is noisy."""

import argparse
import logging
import math
import os
from collections.abc import Callable
from pathlib import Path

from grpc import StatusCode

from serving.errors import ServingError

_LARGE_MODEL_BYTES = 300_000_000


def number(kind: type, low: float, high: float = math.inf) -> Callable[[str], float]:
    """An argparse type: a finite int or float from `low` to `high`."""
    noun = "a whole number" if kind is int else "a number"
    span = f"of {low} or more" if high == math.inf else f"from {low} to {high}"

    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high or value == math.inf:
            raise argparse.ArgumentTypeError(f"{text!r} is not {noun} {span}")
        return value

    return parse


def require_folder(path: str) -> None:
    """A path on a remote file system is checked later, by TensorFlow."""
    if "://" not in path and not os.path.isdir(path):
        raise ServingError(
            f"{path} is not a folder. Give a run folder, such as runs/quickstart, or its export/.",
            StatusCode.NOT_FOUND,
        )


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def read_file(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise ServingError(f"Cannot read {path}: {error.strerror}.") from None


def threads_within_an_op(*paths: str) -> int:
    """For the exports in these local folders. 0 is one for each core.

    Batches of a small model fill the cores side by side, and more threads only hinder them. A large
    model's every product is worth sharing out.
    """
    weights = (file for path in paths for file in Path(path).glob("**/variables/variables.data-*"))
    return 0 if any(file.stat().st_size > _LARGE_MODEL_BYTES for file in weights) else 1


def start_tensorflow(*paths: str) -> None:
    """Imports TensorFlow quietly, for a command that has the process to run these exports in."""
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(threads_within_an_op(*paths)))
    # Its native libraries write to descriptor 2 before any log level applies.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        import tensorflow as tf

        # The first session of a process adds lines of its own.
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            session.run(tf.no_op())
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)
