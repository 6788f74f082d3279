"""The texts and messages inside the records of one file."""

import itertools
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from trainer.data.readers.dialogue_columns import column_remedy, dialogue_columns, turn_columns
from trainer.data.readers.message_fields import MessageFields
from trainer.data.readers.record_keys import RecordKeys, record_keys
from trainer.data.readers.source import Source
from trainer.data.readers.turns import Message, ReadContext, join_messages, scalar
from trainer.errors import InputError

Place = tuple[Any, ...]  # The keys and indexes that lead to a value, for messages.
_PERSON = ("name", "username", "screen_name", "id", "role")


class RecordMessages:
    def __init__(self, context: ReadContext, source: Source) -> None:
        self.fields = MessageFields(context, source)
        self.line: int | None = None
        self._context = context
        self._source = source
        options = context.options
        known = dialogue_columns(source, options), turn_columns(source, options)
        self._keys = lru_cache(256)(lambda keys: record_keys(*known, options.turns_column, keys))
        self._noted: dict[str, str] = {}

    def keys(self, record: dict[str, Any]) -> RecordKeys:
        return self._keys(tuple(record))

    def is_turn(self, item: Any) -> bool:
        """Whether an item of a list is one of its turns, and not a conversation or a log's row."""
        if not isinstance(item, dict):
            return not isinstance(item, list)
        keys = self.keys(item)
        if "reply" in keys.as_row or "conversation" in keys.as_row or not keys.as_turn:
            return False
        if list in map(type, item.values()) and self._holds_turns(item, keys):
            return False
        text = item.get(keys.as_turn.get("text"))
        return self.has_speaker(item) or isinstance(text, str) or text is None

    def _holds_turns(self, record: dict[str, Any], keys: RecordKeys) -> bool:
        if isinstance(record.get("comments"), list) or self.is_tree(record):
            return True
        lists = [key for key in keys.turn_lists + keys.others if isinstance(record[key], list)]
        return any(
            (key in keys.turn_lists and key != keys.as_turn.get("text"))
            or any(self.has_speaker(first) for first in record[key][:1])
            for key in lists
        )

    def has_speaker(self, item: Any) -> bool:
        roles = self.keys(item).as_turn if isinstance(item, dict) else {}
        return "speaker" in roles or "role" in roles

    def are_messages(self, value: Any) -> bool:
        """Whether a value is a list of turns that are records, and not one of a text's parts."""
        if not (isinstance(value, list) and value):
            return False
        return all(isinstance(item, dict) and self.is_turn(item) for item in value)

    def is_tree(self, record: dict[str, Any]) -> bool:
        replies = record.get(self.keys(record).replies or "")
        return (
            isinstance(replies, list)
            and self.has_speaker(record)
            and all(map(self.has_speaker, replies))
        )

    def row(self, record: dict[str, Any], roles: dict[str, str], place: Place) -> dict[str, str]:
        """A message's fields by role, all as text."""
        if roles is not self._noted:
            self._noted = roles
            self.fields.note_columns(roles)
        row = {role: _field(record[key]) for role, key in roles.items() if role != "text"}
        row["text"] = self.text(record.get(roles.get("text", "")), place)
        if isinstance(person := record.get(roles.get("speaker", "")), dict):
            row.setdefault("role", scalar(person.get("role") or person.get("type")))
        return row

    def turns(self, items: list[Any], place: Place) -> list[Message]:
        messages = []
        for index, item in enumerate(items):
            if not isinstance(item, dict | list):
                messages.append(Message("", scalar(item)))
            elif isinstance(item, dict) and (roles := self.keys(item).as_turn):
                messages.append(self.fields.message(self.row(item, roles, place), self.line))
            else:
                raise self.unknown(item, (*place, index))
        if messages and not messages[0].speaker and len({m.id for m in messages}) == 2:
            for message in messages:  # ParlAI's logs give the speaker as "id".
                message.speaker = message.speaker or message.id * (len(messages) > 2)
        return messages

    def tree(self, root: dict[str, Any], place: Place) -> Iterator[Message]:
        """A message and all the replies that are nested in it, linked by number."""
        waiting, numbers = [(root, "")], map(str, itertools.count())
        while waiting:
            node, parent = waiting.pop()
            [message] = self.turns([node], place)
            message.id, message.reply_to = next(numbers), parent
            yield message
            replies = node[self.keys(node).replies or ""] if self.is_tree(node) else []
            waiting += [(reply, message.id) for reply in reversed(replies)]

    def exchange(
        self, record: dict[str, Any], roles: dict[str, str], place: Place
    ) -> list[Message]:
        """A post and its reply, after any history. Either may be a list of messages."""
        post, reply = record[roles.get("post") or roles["instruction"]], record[roles["reply"]]
        history = record.get(roles.get("history", ""))
        if "input" in roles:
            post = join_messages(self.text(part, place) for part in (post, record[roles["input"]]))
        is_chat = (
            "input" in roles or "history" in roles or self._is_chat(post) or self._is_chat(reply)
        )
        asking, answering = ("user", "assistant") if is_chat else ("", "")
        earlier = history if isinstance(history, list) else []
        if all(isinstance(pair, list) and len(pair) == 2 for pair in earlier):
            earlier = [text for pair in earlier for text in pair]
        messages = self.turns(earlier, place)
        for message, speaker in zip(reversed(messages), itertools.cycle([answering, asking])):
            message.speaker = message.speaker or speaker
        posts, replies = self._side(post, asking, place), self._side(reply, answering, place)
        # Some data sets repeat the prompt at the start of the answer's messages.
        start = replies[: min(len(posts), len(replies) - 1)]
        is_repeated = [message.text for message in start] == [message.text for message in posts]
        return messages + (replies if is_repeated else posts + replies)

    def _is_chat(self, value: Any) -> bool:
        items = value if isinstance(value, list) else [value]
        return bool(items) and all(map(self.has_speaker, items))

    def _side(self, value: Any, speaker: str, place: Place) -> list[Message]:
        if self._is_chat(value):
            return self.turns(value if isinstance(value, list) else [value], place)
        return [Message(speaker, self.text(value, place))]

    def text(self, value: Any, place: Place) -> str:
        if isinstance(value, dict):
            raise self.unknown(value, place)
        return scalar(self._joined(value, place) if isinstance(value, list) else value)

    def _joined(self, parts: list[Any], place: Place) -> str:
        """The text of a list of tokens, or of typed parts of which some are text."""
        if set(map(type, parts)) <= {str}:
            if len(parts) > 1 and " " in "".join(parts):
                raise self._source.error(
                    f"has a list of texts, {parts!r:.60}, where one text or its tokens should be. "
                    "Give each pair a record of its own.",
                    self.line,
                )
            return " ".join(parts)
        if not all(isinstance(part, dict) and "type" in part for part in parts):
            raise self.unknown(parts, place)
        texts = [part["text"] for part in parts if isinstance(part.get("text"), str)]
        if len(texts) < len(parts):
            self._context.dropped["non_text_part"] += len(parts) - len(texts)
        return " ".join(texts)

    def unknown(self, value: Any, place: Place) -> InputError:
        where = " at " + "".join(f"[{step!r}]" for step in place) if place else ""
        if isinstance(value, dict):
            found = f"a record with the keys {[str(key)[:30] for key in value][:12]}"
        else:
            found = "a nested list" if isinstance(value, list) else f"{value!r:.60}"
        return self._source.error(
            f'found {found}{where} where "post" and "reply", "turns" or "messages" should be. '
            f"Are the texts under other keys? {column_remedy(self._source)} For a list of turns, "
            f"add {self._source.override(turns_column='NAME')}.",
            self.line,
        )


def _field(value: Any) -> str:
    """A person stands for their name, and a tweet's references for the tweet that it answers."""
    if isinstance(value, dict):
        return scalar(next(filter(None, map(value.get, _PERSON)), None))
    if isinstance(value, list):
        links = [item for item in value if isinstance(item, dict)]
        kept = (link for link in links if link.get("type") not in ("quoted", "retweeted"))
        return next((scalar(link.get("id")) or "?" for link in kept), "")
    return scalar(value)
