"""Finds the conversations in JSON, YAML and Parquet: a few shapes under many different keys."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from trainer.data.readers import help_desks
from trainer.data.readers.documents import json_values, yaml_values
from trainer.data.readers.record_keys import RecordKeys
from trainer.data.readers.record_messages import Place, RecordMessages
from trainer.data.readers.source import Source
from trainer.data.readers.splits import split_named
from trainer.data.readers.turns import Conversation, ReadContext, alternating, scalar

_RECORD_LISTS = re.compile(
    "data|records|items|rows|examples|pairs|dialog(ue)?s|chats|tickets?", re.I
)
_NOT_TURNS = ("tags", "keywords", "paragraphs", "sentences", "answers", "responses", "choices")
_WRAPPER_DEPTH = 4

Found = Iterable[Conversation]


def read_json(context: ReadContext, source: Source) -> Iterator[Conversation]:
    return read(context, source, json_values(source))


def read_yaml(context: ReadContext, source: Source) -> Iterator[Conversation]:
    return read(context, source, ((None, value) for value in yaml_values(source) if value))


def read(
    context: ReadContext, source: Source, values: Iterable[tuple[int | None, Any]]
) -> Iterator[Conversation]:
    """`values` are the file's top-level values, each with its line if it has one."""
    inside = RecordMessages(context, source)
    walker = _Walker(context, source, inside)
    for inside.line, value in values:
        yield from walker.walk(value, None, ())
    yield from inside.fields.log.conversations()


