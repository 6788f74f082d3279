""".conv subtitles: "M text" for each turn, and "E" between conversations."""

import re
from collections.abc import Iterator

from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation, ReadContext, alternating


def read(context: ReadContext, source: Source) -> Iterator[Conversation]:
    turns: list[str] = []
    is_slashed = _is_slashed(source)
    for number, line in source.filled_lines():
        mark, *text = line.split(maxsplit=1)
        if mark == "M":
            turn = "".join(text)
            turns.append((re.sub("(.)/", r"\1", turn) if is_slashed else turn).strip())
        elif mark != "E" or text:
            raise source.error('is neither "E" nor "M" and a turn. Correct or remove it.', number)
        elif turns:
            yield alternating(turns)
            turns = []
    if turns:
        yield alternating(turns)


def _is_slashed(source: Source) -> bool:
    """Whether the file puts a slash after each character or word, as in "M 你/好/"."""
    turns = [turn.strip() for turn in re.findall("^M (.+)", source.head, re.M)]
    text = "".join(turns)
    return sum("/" in turn for turn in turns) * 2 > len(turns) and text.count("/") * 5 > len(text)
