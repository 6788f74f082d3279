"""Which reader each file gets. A new format is a reader, listed and recognised here."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from trainer.data.readers import (
    apps,
    chitchat,
    conv,
    cornell,
    dialogue_table,
    empathetic,
    eou,
    limits,
    parallel,
    parlai,
    parquet,
    records,
    subtitles,
)
from trainer.data.readers.documents import looks_like_json
from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation
from trainer.errors import InputError

READERS: dict[str, Callable[..., Iterator[Conversation]]] = {
    "table": dialogue_table.read,
    "json": records.read_json,
    "yaml": records.read_yaml,
    "eou": eou.read,
    "conv": conv.read,
    "parlai": parlai.read,
    "chitchat": chitchat.read,
    "cornell": cornell.read,
    "parallel": parallel.read,
    "parquet": parquet.read,
    "subtitles": subtitles.read,
    "empathetic": empathetic.read,
    **{name: app.read for name, app in apps.APPS.items()},
}
_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
# Words in a file's name that make it the first of two, each with the words of the second.
_PARTNERS = {
    "lines": ["conversations"],
    "src": ["tgt", "trg", "dst"],
    "source": ["target"],
    "sources": ["targets"],
    "post": ["reply", "response"],
    "posts": ["replies", "responses"],
    "question": ["answer"],
    "questions": ["answers"],
    "input": ["output"],
    "inputs": ["outputs"],
    "from": ["to"],
    "enc": ["dec"],
}
# The files that public corpora ship beside their dialogues, by a file that marks the corpus.
_COMPANIONS = {
    r"dialogues_(text|train|validation|test)\.txt": r"dialogues_(act|emotion|topic)(_\w+)?\.txt",
    r"dialogues_train\.txt": r"dialogues_text\.txt",  # The three splits over again.
    r"movie_lines\.txt": r"movie_\w+_metadata\.txt|raw_script_urls\.txt",
    r"(train|valid|test)set\.txt": r"(resource|glove\..*|(entity|relation)(_transe)?)\.txt",
}


class Part(NamedTuple):
    """Files that are read together."""

    format: str
    sources: tuple[Source, ...]


def companions(sources: list[Source]) -> set[str]:
    """The names of the files that belong to a known corpus but hold no dialogues."""
    return {
        source.name
        for mark, companion in _COMPANIONS.items()
        if any(re.fullmatch(mark, source.filename) for source in sources)
        for source in sources
        if re.fullmatch(companion, source.filename)
    }


def schemas(sources: list[Source]) -> set[str]:
    """The names of the files that describe a corpus laid out as Schema-Guided Dialogue is."""
    if not any(re.fullmatch(r"dialogues_\d+\.json", source.filename) for source in sources):
        return set()
    described = ("schema.json", "dialog_acts.json", "requirements.txt")
    return {source.name for source in sources if source.filename in described}


def parts(sources: list[Source], chosen: str, section: str) -> list[Part]:
    if chosen not in ("auto", *READERS):
        raise InputError(f"{section}.format: {chosen!r} is not one of auto, {', '.join(READERS)}.")
    paired = list(_pairs(sources)) if chosen in ("auto", "cornell", "parallel") else []
    taken = {source.name for part in paired for source in part.sources}
    single = [_single(source, chosen) for source in sources if source.name not in taken]
    return sorted(paired + single, key=lambda part: part.sources[0].parts)


def refined(general: list[Part], chosen: str) -> list[Part]:
    """Gives special kinds of table and JSON their own readers, and joins the files of one export.

    This is a step of its own because fingerprints hold the names that `parts` gives.
    """
    groups: dict[object, tuple[str, list[Source]]] = {}
    for index, (name, sources) in enumerate(general):
        if chosen == "auto" and name in ("table", "json") and sources[0].suffix != ".xlsx":
            name = _special(sources[0]) or name
        folder = apps.shared_folder(name, sources[0])
        groups.setdefault(index if folder is None else (name, folder), (name, []))[1].extend(
            sources
        )
    return [Part(name, tuple(sources)) for name, sources in groups.values()]


def _special(source: Source) -> str | None:
    if subtitles.recognises(source):
        return "subtitles"
    return "empathetic" if empathetic.recognises(source) else apps.app_of(source)


def _pairs(sources: list[Source]) -> Iterator[Part]:
    by_name = {(source.parts[:-1], source.filename): source for source in sources}
    for first in sources:
        for name in _partner_names(first.filename):
            if not (second := by_name.get((first.parts[:-1], name))):
                continue
            if (
                first.suffix in _TABLES
                or looks_like_json(first)
                or first.suffix in (".yml", ".yaml")
            ):
                continue
            if cornell.MARK in first.head:
                yield Part("cornell", (first, second))
            elif "lines" not in first.filename or "conversations" not in name:
                yield Part("parallel", (first, second))


def _partner_names(filename: str) -> Iterator[str]:
    for word in re.finditer("[a-z]+", filename[: limits.NAME_CHARACTERS]):
        for partner in _PARTNERS.get(word[0], []):
            yield filename[: word.start()] + partner + filename[word.end() :]


def _single(source: Source, chosen: str) -> Part:
    name = _recognise(source) if chosen == "auto" else chosen
    if name in ("cornell", "parallel"):
        example = "movie_lines.txt and movie_conversations.txt"
        raise source.error(
            "is one of two files that are read together, such as "
            f"{example if name == 'cornell' else 'train.src and train.tgt'}. "
            f"Give --{source.section} a folder or glob that holds both."
        )
    return Part(name, (source,))


def _recognise(source: Source) -> str:
    if source.suffix in _TABLES:
        return "parquet" if source.suffix == ".parquet" else "table"
    if source.suffix in (".yml", ".yaml"):
        return "yaml"
    if source.suffix in (".src", ".tgt", ".source", ".target"):
        return "parallel"
    if looks_like_json(source):
        return "chitchat" if chitchat.recognises(source) else "json"
    if source.suffix == ".conv" or re.match(r"E *\n+M ", source.head):
        return "conv"
    first_line = source.head.lstrip().partition("\n")[0]
    if cornell.MARK in first_line:
        return "cornell"
    if eou.MARK in first_line or source.head.count(eou.MARK) > source.head.count("\t"):
        return "eou"
    return "parlai" if parlai.recognises(source) else "table"
