"""Word vectors in the text format of GloVe, word2vec and fastText."""

import itertools
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from trainer.data.readers import limits
from trainer.data.readers.discovery import discover
from trainer.data.readers.source import Source
from trainer.errors import InputError


def read_vectors(path: str, words: Sequence[str], encoding: str = "utf-8") -> np.ndarray:
    """float32 [len(words), size], with zeros for words that the file lacks.

    `words` are lower-cased and NFKC. An entry spelled just so wins over the first cased one.
    """
    source = _only_file(path, encoding)
    size, lines = _size_and_entries(source)
    starts = {start for word in words for start in word.split()[:1]}
    found: dict[str, np.ndarray] = {}
    unsettled = set(words)
    for number, line in lines:
        if _folded(line.split(maxsplit=1)[0]) not in starts:
            continue
        token, *values = line.strip().rsplit(maxsplit=size)
        word = _folded(token)
        if len(values) < size and _is_number(token):  # Its token is itself white space.
            continue
        if word in unsettled and (token == word or word not in found):
            found[word] = _vector(source, number, values, size)
            unsettled.discard(token)
    vectors = np.zeros((len(words), size), np.float32)
    for row, word in enumerate(words):
        vectors[row] = found.get(word, 0)
    return vectors


def _only_file(path: str, encoding: str) -> Source:
    sources = discover(path, encoding, "data.vectors_")
    if len(sources) > 1:
        names = ", ".join(source.parts[-1] for source in sources[:6])
        raise InputError(f"{path} holds several files ({names}). Give --vectors just one of them.")
    return sources[0]


def _size_and_entries(source: Source) -> tuple[int, Iterator[tuple[int, str]]]:
    lines = source.filled_lines()
    top = list(itertools.islice(lines, 20))
    fields = top[0][1].split() if top else []
    if len(fields) == 2 and all(map(str.isdecimal, fields)):  # The header: count and size.
        top = top[1:]
    # The commonest count, because a token such as "route 66" adds a number to its line.
    counts = sorted(_count_numbers(line) for _, line in top)
    size = max(counts, key=counts.count, default=0)
    if not size:
        raise source.error(
            "is not a file of word vectors. Each line needs a word, then numbers, with spaces "
            "between them, as in the text files of GloVe, word2vec and fastText."
        )
    return size, itertools.chain(top, lines)


def _count_numbers(line: str) -> int:
    return len(list(itertools.takewhile(_is_number, reversed(line.split()[1:]))))


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _folded(token: str) -> str:
    is_word = len(token) <= limits.NAME_CHARACTERS
    return (unicodedata.normalize("NFKC", token) if is_word else token).lower()


def _vector(source: Source, line: int, values: list[str], size: int) -> np.ndarray:
    try:
        vector = np.array(values, np.float64)
    except ValueError:
        vector = np.empty(0)
    if len(vector) != size or not (np.abs(vector) <= np.finfo(np.float32).max).all():
        raise source.error(f"needs a word and {size} finite numbers. Correct or remove it.", line)
    return vector
