"""EmpatheticDialogues' files. They look like CSV, but quote nothing and have uneven rows."""

from collections.abc import Iterator

from trainer.data.readers.message_fields import MessageFields
from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation, ReadContext

_HEADER = "conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval"


def recognises(source: Source) -> bool:
    """A copy that another program has quoted is an ordinary table."""
    return source.head.startswith(_HEADER) and '""' not in source.head and '\n"' not in source.head


def read(context: ReadContext, source: Source) -> Iterator[Conversation]:
    fields = MessageFields(context, source)
    for number, line in source.filled_lines():
        cells = [cell.strip() for cell in line.split(",", 6)]
        if line.startswith(_HEADER) or not any(cells[:6]):
            continue
        if len(cells) < 6 or not cells[1].isdecimal():
            raise source.error("needs a turn's number and its text. Correct or remove it.", number)
        row = {"conversation": cells[0], "number": cells[1], "speaker": cells[4], "text": cells[5]}
        fields.add(row, number)
    return fields.log.conversations()
