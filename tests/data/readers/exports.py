"""Writes one chat in every format that holds speakers. Each writer returns files by name."""

import csv
import html
import io
import itertools
import json
from datetime import datetime
from typing import NamedTuple

import pyarrow
import pyarrow.parquet

from tests.data.readers.samples import workbook


class Said(NamedTuple):
    speaker: str
    text: str  # Empty for a picture.
    time: datetime

    @property
    def unix(self):
        return int((self.time - datetime(1970, 1, 1)).total_seconds())


def table(rows, **options):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parquet(records):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), buffer)
    return buffer.getvalue()


def pretty(value):
    return json.dumps(value, indent=1, ensure_ascii=False)


def _rows(chat, form):
    header = ["Sender", "Sent at", "Message", "Attachment"]
    return [header, *([m.speaker, f"{m.time:{form}}", m.text, "" if m.text else "a"] for m in chat)]


def _records(chat, time):
    return [
        {"author": m.speaker, "timestamp": time(m), "body": m.text, "media": None} for m in chat
    ]


def android(chat):
    lines = (
        f"{m.time:%m/%d/%y, %I:%M\u202f%p} - {m.speaker}: {m.text or '<Media omitted>'}\n"
        for m in chat
    )
    notice = f"{chat[0].time:%m/%d/%y, %I:%M\u202f%p} - Messages are end-to-end encrypted.\n"
    return {"WhatsApp Chat with Dev.txt": notice + "".join(lines)}


def ios(chat):
    picture = "\u200eBild weggelassen"
    lines = (
        "\u200e" * (not m.text)
        + f"[{m.time:%d.%m.%y, %H:%M:%S}] {m.speaker}: {m.text or picture}\n"
        for m in chat
    )
    return {"_chat.txt": "".join(lines)}


def _telegram_chat(chat):
    messages = [
        {
            "id": number,
            "type": "message",
            "date": m.time.isoformat(),
            "date_unixtime": str(m.unix),
            "from": m.speaker,
            "from_id": "user1",
            "text": [m.text[:1], {"type": "bold", "text": m.text[1:]}] if number % 2 else m.text,
            "text_entities": [{"type": "plain", "text": m.text}],
        }
        for number, m in enumerate(chat, 1)
    ]
    return {"name": "Bo", "type": "private_group", "id": 1, "messages": messages}


def telegram(chat):
    return {"result.json": pretty(_telegram_chat(chat))}


def telegram_account(chat):
    account = {
        "personal_information": {"first_name": "Ann"},
        "contacts": {"about": "", "list": [{"first_name": "Bo"}]},
        "chats": {"about": "", "list": [_telegram_chat([]), _telegram_chat(chat)]},
    }
    return {"result.json": pretty(account), "chats/chat_02/files/prices.csv": "tea,2\n"}


def messenger(chat):
    messages = [
        {"sender_name": m.speaker.encode().decode("latin-1"), "timestamp_ms": m.unix * 1000}
        | ({"content": m.text.encode().decode("latin-1")} if m.text else {"photos": []})
        for m in reversed(chat)
    ]
    size = len(chat) // 12 + 1
    pages = {
        f"messages/inbox/bo_1/message_{start // size + 1}.json": json.dumps(
            {"participants": [], "messages": messages[start : start + size]}, indent=1
        )
        for start in range(0, len(chat), size)
    }
    return {**pages, "messages/autofill_information.json": '{"autofill": {"NAME": []}}'}


def discord_json(chat):
    messages = [
        {
            "id": str(number),
            "type": "Default",
            "timestamp": f"{m.time.isoformat()}+00:00",
            "content": m.text,
            "author": {"id": "1", "name": m.speaker, "isBot": False, "roles": []},
            "attachments": [],
        }
        for number, m in enumerate(chat)
    ]
    return {"Club - test [1].json": pretty({"guild": {}, "channel": {}, "messages": messages})}


def discord_csv(chat):
    rows = [["1", m.speaker, f"{m.time.isoformat()}.0000000+00:00", m.text, "", ""] for m in chat]
    header = "AuthorID,Author,Date,Content,Attachments,Reactions\n"
    return {"Club - test [1].csv": header + table(rows, quoting=csv.QUOTE_ALL)}


def slack(chat):
    ids = {name: f"U{n}" for n, name in enumerate({m.speaker: 0 for m in chat})}
    files = {"users.json": pretty([{"id": ids[name], "name": name} for name in ids])}
    for day, messages in itertools.groupby(chat, lambda m: m.time.date()):
        files[f"dev/{day}.json"] = pretty(
            [
                {
                    "type": "message",
                    "user": ids[m.speaker],
                    "text": html.escape(m.text, quote=False),
                    "ts": f"{m.unix}.000100",
                }
                for m in messages
            ]
        )
    return {**files, "channels.json": '[{"id": "C1", "name": "dev"}]'}


def newest_first(chat):
    header, *rows = _rows(chat, "%m/%d/%Y %I:%M %p")
    return {"a.csv": table([header, *reversed(rows)])}