class _Walker:
    def __init__(self, context: ReadContext, source: Source, inside: RecordMessages) -> None:
        self._context = context
        self._source = source
        self._inside = inside
        self._log = inside.fields.log
        self._sentence_key: str | None = None

    def walk(self, value: Any, split: str | None, place: Place) -> Found:
        """The conversations in a record, a list of turns, or any collection of those."""
        if not isinstance(value, dict | list) or len(place) > _WRAPPER_DEPTH:
            raise self._inside.unknown(value, place)
        if isinstance(value, dict):
            return self._record(value, split, place)
        if value and set(map(type, value)) == {str}:
            return [alternating(map(scalar, value), split)]
        if sum(map(self._inside.is_turn, value)) * 2 > len(value):
            return self._turn_list(value, split, place)
        return self._collection(value, split, place)

    def _collection(self, items: list[Any], split: str | None, place: Place) -> Found:
        for index, item in enumerate(items):
            # YAML takes a conversation that lacks one dash for a single text.
            if isinstance(item, str) and self._source.suffix in (".yml", ".yaml"):
                self._context.dropped["malformed_entry"] += 1
            else:
                yield from self.walk(item, split, (*place, index))

    def _turn_list(self, items: list[Any], split: str | None, place: Place) -> Found:
        is_file = not place and (self._inside.line is None or self._source.suffix == ".json")
        if isinstance(items[0], dict) and (is_file or (place and split_named(place[-1]))):
            # Each is a row of a log or, with no speaker, a document, which is refused.
            self._inside.fields.start_chat()
            return self._collection(items, split, place)
        return self._log.add_conversation(self._inside.turns(items, place), split)

    def _record(self, record: dict[str, Any], split: str | None, place: Place) -> Found:
        inside, keys = self._inside, self._inside.keys(record)
        if keys.split:
            split = split_named(record[keys.split]) or split
        if help_desks.is_intercom(record):
            return self._log.add_conversation(help_desks.intercom(self._source, record), split)
        if "message_tree_id" in record and isinstance(record.get("prompt"), dict):  # OASST
            return self._log.add_conversation(inside.tree(record["prompt"], place), split)
        if inside.is_tree(record):
            return self._log.add_conversation(inside.tree(record, place), split)
        is_pair = "reply" in keys.as_row
        is_chosen = is_pair and self._context.options.post_column
        if not is_chosen and (key := self._turns_key(record, keys, is_pair)):
            return self._conversation(record, key, split, place)
        if is_pair:
            return self._pair(record, keys.as_row, split, place)
        if keys.doubt:
            raise keys.doubt
        if roles := keys.as_row or (keys.as_turn if inside.has_speaker(record) else None):
            inside.fields.add(inside.row(record, roles, place), inside.line, split)
            return []
        return (
            conversation
            for key in self._inner_keys(record, place)
            for conversation in self.walk(record[key], split_named(key) or split, (*place, key))
        )

    def _pair(
        self, record: dict[str, Any], roles: dict[str, str], split: str | None, place: Place
    ) -> Found:
        post, reply = record[roles.get("post") or roles["instruction"]], record[roles["reply"]]
        verdict = roles.get("approved", "")
        is_rating = verdict == "kto_tag" or roles["reply"] == "completion"  # As TRL has it.
        if is_rating and scalar(record.get(verdict)).lower() == "false":
            self._context.dropped["rejected_reply"] += 1
            return []
        if "post" in roles and "history" not in roles and type(post) is type(reply) is str:
            return [alternating([scalar(post), scalar(reply)], split)]
        return self._log.add_conversation(self._inside.exchange(record, roles, place), split)

    def _turns_key(self, record: dict[str, Any], keys: RecordKeys, is_pair: bool) -> str | None:
        """The key of the record's turns: one with a usual name, or else the only one that fits."""
        own_text = keys.as_turn.get("text") if self._inside.has_speaker(record) else None
        for key in keys.turn_lists:
            value = record[key]
            if isinstance(value, list) and (key != own_text or self._is_spoken(value)):
                return key
            if isinstance(value, dict) and self._inside.has_speaker(value):
                return key
        if is_pair:
            return None
        lists = [key for key in keys.others if isinstance(record[key], list)]
        if len(lists) == len(record) > 1 and "chosen" not in lists:  # Conversations by their ids.
            return None
        found = [key for key in lists if self._is_spoken(record[key]) and key != "rejected"]
        if not (found or keys.as_turn):
            found = [key for key in lists if self._inside.are_messages(record[key])]
            texts = [key for key in lists if _is_text_list(record[key])]
            if not found and len(texts) == 1 and self._are_sentences(record, texts[0]):
                found = texts
        if len(found) > 1:
            raise self._source.error(
                f"{' and '.join(map(repr, found[:6]))} could each be the turns. Choose one with "
                f"{self._source.override(turns_column='NAME')}.",
                self._inside.line,
            )
        return found[0] if found and not split_named(found[0]) else None

    def _is_spoken(self, value: list[Any]) -> bool:
        return self._inside.are_messages(value) and any(map(self._inside.has_speaker, value))

    def _are_sentences(self, record: dict[str, Any], key: str) -> bool:
        """Texts are turns, unless they are single words or could answer a question beside them."""
        texts = record[key]
        if key in _NOT_TURNS or not all(isinstance(text, str) for text in texts):
            return False
        has_question = any(isinstance(v, str) and v.endswith(("?", "？")) for v in record.values())
        if not has_question and len(texts) > 1 and any(" " in text for text in texts):
            self._sentence_key = self._sentence_key or key
            return True
        return key == self._sentence_key

    def _conversation(
        self, record: dict[str, Any], key: str, split: str | None, place: Place
    ) -> Found:
        items, place = record[key], (*place, key)
        if isinstance(items, dict):  # Hugging Face stores a list of records as a record of lists.
            lists = {name: value for name, value in items.items() if isinstance(value, list)}
            if len(set(map(len, lists.values()))) != 1:
                raise self._inside.unknown(items, place)
            items = [
                dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)
            ]
        if key != "comments" or not self._inside.are_messages(items):
            return self.walk(items, split, place)
        opening = [record] if self._inside.has_speaker(record) else []
        messages = self._inside.turns(opening + items, place)
        help_desks.mark_zendesk_roles(record, messages)
        return self._log.add_conversation(messages, split)

    def _inner_keys(self, record: dict[str, Any], place: Place) -> list[str]:
        """The keys of a wrapper: splits or a list of records beside metadata, or else all ids."""
        inner = [key for key, value in record.items() if isinstance(value, dict | list)]
        if named := [key for key in inner if split_named(key) or _RECORD_LISTS.fullmatch(str(key))]:
            if others := len(inner) - len(named):
                self._context.dropped["other_json_section"] += others
            return named
        if any(record[key] == [] for key in inner if key in ("comments", self._sentence_key)):
            return []
        # Lists of strings under unknown keys may be one tokenised pair, not conversations.
        is_small = len(inner) < 3 or bool(place) or (self._inside.line or 1) > 1
        is_wrapper = len(inner) == len(record) or (len(inner) == 1 and not place)
        if not record or not is_wrapper or (is_small and any(map(_is_text_list, record.values()))):
            raise self._inside.unknown(record, place)
        return inner


def _is_text_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], str)
