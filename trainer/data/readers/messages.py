"""The one step from messages to conversations, so that a chat reads the same from any format.

A reader only maps its fields to `Message`. Here what is not speech is dropped and counted, the
rest is put in order of time, and `threads` follows reply links, cuts and joins.
"""

import itertools
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from trainer.data.readers import threads
from trainer.data.readers.ordering import TimeColumn
from trainer.data.readers.roles import backstage_reason, identity, side_of
from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation, Message, ReadContext
from trainer.errors import InputError


@dataclass(slots=True)
class _Chat:
    messages: list[Message]
    split: str | None
    is_delimited: bool


class MessageLog:
    """Collects one file's messages, whose chats may be interleaved and in any order."""

    def __init__(self, context: ReadContext, source: Source) -> None:
        if context.options.silence_hours < 0:
            raise InputError(f"{source.key('silence_hours')} must be 0 or more.")
        self.times = TimeColumn(source, context.options.date_order)
        self.is_tree = False  # Outside delimited chats, a message with no link starts its own.
        self.is_help_desk = False  # Whoever opens a chat is the customer, unless they are staff.
        self._context = context
        self._chats: dict[Hashable, _Chat] = {}
        self._staff: set[str] = set()
        self._has_two_parties = False

    def add(
        self,
        message: Message,
        chat: Hashable = None,
        split: str | None = None,
        *,
        is_delimited: bool = False,
    ) -> None:
        """`is_delimited`: the file says that this chat is one conversation, as a ticket is."""
        if chat not in self._chats:
            self._chats[chat] = _Chat([], split, is_delimited)
        if self._is_speech(message):
            self._chats[chat].messages.append(message)

    def add_conversation(
        self, messages: Iterable[Message], split: str | None
    ) -> list[Conversation]:
        """Takes a whole conversation. With no times to settle it comes straight back, to stream."""
        chat = _Chat(list(filter(self._is_speech, messages)), split, True)
        if any(message.time for message in chat.messages):
            self._chats[object()] = chat
            return []
        self._note_parties(chat.messages)
        return self._finish(chat)

    def conversations(self) -> Iterator[Conversation]:
        """Those of all the messages that were added, once the file has ended."""
        chats = [chat for chat in self._chats.values() if chat.messages]
        self._chats = {}
        if not chats:
            return
        messages = [message for chat in chats for message in chat.messages]
        sizes = [len(chat.messages) for chat in chats]
        is_timed = self._context.options.time_column != "none"
        written = [message.time if is_timed else "" for message in messages]
        order, seconds = self.times.timeline(written, np.repeat(np.arange(len(chats)), sizes))
        for message, time in zip(messages, seconds.tolist(), strict=True):
            message.seconds = time
        for chat in chats:
            self._note_parties(chat.messages)
        for chat, size, end in zip(chats, sizes, itertools.accumulate(sizes), strict=True):
            chat.messages = [messages[at] for at in order[end - size : end].tolist()]
            yield from self._finish(chat)

    def _is_speech(self, message: Message) -> bool:
        if message.not_speech:
            self._context.dropped[message.not_speech] += 1
            if message.not_speech == "internal_note":
                self._staff.add(identity(message.speaker))
        return not message.not_speech

    def _note_parties(self, messages: list[Message]) -> None:
        if not self._has_two_parties:
            self._has_two_parties = len(_parties(m.role or m.speaker for m in messages)) > 1

    def _finish(self, chat: _Chat) -> list[Conversation]:
        speakers = self._speakers(chat.messages)
        silent = self._backstage(speakers)
        spellings: dict[str, str] = {}
        for message, speaker in zip(chat.messages, speakers, strict=True):
            message.speaker = spellings.setdefault(identity(speaker), speaker)
            message.not_speech = silent.get(speaker, "")
        spoken = list(filter(self._is_speech, chat.messages)) if silent else chat.messages
        is_whole = chat.is_delimited and len(spoken) <= threads.LONGEST
        silence = 0 if is_whole else 3600 * self._context.options.silence_hours
        is_tree = self.is_tree and not chat.is_delimited
        found = threads.follow(spoken, silence, is_tree, self._context.dropped)
        return [Conversation(turns, chat.split) for turns in found]

    def _speakers(self, messages: list[Message]) -> list[str]:
        """Roles where one side answers the other, and otherwise names."""
        names = [message.speaker or message.role for message in messages]
        roles = {message.role for message in messages} - {""}
        if roles and (len(_parties(names)) == 1 or _has_answering(roles)):
            return [message.role or message.speaker for message in messages]
        if roles:
            pairs = zip(messages, names, strict=True)
            names = [m.role if backstage_reason(m.role) else name for m, name in pairs]
        if self.is_help_desk and all(names) and not _has_answering(set(names)):
            people = (name for name in names if not backstage_reason(name))
            customer = next((p for p in map(identity, people) if p not in self._staff), None)
            sides = {p: "customer" if p == customer else "agent" for p in _parties(names)}
            return [sides.get(identity(name), name) for name in names]
        return names

    def _backstage(self, speakers: list[str]) -> dict[str, str]:
        """The roles to drop, with reasons. One that takes turns with a lone party is a speaker."""
        silent = {name: reason for name in set(speakers) if (reason := backstage_reason(name))}
        if silent and len(parties := _parties(speakers)) == 1:
            answers = [
                name for last, name in itertools.pairwise(speakers) if identity(last) in parties
            ]
            # Where others do the answering, a single "system" line is a notice, not a reply.
            least = 2 if self._has_two_parties else 1
            return {name: reason for name, reason in silent.items() if answers.count(name) < least}
        return silent


def _parties(speakers: Iterable[str]) -> set[str]:
    return {identity(name) for name in set(speakers) if not backstage_reason(name)}


def _has_answering(speakers: set[str]) -> bool:
    return any(side_of(name) == "answering" for name in _parties(speakers))
