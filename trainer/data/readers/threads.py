"""From one chat's messages, in order, to the turns of its conversations."""

import itertools
from collections import Counter
from collections.abc import Iterator

from trainer.data.readers.roles import side_of
from trainer.data.readers.turns import Message, Turn, join_runs

LONGEST = 100  # Turns. Splits take whole conversations, so an endless chat has to become several.
_CONTEXT_MESSAGES = 10  # Of the turn that a branch answers. A bound keeps the work linear.


def follow(
    chat: list[Message], silence: float, is_tree: bool, dropped: Counter[str]
) -> Iterator[list[Turn]]:
    """Each message follows the one that it links to, or else the last, unless a silence parts them.

    Where several follow the same message, the first continues its conversation, and each other
    starts a new one with the turn that it answers. So every reply is a reply exactly once.
    """
    is_plain = not (is_tree or silence or any(message.reply_to for message in chat))
    for thread in [chat] if is_plain else _threads(chat, silence, is_tree, dropped):
        turns = join_runs((message.speaker, message.text) for message in thread)
        # Pieces share a turn, so that no pair is lost between them.
        for start in range(0, max(len(turns) - 1, bool(turns)), LONGEST - 1):
            yield turns[start : start + LONGEST]


def _threads(
    chat: list[Message], silence: float, is_tree: bool, dropped: Counter[str]
) -> Iterator[list[Message]]:
    parents = _parents(chat, silence, is_tree)
    successors: dict[int | None, int] = {}
    for at, parent in enumerate(parents):
        successors.setdefault(parent, at)
    reached = 0
    for at, parent in enumerate(parents):
        if parent is None or successors[parent] != at:
            thread = [at]
            while thread[-1] in successors:
                thread.append(successors[thread[-1]])
            reached += len(thread)
            yield [chat[index] for index in _turn_ending_at(parent, chat, parents) + thread]
    if reached < len(chat):
        dropped["reply_loop"] += len(chat) - reached


def _parents(chat: list[Message], silence: float, is_tree: bool) -> list[int | None]:
    """The position of the message that each one follows. A link to a missing one leads nowhere."""
    positions = {message.id: at for at, message in enumerate(chat) if message.id}
    parents = [positions.get(message.reply_to) for message in chat]
    # Where no link leads anywhere, the column holds something else, such as who is addressed.
    has_links = any(parent is not None for parent in parents)
    if not is_tree and (not has_links or sum(not message.reply_to for message in chat) > 1):
        for at, (last, message) in enumerate(itertools.pairwise(chat)):
            if not ((has_links and message.reply_to) or _is_cut(last, message, silence)):
                parents[at + 1] = at
    return parents


def _is_cut(last: Message, message: Message, silence: float) -> bool:
    """However late it comes, an agent's answer still answers the customer."""
    is_late = 0 < silence < message.seconds - last.seconds
    return is_late and (side_of(last.speaker), side_of(message.speaker)) != ("asking", "answering")


def _turn_ending_at(at: int | None, chat: list[Message], parents: list[int | None]) -> list[int]:
    run: list[int] = []
    while at is not None and len(run) < _CONTEXT_MESSAGES:
        if run and not (chat[at].speaker and chat[at].speaker == chat[run[0]].speaker):
            break
        run.insert(0, at)
        at = parents[at]
    return run
