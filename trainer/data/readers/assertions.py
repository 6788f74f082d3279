"""ConceptNet 5 assertions: edge, relation, start and end URIs, then JSON with the weight."""

import re
from collections import Counter
from collections.abc import Iterator

from trainer.data.readers.options import TripleOptions
from trainer.data.readers.source import Source

_WEIGHT = re.compile(r'"weight"+: *(-?[0-9]{1,30}(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?)')


def read(
    source: Source, options: TripleOptions, dropped: Counter[str]
) -> Iterator[tuple[str, str, str, float]]:
    language = f"/c/{options.language}/"
    for number, line in source.filled_lines():
        fields = line.split("\t", 4)
        if len(fields) < 5:
            raise source.error("needs ConceptNet's 5 tab-separated fields. Correct it.", number)
        _, relation, head, tail, details = fields
        if not (head.startswith(language) and tail.startswith(language)):
            dropped["other_language"] += 1
        elif weight := _WEIGHT.search(details):
            yield head, relation, tail, float(weight[1])
        else:
            raise source.error('has no "weight" in its last field. Correct it.', number)