LONG_CHATS = {
    "whatsapp android": android,
    "whatsapp ios": ios,
    "telegram": telegram,
    "telegram account": telegram_account,
    "messenger": messenger,
    "discord json": discord_json,
    "discord csv": discord_csv,
    "slack": slack,
    "csv": lambda chat: {"a.csv": table(_rows(chat, "%d.%m.%Y %H:%M"), delimiter=";")},
    "csv newest first": newest_first,
    "xlsx": lambda chat: {"a.xlsx": workbook(Log=_rows(chat, "%a %b %d %H:%M:%S +0000 %Y"))},
    "json": lambda chat: {"a.json": pretty(_records(chat, lambda m: m.unix * 1000))},
    "jsonl": lambda chat: {"a.jsonl": json_lines(_records(chat, lambda m: f"{m.time:%c}"))},
    "parquet": lambda chat: {"a.parquet": parquet(_records(chat, lambda m: m.time))},
}


def _numbered(tickets):
    return [(n, at, m) for n, ticket in enumerate(tickets) for at, m in enumerate(ticket)]


def _chat_records(tickets):
    return [{"messages": [{"role": m.speaker, "content": m.text} for m in t]} for t in tickets]


def _comment(m):
    return {"author_id": len(m.speaker), "public": True, "created_at": f"{m.time}Z", "body": m.text}


def zendesk(tickets):
    note = {"public": False, "body": "Never pays"}
    records = (
        {
            "description": t[0].text,
            "requester": {"id": len("customer"), "name": "Ann"},
            "tags": ["pool"],
            "comments": [*map(_comment, t), _comment(Said("agent", "", t[0].time)) | note],
        }
        for t in tickets
    )
    return {"export.json": json_lines(records)}


def zendesk_table(tickets):
    rows = ([n, *_comment(m).values()] for n, _, m in _numbered(tickets))
    return {"a.csv": table([["ticket_id", "author_id", "public", "created_at", "body"], *rows])}


def intercom(tickets):
    def part(m, kind="comment"):
        body = "<p>" + html.escape(m.text).replace("\n", "<br>") + "</p>"
        author = {"type": "lead" if m.speaker == "customer" else "admin", "name": "X"}
        return {"part_type": kind, "body": body, "created_at": m.unix, "author": author}

    records = (
        {
            "type": "conversation",
            "created_at": t[0].unix,
            "source": {key: part(t[0])[key] for key in ("body", "author")},
            "conversation_parts": {"conversation_parts": [part(t[0], "note"), *map(part, t[1:])]},
        }
        for t in tickets
    )
    return {"a.jsonl": json_lines(records)}


def tweets(tickets):
    header = ["tweet_id", "author_id", "inbound", "created_at", "text", "in_response_to_tweet_id"]
    rows = [
        [
            *(n * 1000 + at + 1, "x", m.speaker == "customer"),
            *(f"{m.time:%a %b %d %H:%M:%S +0000 %Y}", html.escape(m.text, quote=False)),
            f"{n * 1000 + at}.0" if at else "",
        ]
        for n, at, m in _numbered(tickets)
    ]
    return {"twcs.csv": table([header, *reversed(rows)])}


def oasst(tickets):
    records = (
        {"message_id": f"{n}-{at}", "parent_id": f"{n}-{at - 1}" if at else None}
        | {"text": m.text, "role": m.speaker, "user_id": "u", "message_tree_id": f"{n}-0"}
        for n, at, m in _numbered(tickets)
    )
    return {"a.jsonl": json_lines(records)}


def oasst_trees(tickets):
    def node(first, *rest):
        return {"text": first.text, "role": first.speaker, "replies": [node(*rest)] if rest else []}

    return {"a.jsonl": json_lines({"message_tree_id": "t", "prompt": node(*t)} for t in tickets)}


def interleaved(tickets):
    rows = (
        [n, at, m.speaker, m.text] for n, at, m in sorted(_numbered(tickets), key=lambda r: -r[1])
    )
    return {"a.csv": table([["chat_id", "turn", "speaker", "text"], *rows])}


def any_key(tickets):
    def said(m):
        return {"from": {"name": "X", "role": m.speaker}, "sent": str(m.time), "msg": m.text}

    records = [{"name": "X", "log": [said(m) for m in reversed(t)]} for t in tickets]
    return {"a.json": pretty({"count": len(records), "cases": records})}


def completions(tickets):
    lists = (record["messages"] for record in _chat_records(tickets))
    return {"a.jsonl": json_lines({"prompt": m[:-1], "completion": m[-1:]} for m in lists)}


def in_cells(write):
    return lambda tickets: {
        "a.csv": table(
            [["title", "messages"], *(["x", write(r["messages"])] for r in _chat_records(tickets))]
        )
    }


def columns_of_lists(tickets):
    turns = ({"speaker": [m.speaker for m in t], "utterance": [m.text for m in t]} for t in tickets)
    return {"a.parquet": parquet([{"turns": one} for one in turns])}


TICKETS = {
    "messages": lambda tickets: {"a.jsonl": json_lines(_chat_records(tickets))},
    "messages in parquet": lambda tickets: {"a.parquet": parquet(_chat_records(tickets))},
    "lists in parquet": columns_of_lists,
    "json in cells": in_cells(json.dumps),
    "python in cells": in_cells(repr),
    "prompt and completion": completions,
    "any key": any_key,
    "interleaved": interleaved,
    "zendesk": zendesk,
    "zendesk table": zendesk_table,
    "intercom": intercom,
    "tweets": tweets,
    "oasst": oasst,
    "oasst trees": oasst_trees,
}
