"""ParlAI's numbered lines, as in PersonaChat: "N message<TAB>reply", from 1 in each dialogue."""

import re
from collections.abc import Iterator

from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation, ReadContext, alternating

_LINE = re.compile(r" *([0-9]{1,9})[ \xa0](.*)")
_PERSONA = ("your persona:", "partner's persona:")


def recognises(source: Source) -> bool:
    """Whether the lines count up from 1, which posts that start with a number do not."""
    lines = [line for line in source.head.split("\n") if line.strip()][:20]
    numbers = [int(match[1]) if (match := _LINE.match(line)) else 0 for line in lines]
    counted = sum(n in (1, last + 1) for last, n in zip([0, *numbers], numbers, strict=False))
    # Most, not all: a damaged line must get its error, not turn the file into a table.
    return counted * 2 > len(lines) and ("\t" in source.head or _PERSONA[0] in source.head)


def read(context: ReadContext, source: Source) -> Iterator[Conversation]:
    turns: list[str] = []
    for number, line in source.filled_lines():
        if not (match := _LINE.match(line)):
            raise source.error("does not start with a number and a space. Correct it.", number)
        if int(match[1]) == 1 and turns:
            yield alternating(turns)
            turns = []
        if match[2].startswith(_PERSONA):
            context.dropped["persona_line"] += 1
            continue
        # Later fields are a reward and candidate replies.
        message, reply, *_ = [field.strip() for field in match[2].split("\t", 2)] + [""]
        if message == "__SILENCE__":
            context.dropped["silence_mark"] += 1
            turns += ["", reply] if turns else [reply]
        else:
            turns += [message, reply]
    if turns:
        yield alternating(turns)
