"""Conversations, and how messages become their turns."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from trainer.data.readers.options import ReadOptions

_OPEN_ENDED = re.compile(r"(?<![:;=])\w\Z")  # A word, but not the mouth of a smiley such as :D
_CHINESE_OR_JAPANESE = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can spell one, but UTF-8 cannot.


class Turn(NamedTuple):
    """All that one speaker says before another speaks."""

    speaker: str  # As the file names them; "A" and "B" in turn where it names nobody.
    text: str


class Conversation(NamedTuple):
    """Turns, oldest first. A turn with no text keeps its place, so later pairs do not shift."""

    turns: list[Turn]
    split: str | None = None  # train, valid or test; None if the input does not say.


@dataclass(slots=True)
class Message:
    """What a reader knows of one message. Only the text is needed."""

    speaker: str
    text: str
    time: str = ""  # As the file writes it; or a turn number.
    not_speech: str = ""  # For a note, a notice or a picture: the reason to count it under.
    id: str = ""
    reply_to: str = ""  # The id of the message that it answers.
    role: str = ""  # Such as "agent", where the file gives that beside a name.
    seconds: float = math.nan  # `time`, once the whole file has shown how to read it.


class ReadContext(NamedTuple):
    """The user's options, and the counts that a reader adds to."""

    options: ReadOptions
    dropped: Counter[str]  # What was not a turn, by reason.


def alternating(texts: Iterable[str], split: str | None = None) -> Conversation:
    """A conversation between "A" and "B", for a format that names no speakers."""
    return Conversation(list(map(Turn, itertools.cycle("AB"), texts)), split)


def join_runs(messages: Iterable[tuple[str, str]]) -> list[Turn]:
    """Turns from speakers and texts. A message with no speaker is a turn by itself."""
    turns: list[Turn] = []
    for speaker, run in itertools.groupby(messages, itemgetter(0)):
        texts = [text for _, text in run]
        for text in [join_messages(texts)] if speaker and len(texts) > 1 else texts:
            turns.append(Turn(speaker or "AB"[len(turns) % 2], text.strip()))
    return turns


def join_messages(messages: Iterable[str]) -> str:
    """One turn from a speaker's consecutive messages, with a full stop where one is missing."""
    texts = [text for message in messages if (text := message.strip())]
    return "".join([*map(_closed, texts[:-1]), *texts[-1:]])


def _closed(text: str) -> str:
    if _CHINESE_OR_JAPANESE.match(text[-1]):
        return text + "。"
    return text + (". " if _OPEN_ENDED.search(text[-2:]) else " ")


def scalar(value: object) -> str:
    """A JSON or Parquet value as text."""
    if isinstance(value, str):
        return value.strip() if value.isascii() else _HALF_CHARACTER.sub("", value).strip()
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
