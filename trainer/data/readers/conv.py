""".conv subtitles: "M text" for each turn, and "E" between conversations."""

from collections.abc import Iterator

from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation, ReadContext, alternating


def read(context: ReadContext, source: Source) -> Iterator[Conversation]:
    turns: list[str] = []
    for number, line in source.filled_lines():
        mark, *text = line.split(maxsplit=1)
        if mark == "M":
            turns.append("".join(text).strip())
        elif mark != "E" or text:
            raise source.error('is neither "E" nor "M" and a turn. Correct or remove it.', number)
        elif turns:
            yield alternating(turns)
            turns = []
    if turns:
        yield alternating(turns)
