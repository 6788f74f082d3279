"""Reads what an earlier format stored as if the current one had. No stored file is rewritten.

Each kind of file has one function here, which a new format extends.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from trainer.data.lexicon import NO_EXCEPTIONS
from trainer.data.sentences import Pairs, Sentences
from trainer.data.turn_store import TurnStore
from trainer.run import storage

FORMAT_VERSION = 2

_VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"


# What a run of format 1 did, in the keys that it lacks.
_FORMAT_1_SETTINGS = {
    "data.tokenizer": "format_1",
    "data.reply_as": "all",
    "data.history_turns": 0,
    "model.copy": False,
    "train.word_dropout": 0.0,
}
_REMOVED = {
    "decode": ("echo_penalty", "entity_bonus", "topic_emphasis", "tune_anti_lm"),
    "adversarial": ("lift_floor",),
}
_UNTUNED_MMI = {"anti_lm_weight": 0.4, "anti_lm_words": 3}  # The middle of format 1's grid.
# The same command must resume such a run, although the defaults or presets for these have changed.
KEPT_BY_FORMAT_1_RUNS = (
    *_FORMAT_1_SETTINGS,
    "data.max_post_words",
    "data.max_reply_words",
    "train.epochs",
    "decode.max_words",
    "decode.beam_size",
    "decode.length_bonus",
    "decode.anti_lm_weight",
    "decode.anti_lm_words",
    *(f"decode.{key}" for key in ("drafts", "relevance", "latent_scale", "topic_contrast")),
    *(
        f"adversarial.{key}"
        for key in ("rounds", "learning_rate", "likelihood_loss", "validations")
    ),
)


def config(
    values: dict[str, Any], version: int, metrics: Callable[[], dict[str, Any]]
) -> dict[str, Any]:
    """Format 1 tuned MMI's settings at each evaluation, and kept them in the run's `metrics`."""
    if isinstance(decode := values.get("decode"), dict) and decode.get("tune_anti_lm"):
        values = values | {"decode": decode | metrics().get("tuned_on_valid", _UNTUNED_MMI)}
    for name, keys in _REMOVED.items():
        if isinstance(section := values.get(name), dict):
            values = values | {name: {key: section[key] for key in section if key not in keys}}
    return values if version > 1 else _FORMAT_1_SETTINGS | values


def dialogues(arrays: storage.Arrays) -> storage.Arrays:
    """Format 1 stored each pair's post and reply, and knew no conversations."""
    if "train.posts.ids" not in arrays:
        return arrays
    new = dict(arrays) | dict(storage.flatten(NO_EXCEPTIONS, "lexicon.exceptions."))
    for old, name in [
        ("train", "training"),
        ("valid.pairs", "valid.store"),
        ("test.pairs", "test.store"),
    ]:
        sides = (f"{old}.{side}" for side in Pairs._fields)
        pairs = Pairs(*(Sentences(new[f"{side}.ids"], new[f"{side}.offsets"]) for side in sides))
        new |= storage.flatten(TurnStore.of(pairs), f"{name}.")
        new[name.replace("store", "conversations")] = np.arange(len(pairs.posts))
    return new


def checkpoint(tensors: dict[str, Any]) -> dict[str, Any]:
    """Format 1 was TensorFlow's object graph, in which names were paths of attributes."""
    if "format_version" in tensors:
        return tensors
    old = {key.removesuffix(_VALUE).replace("..", "."): value for key, value in tensors.items()}
    new = {_renamed(key): value for key, value in old.items() if key.startswith("weights/")}
    if "progress" in old:
        stages = json.loads(old["progress"])
        for stage in stages.values():
            stage["best_score"] = stage.pop("best_merit")
        new["progress"] = json.dumps(stages)
    for owner in {key.split("/")[1] for key in old if key.startswith("optimizers/")}:
        prefix = f"optimizers/{owner}/"
        new |= _optimizer(
            owner, {k[len(prefix) :]: v for k, v in old.items() if k.startswith(prefix)}
        )
    return new


def _optimizer(owner: str, old: dict[str, Any]) -> dict[str, Any]:
    """An optimiser lay under a stage that used it, and held by number the weights that only it
    moved: the discriminator's, or the reward baseline's after the generator's.
    """
    names = [key.removeprefix("means/") for key in old if key.startswith("means/")]
    names.sort(
        key=lambda name: (name.startswith("baseline."), name.replace("kernel", "_").split("."))
    )
    name, prefix = owner.partition("_")[0], ""
    if "out.kernel" in names:
        name, prefix = "discriminator", "discriminator."
    new = {f"optimizers/{name}/updates": old["updates"]}
    for place, weight in enumerate(names):
        stored = prefix + _renamed(weight)
        keys = {
            f"moved/{place}": f"weights/{stored}",
            f"means/{weight}": f"optimizers/{name}/mean/{stored}",
            f"squares/{weight}": f"optimizers/{name}/square/{stored}",
        }
        new |= {keys[key]: old[key] for key in keys if key in old}
    return new


def _renamed(weight: str) -> str:
    return re.sub(r"\bband_", "cluster_", weight.replace(".stock.cell", ""))


@dataclass(frozen=True)
class WordVectors:
    vectors: np.ndarray


def word_vectors(prepared: str, parts: list[str]) -> np.ndarray:
    """Format 1 kept them with the dialogues."""
    name = "vectors" if "vectors" in parts else "dialogues"
    return storage.read_record(f"{prepared}/{name}.npz", WordVectors).vectors
