"""Facebook Messenger and Instagram: a folder for each chat, with message_1.json and so on."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from trainer.data.readers.apps.layout import OtherFiles, expected_layout
from trainer.data.readers.documents import json_values
from trainer.data.readers.messages import MessageLog
from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation, Message, ReadContext, scalar

_KEYS = [("sender_name", "timestamp_ms"), ("senderName", "threadName"), ("thread_path",)]
_SPEECH = ("Generic", "Share", "text", "link", "media")
_BOXES = ("inbox", "archived_threads", "filtered_threads", "message_requests", "e2ee_cutover")
# These have no field that tells them from speech.
_NOTICE = re.compile(
    r"(Liked a message|(.{1,60} r|R)eacted .{1,12} to your message|.{1,60} sent an attachment"
    r"|You are now connected on Messenger|.{1,60} (missed your|started an?|missed an?) "
    r"(audio |video )?(call|chat))\.?"
)


def recognises(source: Source) -> bool:
    has_keys = (all(f'"{key}"' in source.head for key in ("participants", *keys)) for keys in _KEYS)
    return source.suffix == ".json" and any(has_keys)


def is_page(source: Source) -> bool:
    """Whether the file is one of several that a long chat is cut into."""
    return bool(re.fullmatch(r"message_\d+\.json", source.filename))


def other_files(chat: Source) -> OtherFiles:
    found = [(chat.parts[:-1], "(files|photos|videos|audio|gifs|media)/.*")]
    *_, top, messages, box, _, _ = ("", "", "", "", *chat.parts)
    if messages == "messages" and box in _BOXES:  # A download of the whole account.
        found.append((chat.parts[:-3], r".*\.json|.*no-data\.txt"))
        if re.fullmatch(r"your_\w+_activity", top):
            found.append((chat.parts[:-5], r".*/.*\.json|.*no-data\.txt"))
    return found


def read(context: ReadContext, *pages: Source) -> Iterator[Conversation]:
    log = MessageLog(context, pages[0])
    # Pages run from newest to oldest, as their messages do.
    for page in sorted(pages, key=lambda page: (len(page.filename), page.filename)):
        with expected_layout(page, "Messenger"):
            for _, document in json_values(page):
                for index, chat in enumerate(
                    document if isinstance(document, list) else [document]
                ):
                    for record in chat["messages"]:
                        log.add(_message(record), index)
    return log.conversations()


def _message(record: dict[str, Any]) -> Message:
    """The export of end-to-end encrypted chats has the second of each pair of names."""
    text = _repaired(record.get("content") or record.get("text"))
    reason = "" if text else "media"
    if record.get("is_unsent") or record.get("isUnsent"):
        reason = "deleted_message"
    elif (
        record.get("type", "text") not in _SPEECH
        or "call_duration" in record
        or _NOTICE.fullmatch(text)
    ):
        reason = "service_message"
    speaker = _repaired(record.get("sender_name") or record.get("senderName"))
    return Message(speaker, text, scalar(record.get("timestamp_ms") or record["timestamp"]), reason)


def _repaired(value: object) -> str:
    """Meta escapes each byte of UTF-8 as if it were a character."""
    if isinstance(value, str):
        with suppress(UnicodeError):
            value = value.encode("latin-1").decode()
    return scalar(value)
