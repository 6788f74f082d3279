"""Dialogues in JSON and YAML, whose many layouts are a few shapes under different keys.

This covers the reference forms, chat-completion messages, ShareGPT, Topical-Chat, LCCC, the CCM
authors' files and ChatterBot.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from trainer.data.readers.dialogue_columns import column_remedy, dialogue_columns
from trainer.data.readers.documents import json_values, yaml_values
from trainer.data.readers.message_log import MessageLog
from trainer.data.readers.source import Source
from trainer.data.readers.splits import split_named
from trainer.data.readers.turns import Conversation, Reading
from trainer.errors import InputError

_TURN_LISTS = (
    "turns",
    "messages",
    "conversations",
    "conversation",
    "dialog",
    "dialogue",
    "utterances",
    "content",
)
_RECORD_LISTS = (
    "data",
    "records",
    "items",
    "rows",
    "examples",
    "pairs",
    "dialogues",
    "dialogs",
    "chats",
)
_TEXTS = ("content", "value", "text", "message", "utterance")
_ROLES = ("role", "from")
_WRAPPER_DEPTH = 4
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can spell one, but UTF-8 cannot.


def read_json(reading: Reading, source: Source) -> Iterator[Conversation]:
    return _Records(reading, source).read(json_values(source))


def read_yaml(reading: Reading, source: Source) -> Iterator[Conversation]:
    return _Records(reading, source).read((None, value) for value in yaml_values(source) if value)


def _lowered(record: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in record.items()}


def _first(record: dict[str, Any], keys: Iterable[str]) -> Any:
    return next((record[key] for key in keys if key in record), None)


class _Records:
    def __init__(self, reading: Reading, source: Source) -> None:
        self._reading = reading
        self._source = source
        self._match = lru_cache(256)(dialogue_columns(source, reading.options).match)
        self._log = MessageLog(reading, source)
        self._line: int | None = None

    def read(self, values: Iterable[tuple[int | None, Any]]) -> Iterator[Conversation]:
        for line, value in values:
            self._line = line
            yield from self._walk(value, None, ())
        yield from self._log.conversations()

    def _walk(self, value: Any, split: str | None, path: tuple[Any, ...]) -> Iterator[Conversation]:
        """The conversations in a record, a list of turns, or any collection of those."""
        if not isinstance(value, dict | list) or len(path) > _WRAPPER_DEPTH:
            raise self._unknown(value, path)
        if isinstance(value, dict):
            yield from self._record(value, split, path)
        elif sum(map(self._is_turn, value)) * 2 > len(value):
            yield Conversation(self._turns(value, path), split)
        else:
            for index, item in enumerate(value):
                yield from self._walk(item, split, (*path, index))

    def _record(
        self, record: dict[str, Any], split: str | None, path: tuple[Any, ...]
    ) -> Iterator[Conversation]:
        fields = _lowered(record)
        split = split_named(fields.get("split")) or split
        columns = self._match(tuple(record))
        listed = next((key for key in _TURN_LISTS if isinstance(fields.get(key), list)), None)
        values = list(record.values())
        if columns and "post" in columns and (not listed or self._reading.options.post_column):
            pair = [self._text(values[columns[role]], path) for role in ("post", "reply")]
            yield Conversation(pair, split)
        elif listed:
            yield from self._walk(fields[listed], split, (*path, listed))
        elif columns:
            row = {role: self._text(values[index], path) for role, index in columns.items()}
            self._log.add(row, self._line)
        else:
            for key in self._inner_keys(record, path):
                yield from self._walk(record[key], split_named(key) or split, (*path, key))

    def _inner_keys(self, record: dict[str, Any], path: tuple[Any, ...]) -> list[str]:
        """The keys of a wrapper: splits or a list of records beside metadata, or else all ids."""
        inner = [key for key, value in record.items() if isinstance(value, dict | list)]
        if named := [key for key in inner if split_named(key) or key.lower() in _RECORD_LISTS]:
            if others := len(inner) - len(named):
                self._reading.dropped["other_json_section"] += others
            return named
        # Lists of strings under unknown keys may be one tokenised pair, not conversations.
        is_small = len(inner) < 3 or bool(path) or (self._line or 1) > 1
        if not record or len(inner) < len(record) or (is_small and _has_text_list(record)):
            raise self._unknown(record, path)
        return inner

    def _is_turn(self, item: Any) -> bool:
        if not isinstance(item, dict):
            return not isinstance(item, list)
        fields = _lowered(item)
        has_text = any(key in fields for key in (*_TEXTS, "tool_calls"))
        is_message = _has_speaker(fields) or isinstance(_first(fields, _TEXTS), str)
        return has_text and is_message and not self._match(tuple(item))

    def _turns(self, items: list[Any], path: tuple[Any, ...]) -> list[str]:
        turns = []
        for index, item in enumerate(items):
            if isinstance(item, str | bool | None):
                turns.append(self._text(item, path))
                continue
            # A whole file of {"text": ...} is a list of documents, not one conversation.
            if not self._is_turn(item) or not (path or _has_speaker(_lowered(item))):
                raise self._unknown(item, (*path, index))
            fields = _lowered(item)
            text = _first(fields, _TEXTS)
            calls_tool = not text and (fields.get("tool_calls") or fields.get("function_call"))
            if self._reading.is_speaker("tool" if calls_tool else _first(fields, _ROLES)):
                turns.append(self._text(text, (*path, index)))
        return turns

    def _text(self, value: Any, path: tuple[Any, ...]) -> str:
        """A string, a list of tokens, or a list of typed parts of which some are text."""
        if isinstance(value, str):
            return value.strip() if value.isascii() else _HALF_CHARACTER.sub("", value).strip()
        if value is None or isinstance(value, bool):
            return "" if value is None else str(value).lower()
        if not isinstance(value, list):
            raise self._unknown(value, path)
        if len(value) > 1 and any(isinstance(part, str) and " " in part.strip() for part in value):
            raise self._source.error(
                f"has a list of texts, {value!r:.60}, where one text or its tokens should be. "
                "Give each pair a record of its own.",
                self._line,
            )
        if any(isinstance(part, dict) and "type" not in part for part in value):
            raise self._unknown(value, path)
        parts = [part.get("text") if isinstance(part, dict) else part for part in value]
        if not all(isinstance(part, str | None) for part in parts):
            raise self._unknown(value, path)
        if None in parts:
            self._reading.dropped["non_text_part"] += parts.count(None)
        return self._text(" ".join(filter(None, parts)), path)

    def _unknown(self, value: Any, path: tuple[Any, ...]) -> InputError:
        place = " at " + "".join(f"[{step!r}]" for step in path) if path else ""
        if isinstance(value, dict):
            found = f"a record with the keys {[key[:30] for key in value][:12]}"
        else:
            found = "a nested list" if isinstance(value, list) else f"{value!r:.60}"
        return self._source.error(
            f'found {found}{place} where "post" and "reply", "turns" or "messages" should be. '
            f"Are the texts under other keys? {column_remedy(self._source)}",
            self._line,
        )


def _has_text_list(record: dict[str, Any]) -> bool:
    return any(isinstance(v, list) and v and isinstance(v[0], str) for v in record.values())


def _has_speaker(fields: dict[str, Any]) -> bool:
    return any(key in fields for key in (*_ROLES, "speaker", "sender", "author"))
