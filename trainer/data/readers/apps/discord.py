"""A Discord channel, as DiscordChatExporter saves it in JSON or CSV."""

import re
from collections.abc import Iterator
from typing import Any

from trainer.data.readers.apps.layout import OtherFiles, expected_layout
from trainer.data.readers.columns import plain
from trainer.data.readers.dialogue_columns import dialogue_columns
from trainer.data.readers.documents import looks_like_json, message_lists
from trainer.data.readers.messages import MessageLog
from trainer.data.readers.source import Source
from trainer.data.readers.table import read_table
from trainer.data.readers.turns import Conversation, Message, ReadContext, scalar

_HEADER = re.compile(r'^"?AuthorID\W{1,4}Author\W{1,4}Date\W{1,4}Content\W{1,4}Attachments', re.M)
_KEYS = [re.compile(rf'"{key}"\s*:\s*[{{\[]') for key in ("guild", "channel", "messages")]
# In CSV, only these words tell a notice from speech.
_NOTICE = re.compile(
    r"(Pinned a message|Joined the server|Started a thread|Left the group|(Added|Removed) a "
    r"recipient|Changed the channel (icon|name)|Started a call that lasted [\d,]+ minutes"
    r"|(Added .{1,80} to|Removed .{1,80} from) the group)\.|Changed the channel name: .*"
)


def recognises(source: Source) -> bool:
    if looks_like_json(source):
        return all(key.search(source.head) for key in _KEYS)
    return bool(_HEADER.search(source.head[:1000]))


def other_files(chat: Source) -> OtherFiles:
    return [(chat.parts[:-1], "[^/]*_Files/.*")]


def read(context: ReadContext, source: Source) -> Iterator[Conversation]:
    log = MessageLog(context, source)
    with expected_layout(source, "DiscordChatExporter"):
        if looks_like_json(source):
            log.times.name = "timestamp"
            for channel, records in enumerate(message_lists(source)):
                for record in records:
                    log.add(_message(record), channel)
        else:
            log.times.name = "Date"
            for message in _rows(context, source):
                log.add(message)
    return log.conversations()


def _message(record: dict[str, Any]) -> Message:
    text = scalar(record["content"])
    is_speech = plain(record["type"]) in ("default", "reply")
    return Message(
        speaker=scalar(record["author"]["name"]),
        text=text,
        time=scalar(record["timestamp"]),
        not_speech="service_message" if not is_speech else "" if text else "media",
        id=scalar(record["id"]),
        reply_to=scalar((record.get("reference") or {}).get("messageId")),
    )


def _rows(context: ReadContext, source: Source) -> Iterator[Message]:
    known = dialogue_columns(source, context.options)
    table = read_table(source, context.options, known, context.dropped)
    columns = table.columns or {}
    speaker, content, date = columns["speaker"], columns["text"], columns.get("date", 2)
    for _, cells in table.rows:
        text = cells[content]
        reason = "service_message" if _NOTICE.fullmatch(text) else "" if text else "media"
        yield Message(cells[speaker], text, cells[date], reason)
