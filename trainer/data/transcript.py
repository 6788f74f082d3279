"""The training turns as they were written, for models that have tokens of their own."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from trainer.data import details, text
from trainer.data.sentences import Sentences
from trainer.data.turn_store import TurnStore

_SAMPLE = 1_000_000


@dataclass(frozen=True)
class Transcript:
    """It has one entry of `ids` and of `learnable` for each word of a turn store."""

    pieces: list[str]
    ids: np.ndarray  # Into `pieces`.
    learnable: np.ndarray  # False for a word of few conversations, which no model may learn to say.
    tokenised: bool = False  # Whether the corpus puts spaces before its marks: "Yes , please ."

    def turns(self, store: TurnStore, rows: np.ndarray) -> list[list[tuple[str, bool]]]:
        """Each of those turns' pieces, and whether it is learnable."""
        written = Sentences(self.ids, store.turns.offsets).take(rows)
        learnable = Sentences(self.learnable, store.turns.offsets).take(rows).ids.astype(bool)
        pieces = [self.pieces[at] for at in written.ids.tolist()]
        both = list(zip(pieces, learnable.tolist(), strict=True))
        return [both[start:stop] for start, stop in pairwise(written.offsets.tolist())]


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
    """
    kinds = dict(zip(pseudonyms, details.kinds_of(list(pseudonyms.values())), strict=True))
    ids, private = written.copy(), np.isin(written, list(pseudonyms))
    forms = [
        _like(piece, pseudonyms[at]) if at in pseudonyms else piece.replace(text.DASH, "-")
        for at, piece in enumerate(pieces)
    ]
    reach = np.full(len(store.turns), -1)
    reach[store.replies] = np.minimum(store.depths, history_turns) + 1
    places, shown = np.flatnonzero(private), dict[int, int]()
    turns = np.searchsorted(store.turns.offsets, places, side="right") - 1
    for place, turn in zip(places.tolist(), turns.tolist(), strict=True):
        word = int(store.turns.ids[place])
        if reach[turn] < 0 or shown.get(word, -np.inf) >= turn - reach[turn]:
            shown[word] = turn
        else:
            space = " " * pieces[written[place]].startswith(" ")
            ids[place] = len(forms)
            forms.append(space + details.PLACEHOLDERS[kinds[written[place]]])
    used, ids = np.unique(ids, return_inverse=True)  # Held-out text stays out of it.
    forms = [forms[at] for at in used]
    learnable = private | (store.turns.ids < vocabulary_size)
    return Transcript(forms, ids.astype(np.int32), learnable, _is_tokenised(forms, ids[:_SAMPLE]))


def _like(piece: str, pseudonym: str) -> str:
    return " " * piece.startswith(" ") + (pseudonym.upper() if piece.isupper() else pseudonym)


def _is_tokenised(pieces: list[str], ids: np.ndarray) -> bool:
    marks = np.array([piece.lstrip(" ") in (",", ".") for piece in pieces], bool)[ids]
    spaced = np.array([piece.startswith(" ") for piece in pieces], bool)[ids]
    return bool(2 * (marks & spaced).sum() > marks.sum())
