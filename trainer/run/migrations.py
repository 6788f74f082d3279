"""Reads what an earlier format stored as if the current one had. No stored file is rewritten.

Each kind of file has one function here, which a new format extends.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from trainer.run import storage

FORMAT_VERSION = 2

_VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"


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
