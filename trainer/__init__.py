"""Trains, evaluates and exports reply models. docs/python.md shows the API by example."""

from trainer.api import Run, read, train
from trainer.errors import InputError, Interrupted

__all__ = ["InputError", "Interrupted", "Run", "read", "train"]
