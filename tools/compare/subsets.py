"""The subsets of the test pairs, for a run with or without a graph."""

import numpy as np

from trainer.data.graph import Graph
from trainer.data.prepared import Prepared
from trainer.evaluation.entities import subsets
from trainer.evaluation.word_metrics import Texts


def pair_subsets(data: Prepared, posts: Texts, references: Texts) -> dict[str, np.ndarray]:
    """[pairs] bool for the linked pairs and for each frequency band, less those that are empty."""
    lexicon = data.dialogues.lexicon
    found = subsets(data.graph or _unlinked(lexicon.size), lexicon, posts, references)
    return {name: inside for name, inside in found.items() if inside.any()}


def _unlinked(words: int) -> Graph:
    slots = np.zeros((words, 1), np.int32)
    return Graph([], [], slots, slots, slots, slots, [], slots[:, 0], np.zeros((0, 3), np.int32))
