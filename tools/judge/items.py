"""Draws the pairs that a study asks about."""

from collections.abc import Sequence

import numpy as np

from tools.compare.systems import read_systems
from tools.judge.study import Item
from trainer.data import text
from trainer.data.sampling import sample_rows
from trainer.errors import InputError
from trainer.evaluation.entities import frequency_bands


def draw_items(paths: Sequence[str], count: int, equal_bands: bool) -> tuple[list[str], list[Item]]:
    """The two systems' names, and at most `count` test pairs. The draw is always the same."""
    systems, data = read_systems(paths)
    test, lexicon = data.dialogues.test, data.dialogues.lexicon
    found = frequency_bands(lexicon, text.words([text.last_turn(post) for post in test.posts]))
    subsets = {name: np.flatnonzero(inside) for name, inside in found.items() if inside.any()}
    subset_of = {row: name for name, rows in subsets.items() for row in rows}
    pools = list(subsets.values()) if equal_bands else [np.arange(len(test.posts))]
    each = max(1, count // len(pools))
    items = []
    for row in np.concatenate([pool[sample_rows(len(pool), each, seed=0)] for pool in pools]):
        replies = [system.replies[row] for system in systems]
        first, second = text.words(replies)
        items.append(Item(test.posts[row], replies, subset_of[row], same=first == second))
    if all(item.same for item in items):
        raise InputError(
            f"{paths[0]} and {paths[1]} gave the same reply to each of the {len(items)} posts "
            "drawn, so there is nothing to judge. Choose other systems, or more --pairs."
        )
    return [system.name for system in systems], items
