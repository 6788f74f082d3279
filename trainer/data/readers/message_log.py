"""Logs with one message a row, whose conversations may be interleaved."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from trainer.data.readers.source import Source
from trainer.data.readers.splits import split_named
from trainer.data.readers.turns import Conversation, ReadContext, Turn, join_messages


class _Message(NamedTuple):
    text: str
    speaker: str
    order: str
    split: str | None


class MessageLog:
    def __init__(self, context: ReadContext, source: Source) -> None:
        self._context = context
        self._source = source
        self._messages: dict[str, list[_Message]] = {}

    def add(self, row: dict[str, str], line: int | None) -> None:
        if not row["conversation"]:
            raise self._source.error(
                "a message has no conversation id. Fill in that column on every row.", line
            )
        speaker, split = row.get("speaker", ""), split_named(row.get("split"))
        if self._context.is_speaker(speaker):
            message = _Message(row["text"], speaker, row.get("order", ""), split)
            self._messages.setdefault(row["conversation"], []).append(message)

    def conversations(self) -> Iterator[Conversation]:
        for messages in self._messages.values():
            turns: list[Turn] = []
            for speaker, run in itertools.groupby(_in_order(messages), lambda m: m.speaker):
                texts = [message.text for message in run]
                for text in [join_messages(texts)] if speaker else texts:
                    turns.append(Turn(speaker or "AB"[len(turns) % 2], text))
            yield Conversation(turns, messages[0].split)


def _in_order(messages: list[_Message]) -> list[_Message]:
    """By turn number or ISO time. Other dates are ambiguous, so the rows' order stands."""
    parsers: list[Callable[[str], Any]] = [float, datetime.fromisoformat]
    for parse in parsers:
        with suppress(ValueError, TypeError):
            return sorted(messages, key=lambda message: parse(message.order))
    return messages
