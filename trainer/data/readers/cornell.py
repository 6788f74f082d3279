"""Cornell Movie-Dialogs: one file of lines, and one of conversations that list their ids."""

import re
from collections.abc import Iterator

from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation, ReadContext, join_runs

MARK = "+++$+++"


def read(context: ReadContext, lines: Source, conversations: Source) -> Iterator[Conversation]:
    spoken = {fields[0]: (fields[3] or fields[1], fields[4]) for _, fields in _rows(lines, 5)}
    for number, fields in _rows(conversations, 4):
        try:
            yield Conversation(join_runs(spoken[name] for name in re.findall(r"\w+", fields[3])))
        except KeyError as missing:
            raise conversations.error(
                f"lists {missing}, which is not in {lines.name}. Use both files whole.", number
            ) from None


def _rows(source: Source, width: int) -> Iterator[tuple[int, list[str]]]:
    for number, line in source.filled_lines():
        fields = [field.strip() for field in line.split(MARK, width - 1)]
        if len(fields) < width:
            raise source.error(f"needs {width} fields separated by {MARK}. Correct it.", number)
        yield number, fields
