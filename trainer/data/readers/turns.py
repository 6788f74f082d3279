"""Conversations, and how messages become their turns."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from trainer.data.readers.columns import plain
from trainer.data.readers.options import ReadOptions

_OPEN_ENDED = re.compile(r"(?<![:;=])\w\Z")  # A word, but not the mouth of a smiley such as :D
_CHINESE_OR_JAPANESE = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_plain_role = lru_cache(256)(plain)
_NOT_SPEAKERS = {
    "system": "system_message",
    "developer": "system_message",
    "tool": "tool_message",
    "function": "tool_message",
    "functioncall": "tool_message",
    "observation": "tool_message",
}


class Turn(NamedTuple):
    """All that one speaker says before another speaks."""

    speaker: str  # As the file names them; "A" and "B" in turn where it names nobody.
    text: str


class Conversation(NamedTuple):
    """Turns, oldest first. A turn with no text keeps its place, so later pairs do not shift."""

    turns: list[Turn]
    split: str | None = None  # train, valid or test; None if the input does not say.


class ReadContext(NamedTuple):
    """The user's options, and the counts that a reader adds to."""

    options: ReadOptions
    dropped: Counter[str]  # What was not a turn, by reason.

    def is_speaker(self, role: object) -> bool:
        """False, and counted, for the system's and tools' messages."""
        reason = _NOT_SPEAKERS.get(_plain_role(role)) if isinstance(role, str) else None
        if reason:
            self.dropped[reason] += 1
        return not reason


def alternating(texts: Iterable[str], split: str | None = None) -> Conversation:
    """A conversation between "A" and "B", for a format that names no speakers."""
    return Conversation(list(map(Turn, itertools.cycle("AB"), texts)), split)


def join_messages(messages: Iterable[str]) -> str:
    """One turn from a speaker's consecutive messages, with a full stop where one is missing."""
    texts = [text for message in messages if (text := message.strip())]
    return "".join([*map(_closed, texts[:-1]), *texts[-1:]])


def _closed(text: str) -> str:
    if _CHINESE_OR_JAPANESE.match(text[-1]):
        return text + "。"
    return text + (". " if _OPEN_ENDED.search(text[-2:]) else " ")
