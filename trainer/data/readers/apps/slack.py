"""A Slack export: users.json, and a folder for each channel with a file for each day."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

from trainer.data.readers.apps.layout import OtherFiles, expected_layout
from trainer.data.readers.documents import json_values
from trainer.data.readers.messages import MessageLog
from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation, Message, ReadContext, scalar

_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_MESSAGE = re.compile(r'"type"\s*:\s*"message"')
_TIME = re.compile(r'"ts"\s*:\s*"\d+\.\d+"')
_MEMBERS = ("users.json", "org_users.json")
_LISTS = (
    r"(channels|groups|dms|mpims|integration_logs|canvases|lists|content_flags"
    r"|file_conversations|huddle_transcripts)\.json|__uploads/.*"
)
_SPEECH = (None, "bot_message", "me_message", "thread_broadcast", "file_share")
_MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


def recognises(source: Source) -> bool:
    head = source.head
    if source.suffix != ".json" or not head.lstrip().startswith("["):
        return False
    if source.filename in _MEMBERS:
        return not re.search('"(text|content|messages|turns|reply|answer|response|output)"', head)
    return bool(_TIME.search(head) and (_DAY.fullmatch(source.filename) or _MESSAGE.search(head)))


def workspace(source: Source) -> tuple[str, ...]:
    return source.parts[: -1 if source.filename in _MEMBERS else -2]


def other_files(chat: Source) -> OtherFiles:
    return [(workspace(chat), _LISTS)]


def read(context: ReadContext, *sources: Source) -> Iterator[Conversation]:
    names: dict[str, str] = {}
    for source in sources:
        if source.filename in _MEMBERS:
            with expected_layout(source, "Slack"):
                names |= {user["id"]: scalar(user.get("name")) for user in _records(source)}
    days = [source for source in sources if source.filename not in _MEMBERS]
    # A file that is not named for its day is a channel by itself.
    for _, channel in groupby(
        days, lambda day: day.parts[: -1 if _DAY.fullmatch(day.filename) else None]
    ):
        yield from _channel(context, list(channel), names)


def _records(source: Source) -> Iterable[Any]:
    return (record for _, records in json_values(source) for record in records)


def _channel(
    context: ReadContext, days: list[Source], names: dict[str, str]
) -> Iterator[Conversation]:
    """Each thread is a conversation. The messages outside threads are one long chat."""
    log = MessageLog(context, days[0])
    log.times.name = "ts"
    opened: dict[str, str] = {}  # The day on which each thread began.
    for day in days:
        with expected_layout(day, "Slack"):
            for record in _records(day):
                thread = record.get("thread_ts")
                if thread == record["ts"] or thread not in opened:
                    opened[thread] = day.name
                log.add(
                    _message(record, names), (thread, opened[thread]), is_delimited=bool(thread)
                )
    return log.conversations()


def _message(record: dict[str, Any], names: dict[str, str]) -> Message:
    text = _MARKUP.sub(partial(_shown, names), scalar(record.get("text")))
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    user = record.get("user") or record.get("username") or record.get("bot_id")
    speaker = names.get(user or "") or (record.get("user_profile") or {}).get("name") or user
    reason = "service_message" if record.get("subtype") not in _SPEECH else "" if text else "media"
    return Message(scalar(speaker), text, scalar(record["ts"]), reason)


def _shown(names: dict[str, str], markup: re.Match[str]) -> str:
    """A mention, channel or link as a reader sees it: <@U1>, <#C1|general>, <https://…|label>."""
    target, label = markup.groups()
    if target.startswith(("@", "#", "!")):
        name = label or names.get(target[1:]) or target[1:]
        return target[0].replace("!", "@") + name.removeprefix("@")
    return label or target
