"""Conversations, and how messages become their turns."""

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


class Conversation(NamedTuple):
    """Each two neighbouring turns are a pair. An empty turn keeps its place, as ""."""

    turns: list[str]
    split: str | None = None  # train, valid or test; None if the input does not say.


class Reading(NamedTuple):
    """What every reader is handed beside its files."""

    options: ReadOptions
    dropped: Counter[str]  # What was not a turn, by reason.

    def is_speaker(self, role: object) -> bool:
        """False, and counted, for the system's and tools' messages."""
        reason = _NOT_SPEAKERS.get(_plain_role(role)) if isinstance(role, str) else None
        if reason:
            self.dropped[reason] += 1
        return not reason


def join_messages(messages: Iterable[str]) -> str:
    """One turn from a speaker's consecutive messages, with a full stop where one is missing."""
    texts = [text for message in messages if (text := message.strip())]
    return "".join([*map(_closed, texts[:-1]), *texts[-1:]])


def _closed(text: str) -> str:
    if _CHINESE_OR_JAPANESE.match(text[-1]):
        return text + "。"
    return text + (". " if _OPEN_ENDED.search(text[-2:]) else " ")
