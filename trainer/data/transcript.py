"""The training turns as they were written, for models that have tokens of their own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trainer.data import details, text
from trainer.data.sentences import Sentences
from trainer.data.turn_store import TurnStore

_FIGURE = re.compile(r" ?[0-9]+(?:[.,][0-9]+)*")
_SAMPLE = 1_000_000


class Written(NamedTuple):
    """Some turns, word by word."""

    pieces: list[str]
    learnable: np.ndarray
    details: np.ndarray  # A number for a pseudonym, which may be learnt only as a copy; else 0.
    offsets: np.ndarray  # Where each turn begins, and where the last ends.

    def delimited(self) -> list[str]:
        """Each turn as `text.delimited` gives it."""
        return [
            text.AFTER_PIECE.join([*self.pieces[start:stop], ""])
            for start, stop in pairwise(self.offsets.tolist())
        ]


@dataclass(frozen=True)
class Transcript:
    """It has one entry of `ids` and of `learnable` for each word of a turn store."""

    pieces: list[str]
    ids: np.ndarray  # Into `pieces`.
    learnable: np.ndarray  # False for a word of few conversations, which no model may learn to say.
    tokenised: bool = False  # Whether the corpus puts spaces before its marks: "Yes , please ."

    def words(self, store: TurnStore, rows: np.ndarray, vocabulary_size: int) -> Written:
        offsets = store.turns.offsets
        written, words = Sentences(self.ids, offsets).take(rows), store.turns.take(rows).ids
        learnable = Sentences(self.learnable, offsets).take(rows).ids.astype(bool)
        pieces = [self.pieces[at] for at in written.ids.tolist()]
        made_up = learnable & (words >= vocabulary_size)
        made_up[made_up] = details.are_private(
            [pieces[at].strip().lower() for at in np.flatnonzero(made_up)]
        )
        return Written(pieces, learnable, words * made_up, written.offsets)


NO_TRANSCRIPT = Transcript([], np.zeros(0, np.int32), np.zeros(0, bool))


def transcribe(
    store: TurnStore,
    written: np.ndarray,
    pieces: list[str],
    pseudonyms: Mapping[int, str],
    vocabulary_size: int,
    history_turns: int,
) -> Transcript:
    """`written` is the piece that each word of `store` was. `pseudonyms` are by piece.

    A reply keeps a detail's pseudonym if the turns before it offer that for copying. Otherwise it
    gets the placeholder, and so does a later reply that could only copy from it.
    A rare link that is not offered gets one too, and a rare figure gets other digits.
    """
    kinds = details.kinds_of(
        [pseudonyms.get(at, piece.strip().lower()) for at, piece in enumerate(pieces)]
    )
    ids, private = written.copy(), np.isin(written, list(pseudonyms))
    learnable = private | (store.turns.ids < vocabulary_size)
    rare_links = ~learnable & (kinds == details.PLACEHOLDERS.index("[link]"))[written]
    forms = [
        details.written_like(piece, pseudonyms[at])
        if at in pseudonyms
        else piece.replace(text.DASH, "-")
        for at, piece in enumerate(pieces)
    ]
    figures = ~learnable & np.array([bool(_FIGURE.fullmatch(piece)) for piece in pieces])[written]
    for at, word in set(
        zip(written[figures].tolist(), store.turns.ids[figures].tolist(), strict=True)
    ):
        forms[at] = _other_digits(pieces[at], seed=word)
    learnable |= figures
    reach = np.full(len(store.turns), -1)
    reach[store.replies] = np.minimum(store.depths, history_turns) + 1
    places, shown = np.flatnonzero(private | rare_links), dict[int, int]()
    turns = np.searchsorted(store.turns.offsets, places, side="right") - 1
    for place, turn in zip(places.tolist(), turns.tolist(), strict=True):
        word = int(store.turns.ids[place])
        if reach[turn] < 0 or shown.get(word, -np.inf) >= turn - reach[turn]:
            shown[word] = turn
        else:
            space = " " * pieces[written[place]].startswith(" ")
            ids[place], learnable[place] = len(forms), True
            forms.append(space + details.PLACEHOLDERS[kinds[written[place]]])
    used, ids = np.unique(ids, return_inverse=True)  # Held-out text stays out of it.
    forms = [forms[at] for at in used]
    return Transcript(forms, ids.astype(np.int32), learnable, _is_tokenised(forms, ids[:_SAMPLE]))


def _other_digits(figure: str, seed: int) -> str:
    """A model that is never shown a rare figure does not learn where one ends."""
    random = np.random.default_rng(seed)
    return re.sub(r"\d", lambda _: str(random.integers(1, 10)), figure)


def _is_tokenised(pieces: list[str], ids: np.ndarray) -> bool:
    marks = np.array([piece.lstrip(" ") in (",", ".") for piece in pieces], bool)[ids]
    spaced = np.array([piece.startswith(" ") for piece in pieces], bool)[ids]
    return bool(2 * (marks & spaced).sum() > marks.sum())
