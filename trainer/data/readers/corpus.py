"""All the conversations under one path."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from typing import NamedTuple

from trainer.data.readers import apps, chitchat, formats
from trainer.data.readers.discovery import digest, list_files, refuse_unsupported
from trainer.data.readers.options import ReadOptions
from trainer.data.readers.splits import split_of
from trainer.data.readers.turns import Conversation, ReadContext
from trainer.errors import InputError

# Any other option counts only where it is set, so that adding one changes no stored value.
_ALWAYS_FINGERPRINTED = (
    *("encoding", "delimiter", "quotes", "header_row", "sheet", "format"),
    *("post_column", "reply_column", "conversation_column", "text_column", "speaker_column"),
)


class FileReport(NamedTuple):
    """What one file gave. A file that carries several splits has a report for each."""

    name: str
    format: str
    split: str | None
    conversations: int


class Corpus:
    """Streams the conversations of a file, folder, archive or glob; "" is the default corpus.

    After iteration, `files` says what was read, `ignored` which files were not, and `dropped`
    counts what in the files was not a turn. Messages name options by the config's `section`.
    """

    def __init__(self, path: str, options: ReadOptions, section: str = "data") -> None:
        self._path = path or chitchat.installed_path()
        self._options = options if path else ReadOptions(format="chitchat")
        sources, ignored = list_files(self._path, self._options.encoding, section)
        aside = formats.companions(sources) | formats.schemas(sources) | apps.attachments(sources)
        # JSON beside the chats is part of the fingerprint, even where it holds no dialogues.
        kept = [s for s in sources if s.name not in aside or s.suffix == ".json"]
        refuse_unsupported(source for source in kept if source.suffix != ".parquet")
        self._fingerprinted = formats.parts(kept, self._options.format, section)
        dialogues = [part for part in self._fingerprinted if part.sources[0].name not in aside]
        self.parts = formats.refined(dialogues, self._options.format)
        self.ignored: list[str] = sorted([*ignored, *aside])
        self.files: list[FileReport] = []
        self.dropped: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Conversation]:
        self.files, self.dropped = [], Counter()
        for part in self.parts:
            yield from self.read(part)
        if not any(report.conversations for report in self.files):
            counts = ", ".join(f"{count} {reason}" for reason, count in self.dropped.items())
            raise InputError(
                f"{self._path} holds no conversations{f' (dropped: {counts})' if counts else ''}. "
                "Check that it is the right path."
            )

    def read(self, part: formats.Part) -> Iterator[Conversation]:
        """The conversations of one of `parts`."""
        named = split_of(apps.split_names(part.format, part.sources[0]))
        counts: Counter[str | None] = Counter()
        context = ReadContext(self._options, self.dropped)
        for conversation in formats.READERS[part.format](context, *part.sources):
            if named and not conversation.split:
                conversation = Conversation(conversation.turns, named)
            counts[conversation.split] += 1
            yield conversation
        first, *others = (source.name for source in part.sources)
        name = " + ".join([first, *(others if len(others) < 2 else [f"{len(others)} more"])])
        for split in counts or [named]:
            self.files.append(FileReport(name, part.format, split, counts[split]))

    def fingerprint(self) -> str:
        """A hash of the content, its splits and the options, wherever the files lie.

        Run folders store it, so the same files and options must give the same value for good.
        """
        options = [getattr(self._options, name) for name in _ALWAYS_FINGERPRINTED]
        options += [
            (field.name, value)
            for field in fields(ReadOptions)
            if field.name not in _ALWAYS_FINGERPRINTED
            and (value := getattr(self._options, field.name)) != field.default
        ]
        content = [
            (name, split_of(sources[0].parts), [source.digest() for source in sources])
            for name, sources in self._fingerprinted
        ]
        return digest([options, content])
