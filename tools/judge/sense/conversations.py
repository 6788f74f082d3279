"""Recovers conversations from held-out pairs, which are stored in their order."""

from typing import NamedTuple

from tools.compare.systems import TURN_SEPARATOR
from trainer.data.dialogues import HeldOut

_MOST_TURNS = 50  # A log can be one endless conversation.


class Context(NamedTuple):
    row: int  # Of the pair.
    turns: list[str]  # All that is known to come before its reply, oldest first.


def conversations(held_out: HeldOut) -> list[list[Context]]:
    """The pairs of each conversation.

    A pair continues the one before it if its post ends in that pair's reply or, where only one
    side's turns are replies, in that reply and one more turn.
    """
    found: list[list[Context]] = []
    said: list[str] = []
    for row, (post, reply) in enumerate(zip(held_out.posts, held_out.replies, strict=True)):
        turns = post.split(TURN_SEPARATOR)
        if _overlap(said, turns):
            turns = said
        elif _overlap(said, turns[:-1]):
            turns = [*said, turns[-1]]
        else:
            found.append([])
        found[-1].append(Context(row, turns[-_MOST_TURNS:]))
        said = [*turns[-_MOST_TURNS:], reply]
    return found


def _overlap(said: list[str], turns: list[str]) -> bool:
    """Whether both end in the same turns, as far back as the shorter goes."""
    shared = min(len(said), len(turns))
    return shared > 0 and said[-shared:] == turns[-shared:]
