"""Lists the files inside zip and tar archives. Nothing is extracted under a member's name."""

import os
import tarfile
import weakref
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import IO, NamedTuple, cast

from trainer.data.readers import limits
from trainer.data.readers.source import Source


class _Member(NamedTuple):
    name: str
    size: int
    opener: Callable[[], IO[bytes]]


def unpack(source: Source, depth: int = 0) -> Iterator[Source]:
    """The files in an archive, by name; or the file itself, if it is no archive."""
    if source.suffix not in (".zip", ".tar"):
        yield source
        return
    if depth == limits.ARCHIVE_DEPTH:
        raise source.error(f"archives are nested over {depth} deep, which is the limit. Unpack it.")
    members, disk_share = _members(source)
    for member in sorted(members, key=lambda member: member.name):
        parts = source.parts + PurePosixPath(member.name.replace("\\", "/")).parts
        if parts != source.parts:
            name = f"{source.name}/{member.name}"
            opener = partial(_open, member.opener, source)
            inner = replace(source, name=name, parts=parts, opener=opener, disk_share=disk_share)
            yield from unpack(inner, depth + 1)


def _members(source: Source) -> tuple[list[_Member], float]:
    """The archive's files, and the bytes on disk for each byte of theirs."""
    with source.open_seekable() as stream:
        kept = os.fdopen(os.dup(stream.fileno()), "rb")  # Members are read after this returns.
        weakref.finalize(source, kept.close)
        kept.seek(0)
        members = _zip_members(kept) if source.suffix == ".zip" else _tar_members(kept)
        unpacked, stored = sum(member.size for member in members), source.stored_size()
    source.check_expansion("members", unpacked, stored)
    return members, source.disk_share * stored / max(unpacked, stored, 1)


def _open(opener: Callable[[], IO[bytes]], _archive: Source) -> IO[bytes]:
    """Opens a member. Holding its archive keeps the archive's file from being closed."""
    return opener()


def _zip_members(stream: IO[bytes]) -> list[_Member]:
    archive = zipfile.ZipFile(stream)
    return [
        _Member(entry.filename, entry.file_size, partial(archive.open, entry))
        for entry in archive.infolist()
        if not entry.filename.endswith("/")
    ]


def _tar_members(stream: IO[bytes]) -> list[_Member]:
    archive = tarfile.TarFile(fileobj=stream)
    extract = cast(Callable[[tarfile.TarInfo], IO[bytes]], archive.extractfile)
    return [
        _Member(entry.name, entry.size, partial(extract, entry))
        for entry in archive
        if entry.isfile()
    ]
