"""Groups held-out pairs by conversation."""

from collections import defaultdict
from typing import NamedTuple

from trainer.data.dialogues import HeldOut
from trainer.data.text import TURN_SEPARATOR

_MOST_TURNS = 50  # A log can be one endless conversation.


class Context(NamedTuple):
    row: int  # Of the pair.
    turns: list[str]  # All that is known to come before its reply, oldest first.


def conversations(held_out: HeldOut) -> list[list[Context]]:
    """The pairs of each conversation."""
    found = defaultdict(list)
    for row, number in enumerate(held_out.conversations.tolist()):
        found[number].append(Context(row, held_out.posts[row].split(TURN_SEPARATOR)))
    if all(len(talk) == 1 and len(talk[0].turns) == 1 for talk in found.values()):
        return _chained(held_out)
    return list(found.values())


def _chained(held_out: HeldOut) -> list[list[Context]]:
    """Format 1 stores lone pairs, in order. One whose post is the last reply continues it."""
    found: list[list[Context]] = []
    for row, post in enumerate(held_out.posts):
        if row and post == held_out.replies[row - 1]:
            found[-1].append(Context(row, [*found[-1][-1].turns, post][-_MOST_TURNS:]))
        else:
            found.append([Context(row, [post])])
    return found
