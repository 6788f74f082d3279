"""The exports of chat apps. Each module recognises its files, and maps their fields to messages."""

import re
from contextlib import suppress
from types import ModuleType

from trainer.data.readers.apps import discord, messenger, slack, telegram, whatsapp
from trainer.data.readers.source import Source
from trainer.errors import InputError

APPS: dict[str, ModuleType] = {
    "whatsapp": whatsapp,
    "telegram": telegram,
    "messenger": messenger,
    "discord": discord,
    "slack": slack,
}

Folder = tuple[str, ...]


def app_of(source: Source) -> str | None:
    return next((name for name, app in APPS.items() if app.recognises(source)), None)


def shared_folder(app: str, source: Source) -> Folder | None:
    """The folder whose files are read together, for an app that spreads a chat over several."""
    if app == "slack":
        return slack.workspace(source)
    return source.parts[:-1] if app == "messenger" and messenger.is_page(source) else None


def split_names(app: str, source: Source) -> Folder:
    """The part of a path that may name a split: a chat with Dev, or a channel #test, does not."""
    if app not in APPS:
        return source.parts
    return (*(slack.workspace(source) if app == "slack" else source.parts), "")


def attachments(sources: list[Source]) -> set[str]:
    """The names of the files that an export holds beside its chats. A sent table is no dialogue."""
    chats, patterns = set(), dict[Folder, set[str]]()
    for source in sources:
        with suppress(InputError):  # An attachment may be anything.
            if source.suffix in (".json", ".txt", ".csv") and (app := app_of(source)):
                chats.add(source.name)
                for folder, pattern in APPS[app].other_files(source):
                    patterns.setdefault(folder, set()).add(pattern)
    return {
        source.name
        for source in (sources if patterns else [])
        for depth in range(len(source.parts))
        for pattern in patterns.get(source.parts[:depth], ())
        if source.name not in chats and re.fullmatch(pattern, "/".join(source.parts[depth:]))
    }
