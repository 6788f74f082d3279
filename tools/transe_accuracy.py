"""How well TransE tells true triples from false ones.

python -m tools.transe_accuracy --train train100k.txt.gz --valid dev1.txt --test test.txt
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from tools.compare.command import run_command
from trainer.data.readers import TripleOptions, read_labelled_triples, read_triples
from trainer.errors import InputError


class Labelled(NamedTuple):
    triples: np.ndarray  # [n, 3]; -1 for a phrase or relation that training lacks.
    true: np.ndarray  # [n] bool

    @property
    def known(self) -> np.ndarray:
        return np.min(self.triples, axis=1) >= 0


def measure(train: str, valid: str, test: str, size: int, epochs: int, seed: int) -> dict:
    """Each whole phrase is an entity. A triple with an unknown one is called false."""
    entities: dict[str, int] = defaultdict(count().__next__)
    relations: dict[str, int] = defaultdict(count().__next__)
    triples = [
        (entities[triple.head], relations[triple.relation], entities[triple.tail])
        for triple in read_triples(train, TripleOptions(), Counter())
    ]
    tuning, asked = (_read(path, entities, relations) for path in (valid, test))

    # TensorFlow takes seconds to load, so a mistake in the input is reported first.
    from trainer.features.transe import fit_transe

    fitted = fit_transe(
        np.array(triples), len(entities), len(relations), size=size, epochs=epochs, seed=seed
    )

    def distances(labelled: Labelled) -> np.ndarray:
        head, relation, tail = labelled.triples.T
        gaps = fitted.entities[head] + fitted.relations[relation] - fitted.entities[tail]
        return np.where(labelled.known, np.linalg.norm(gaps, axis=1), np.inf)

    thresholds = _thresholds(distances(tuning), tuning, len(relations))
    right = (distances(asked) < thresholds[asked.triples[:, 1]]) == asked.true
    return {
        "accuracy": right.mean(),
        "known_share": asked.known.mean(),
        "accuracy_on_known": right[asked.known].mean(),
        "mean_reciprocal_rank": fitted.mean_reciprocal_rank,
        "hits_at_10": fitted.hits_at_10,
    }


def _read(path: str, entities: dict[str, int], relations: dict[str, int]) -> Labelled:
    rows = [
        (entities.get(t.head, -1), relations.get(t.relation, -1), entities.get(t.tail, -1), true)
        for t, true in read_labelled_triples(path, TripleOptions())
    ]
    table = np.array(rows, np.int64).reshape(-1, 4)
    labelled = Labelled(table[:, :3], table[:, 3] > 0)
    if len(set(labelled.true[labelled.known])) < 2:
        raise InputError(
            f"{path} needs true and false triples (labelled 1 and 0) about entities of --train."
        )
    return labelled


def _thresholds(distances: np.ndarray, labelled: Labelled, relations: int) -> np.ndarray:
    """[relations]. One without both true and false examples gets the best overall threshold."""
    thresholds = np.full(relations, _threshold(distances, labelled.true))
    for relation in range(relations):
        rows = labelled.known & (labelled.triples[:, 1] == relation)
        if len(set(labelled.true[rows])) == 2:
            thresholds[relation] = _threshold(distances[rows], labelled.true[rows])
    return thresholds


def _threshold(distances: np.ndarray, true: np.ndarray) -> float:
    """The most accurate cut, halfway between two neighbouring distances."""
    order = np.argsort(distances)[: np.isfinite(distances).sum()]
    last = np.cumsum(np.where(true[order], 1, -1)).argmax()
    return distances[order[last : last + 2]].mean()


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--train", required=True, help="the knowledge base")
    parser.add_argument("--valid", required=True, help="labelled triples that set the thresholds")
    parser.add_argument("--test", required=True, help="labelled triples to score")
    parser.add_argument("--size", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args(arguments)
    if flags.size < 1 or flags.epochs < 1 or flags.seed < 0:
        parser.error("--size and --epochs must be positive, and --seed cannot be negative")

    def report() -> int:
        print(json.dumps(measure(**vars(flags)), indent=2))
        return 0

    return run_command(report)


if __name__ == "__main__":
    sys.exit(main())
