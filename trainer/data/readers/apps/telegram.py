"""Telegram Desktop's result.json, of one chat or a whole account."""

import re
from collections.abc import Iterator
from typing import Any

from trainer.data.readers.apps.layout import OtherFiles, expected_layout
from trainer.data.readers.columns import plain
from trainer.data.readers.documents import message_lists
from trainer.data.readers.messages import MessageLog
from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation, Message, ReadContext, scalar

_CHAT = re.compile(
    r'"type"\s*:\s*"((personal|bot)_chat|(private|public)_(supergroup|group|channel)|saved_messages)"'
    r'|"(date_unixtime|text_entities)"\s*:'
)
_ACCOUNT = re.compile(
    r'"personal_information"\s*:|"(frequent_contacts|contacts|chats)"\s*:\s*\{\s*"about"'
)
_FOLDERS = (
    r"(chats/chat_\d+|files|photos|stickers|contacts|video_files|voice_messages"
    r"|round_video_messages|profile_pictures|stories|lists)/.*"
)


def recognises(source: Source) -> bool:
    head = source.head
    if not head.lstrip().startswith(("{", "[")):
        return False
    is_account = source.filename.startswith("result") and _ACCOUNT.search(head)
    return bool(is_account or ('"messages"' in head and '"date' in head and _CHAT.search(head)))


def other_files(chat: Source) -> OtherFiles:
    return [(chat.parts[:-1], _FOLDERS)] if chat.filename == "result.json" else []


def read(context: ReadContext, source: Source) -> Iterator[Conversation]:
    for records in message_lists(source):
        log = MessageLog(context, source)
        log.times.name = "date"
        topics: dict[str, str] = {}  # In a forum, the topic of each message.
        with expected_layout(source, "Telegram"):
            for record in records:
                message = _message(record)
                topic = topics.get(message.reply_to)
                if record.get("action") == "topic_created":
                    topic = message.id
                if topic:
                    topics[message.id] = topic
                    # Every message in a topic links to its start, unless it answers another.
                    message.reply_to = "" if message.reply_to == topic else message.reply_to
                log.add(message, topic)
        yield from log.conversations()


def _message(record: dict[str, Any]) -> Message:
    text = record.get("text") or ""
    if isinstance(text, list):  # Links and styled words are records among plain strings.
        text = "".join(part if isinstance(part, str) else part["text"] for part in text)
    reason = "" if scalar(text) else "media"
    if plain(record.get("type", "message")) != "message":
        reason = "service_message"
    elif "forwarded_from" in record:
        reason = "forwarded_message"
    return Message(
        speaker=scalar(record.get("from") or record.get("from_id")),
        text=scalar(text),
        time=scalar(record.get("date_unixtime") or record.get("date")),
        not_speech=reason,
        id=scalar(record.get("id")),
        reply_to="" if "reply_to_peer_id" in record else scalar(record.get("reply_to_message_id")),
    )
