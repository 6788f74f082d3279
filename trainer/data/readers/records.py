"""Dialogues in JSON and YAML, whose many layouts are a few shapes under different keys.

This covers the reference forms, chat-completion messages, ShareGPT, Topical-Chat, LCCC, the CCM
authors' files and ChatterBot.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Any

from trainer.data.readers.dialogue_columns import column_remedy, dialogue_columns
from trainer.data.readers.documents import json_values, yaml_values
from trainer.data.readers.message_log import MessageLog
from trainer.data.readers.record_keys import record_keys
from trainer.data.readers.source import Source
from trainer.data.readers.splits import split_named
from trainer.data.readers.turns import Conversation, ReadContext, Turn, alternating
from trainer.errors import InputError

_RECORD_LISTS = re.compile("data|records|items|rows|examples|pairs|dialog(ue)?s|chats", re.I)
_WRAPPER_DEPTH = 4
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can spell one, but UTF-8 cannot.


def read_json(context: ReadContext, source: Source) -> Iterator[Conversation]:
    return _Records(context, source).read(json_values(source))


def read_yaml(context: ReadContext, source: Source) -> Iterator[Conversation]:
    return _Records(context, source).read((None, value) for value in yaml_values(source) if value)


class _Records:
    def __init__(self, context: ReadContext, source: Source) -> None:
        self._context = context
        self._source = source
        self._keys = lru_cache(256)(partial(record_keys, dialogue_columns(source, context.options)))
        self._log = MessageLog(context, source)
        self._line: int | None = None

    def read(self, values: Iterable[tuple[int | None, Any]]) -> Iterator[Conversation]:
        for line, value in values:
            self._line = line
            yield from self._walk(value, None, ())
        yield from self._log.conversations()

    def _walk(self, value: Any, split: str | None, path: tuple[Any, ...]) -> Iterator[Conversation]:
        """The conversations in a record, a list of turns, or any collection of those."""
        if not isinstance(value, (dict, list)) or len(path) > _WRAPPER_DEPTH:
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
        keys = self._keys(tuple(record))
        if keys.split:
            split = split_named(record[keys.split]) or split
        listed = [key for key in keys.turn_lists if isinstance(record[key], list)]
        if "post" in keys.columns and (not listed or self._context.options.post_column):
            post, reply = record[keys.columns["post"]], record[keys.columns["reply"]]
            yield alternating([self._text(post, path), self._text(reply, path)], split)
        elif listed:
            yield from self._walk(record[listed[0]], split, (*path, listed[0]))
        elif keys.columns:
            row = {role: self._text(record[key], path) for role, key in keys.columns.items()}
            self._log.add(row, self._line)
        else:
            for key in self._inner_keys(record, path):
                yield from self._walk(record[key], split_named(key) or split, (*path, key))

    def _inner_keys(self, record: dict[str, Any], path: tuple[Any, ...]) -> list[str]:
        """The keys of a wrapper: splits or a list of records beside metadata, or else all ids."""
        inner = [key for key, value in record.items() if isinstance(value, dict | list)]
        if named := [key for key in inner if split_named(key) or _RECORD_LISTS.fullmatch(key)]:
            if others := len(inner) - len(named):
                self._context.dropped["other_json_section"] += others
            return named
        # Lists of strings under unknown keys may be one tokenised pair, not conversations.
        is_small = len(inner) < 3 or bool(path) or (self._line or 1) > 1
        if not record or len(inner) < len(record) or (is_small and _has_text_list(record)):
            raise self._unknown(record, path)
        return inner

    def _is_turn(self, item: Any) -> bool:
        if not isinstance(item, dict):
            return not isinstance(item, list)
        keys = self._keys(tuple(item))
        if keys.columns or not (keys.text or keys.tool_call):
            return False
        return bool(keys.speaker) or isinstance(item.get(keys.text), str)

    def _turns(self, items: list[Any], path: tuple[Any, ...]) -> list[Turn]:
        turns: list[Turn] = []
        for index, item in enumerate(items):
            if not isinstance(item, (dict, list)):
                turns.append(Turn("AB"[len(turns) % 2], self._text(item, path)))
                continue
            keys = self._keys(tuple(item)) if self._is_turn(item) else None
            # A whole file of {"text": ...} is a list of documents, not one conversation.
            if isinstance(item, list) or not keys or not (path or keys.speaker):
                raise self._unknown(item, (*path, index))
            text = item.get(keys.text)
            calls_tool = not text and item.get(keys.tool_call)
            if self._context.is_speaker("tool" if calls_tool else item.get(keys.speaker)):
                speaker = item.get(keys.speaker)
                named = speaker.strip() if isinstance(speaker, str) else ""
                turns.append(Turn(named or "AB"[len(turns) % 2], self._text(text, path)))
        return turns

    def _text(self, value: Any, path: tuple[Any, ...]) -> str:
        if isinstance(value, list):
            value = self._joined(value, path)
        if isinstance(value, str):
            return value.strip() if value.isascii() else _HALF_CHARACTER.sub("", value).strip()
        if isinstance(value, dict):
            raise self._unknown(value, path)
        return "" if value is None else str(value).lower()

    def _joined(self, parts: list[Any], path: tuple[Any, ...]) -> str:
        """The text of a list of tokens, or of typed parts of which some are text."""
        if set(map(type, parts)) <= {str}:
            if len(parts) > 1 and " " in "".join(parts):
                raise self._source.error(
                    f"has a list of texts, {parts!r:.60}, where one text or its tokens should be. "
                    "Give each pair a record of its own.",
                    self._line,
                )
            return " ".join(parts)
        if not all(isinstance(part, dict) and "type" in part for part in parts):
            raise self._unknown(parts, path)
        texts = [part["text"] for part in parts if isinstance(part.get("text"), str)]
        if len(texts) < len(parts):
            self._context.dropped["non_text_part"] += len(parts) - len(texts)
        return " ".join(texts)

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
