"""Knowledge triples, from any of their formats."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from trainer.data.readers import assertions, ccm_resource, triple_table
from trainer.data.readers.discovery import discover
from trainer.data.readers.documents import looks_like_json
from trainer.data.readers.options import TripleOptions
from trainer.data.readers.source import Source


class Triple(NamedTuple):
    head: str
    relation: str
    tail: str
    weight: float


def read_triples(path: str, options: TripleOptions, dropped: Counter[str]) -> Iterator[Triple]:
    """The true triples in a file, folder, archive or glob. The rest are counted in `dropped`."""
    for triple in _read(path, options, dropped):
        if triple.weight > 0:
            yield triple
        else:
            dropped["false_triple"] += 1


def read_labelled_triples(path: str, options: TripleOptions) -> Iterator[tuple[Triple, bool]]:
    """Every triple, with whether it is labelled true."""
    return ((triple, triple.weight > 0) for triple in _read(path, options, Counter()))


def _read(path: str, options: TripleOptions, dropped: Counter[str]) -> Iterator[Triple]:
    sources = discover(path, options.encoding, "knowledge")
    # The CCM authors' folder also holds dialogues and embeddings.
    resources = [source for source in sources if source.filename == "resource.txt"]
    for source in resources or sources:
        for head, relation, tail, weight in _rows(source, options, dropped):
            triple = Triple(_phrase(head), _phrase(relation), _phrase(tail), weight)
            if triple.head and triple.relation and triple.tail:
                yield triple
            else:
                dropped["incomplete_triple"] += 1


def _rows(
    source: Source, options: TripleOptions, dropped: Counter[str]
) -> Iterator[tuple[str, str, str, float]]:
    if source.suffix != ".xlsx":
        if source.head.startswith("/a/["):
            return assertions.read(source, options, dropped)
        if looks_like_json(source):
            return ccm_resource.read(source)
    return triple_table.read(source, options, dropped)


def _phrase(name: str) -> str:
    """Words, from a name such as ice_cream, /c/en/ice_cream/n or /r/IsA."""
    if name.startswith("/"):
        if name.startswith("/c/") and name.count("/") > 2:
            name = name.split("/")[3]
        name = name.removeprefix("/r/")
    return " ".join(name.replace("_", " ").split())
