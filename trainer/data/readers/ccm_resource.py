"""The CCM authors' resource.txt: JSON whose "csk_triples" are "head, Relation, tail"."""

from collections.abc import Iterator

from trainer.data.readers.documents import json_values
from trainer.data.readers.source import Source


def read(source: Source) -> Iterator[tuple[str, str, str, float]]:
    for line, resource in json_values(source):
        entries = resource.get("csk_triples") if isinstance(resource, dict) else None
        if not isinstance(entries, list):
            raise source.error(
                'is JSON with no "csk_triples" list. Save the triples as a table with the '
                "columns head, relation and tail.",
                line,
            )
        for index, entry in enumerate(entries):
            fields = entry.split(", ") if isinstance(entry, str) else []
            if len(fields) != 3:
                raise source.error(f'csk_triples[{index}] must read "head, Relation, tail".', line)
            yield fields[0], fields[1], fields[2], 1.0
