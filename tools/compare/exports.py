"""Asks a run's export for what its run folder does not hold, and keeps the answers."""

import hashlib
import json
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from serving.errors import ServingError
from serving.saved_model import SavedModel, newest_export
from trainer import storage
from trainer.data.dialogues import HeldOut
from trainer.errors import InputError
from trainer.evaluation.evaluate import in_batches
from trainer.run_folder import RunFolder

_SAME_PERPLEXITY = 0.002


class Likelihoods(NamedTuple):
    """[pairs] each, for the references."""

    log_probs: np.ndarray
    tokens: np.ndarray


class Export:
    def __init__(self, folder: str, test: HeldOut, cache: str) -> None:
        self._folder, self._test, self._cache = folder, test, cache

    def likelihoods(self) -> Likelihoods:
        def score() -> list[list[float]]:
            test = self._test
            scored = in_batches(
                self._signature("score"),
                test.pairs.replies.lengths,
                post=test.posts,
                reply=test.replies,
            )
            return [scored["log_prob"].tolist(), scored["tokens"].tolist()]

        return Likelihoods(*np.array(self._cached("score", score)))

    def sample(self, temperature: float) -> list[str]:
        """A reply to each test post, with all else left to the model."""

        def generate() -> list[str]:
            signature = self._signature(
                "generate", temperature=temperature, seed=0, max_words=0, topic=-1, first_word=""
            )
            answered = in_batches(signature, self._test.pairs.posts.lengths, post=self._test.posts)
            return [reply.decode() for reply in answered["reply"]]

        return self._cached(f"temperature-{temperature}", generate)

    def _signature(self, name: str, **fixed: Any) -> Callable[..., dict[str, Any]]:
        def call(**texts: tf.Tensor) -> dict[str, Any]:
            columns = {key: column.numpy().tolist() for key, column in texts.items()}
            columns |= {key: [value] * len(columns["post"]) for key, value in fixed.items()}
            return self._model.predict(name, columns)

        return call

    @cached_property
    def _model(self) -> SavedModel:
        try:
            return SavedModel(self._folder)
        except ServingError as error:
            raise InputError(str(error)) from None

    @cached_property
    def _key(self) -> str:
        """Follows the content. The index holds a checksum of every weight."""
        key = hashlib.sha256(ascii([self._test.posts, self._test.replies]).encode())
        for name in ("saved_model.pb", "variables/variables.index"):
            key.update(storage.read(f"{self._folder}/{name}"))
        return key.hexdigest()[:20]

    def _cached(self, name: str, compute: Callable[[], Any]) -> Any:
        path = f"{self._cache}/{self._key}-{name}.json"
        if not tf.io.gfile.exists(path):
            storage.write_json(path, compute())
        return json.loads(storage.read(path))


def recorded_perplexity(run: RunFolder) -> float:
    try:
        return float(json.loads(storage.read(run / "metrics.json"))["test"]["perplexity"])
    except (ValueError, LookupError, TypeError):
        raise InputError(
            f"{run / 'metrics.json'} has no test perplexity. Write it again with "
            f"python -m trainer.task --mode eval --model_dir {run.path}"
        ) from None


def evaluated_export(run: RunFolder, test: HeldOut, cache: str) -> Export | None:
    """The newest export, unless it holds other weights than those that wrote replies.jsonl."""
    recorded = recorded_perplexity(run)
    try:
        export = Export(newest_export(run.exports), test, cache)
    except ServingError:
        return None
    log_probs, tokens = export.likelihoods()
    found = math.exp(-log_probs.sum() / tokens.sum())
    return export if math.isclose(found, recorded, rel_tol=_SAME_PERPLEXITY) else None
