"""One conversation a line, each turn ended by __eou__, as in DailyDialog."""

from collections.abc import Iterator

from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation, ReadContext, alternating

MARK = "__eou__"


def read(context: ReadContext, source: Source) -> Iterator[Conversation]:
    for _, line in source.filled_lines():
        yield alternating([turn.strip() for turn in line.rstrip().removesuffix(MARK).split(MARK)])
