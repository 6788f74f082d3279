"""Finds held-out conversations that are training ones with some words changed."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from trainer.data.sampling import chunks
from trainer.data.sentences import hashed
from trainer.data.turns import Turns

_RUN = 3
_LEAST_SHARED = 0.4
# A run that more conversations have is a stock phrase. Leaving those out keeps the work linear.
_MOST_HOLDERS = 8


def near_copies(turns: Turns, held_out: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Those of the conversations `held_out` in which each side shares 40% of its three-word runs
    with one and the same conversation of `train`.
    """
    runs, rows = (np.concatenate(part) for part in zip(*_runs(turns, held_out), strict=True))
    known, columns = np.unique(runs, return_inverse=True)
    if not len(known):
        return held_out[:0]
    holders = []
    for theirs, their_rows in _runs(turns, train):
        places = np.minimum(np.searchsorted(known, theirs), len(known) - 1)
        found = known[places] == theirs
        holders.append(np.unique(places[found] << 32 | turns.conversations[their_rows[found]]))
    places, conversations = np.divmod(np.unique(np.concatenate(holders)), 2**32)
    rare = np.bincount(places)[places] <= _MOST_HOLDERS
    total = int(turns.conversations[-1]) + 1
    holding = _incidence(places[rare], conversations[rare], (len(known), total))

    def copied(side: int) -> sparse.csr_array:
        own = turns.depths[rows] % 2 == side
        has = _incidence(turns.conversations[rows[own]], columns[own], (total, len(known)))
        shared = (has @ holding).tocoo()
        enough = shared.data >= _LEAST_SHARED * has.sum(axis=1)[shared.row]
        return _incidence(shared.row[enough], shared.col[enough], (total, total))

    return np.flatnonzero((copied(0) * copied(1)).sum(axis=1))


def _runs(turns: Turns, conversations: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A hash of each run of words in these conversations, and its turn. Marks are left out."""
    is_word = np.array([any(map(str.isalnum, word)) for word in turns.words], bool)
    wanted = np.flatnonzero(np.isin(turns.conversations, conversations))
    for chunk in chunks(len(wanted)):
        sentences = turns.in_words(wanted[chunk])
        kept = is_word[sentences.ids]
        ids, rows = sentences.ids[kept], np.repeat(wanted[chunk], sentences.lengths)[kept]
        starts = np.flatnonzero(rows[: 1 - _RUN] == rows[_RUN - 1 :])
        runs = np.zeros(len(starts), np.uint64)
        for step in range(_RUN):
            runs = hashed(runs, ids[starts + step])
        yield runs, rows[starts]


def _incidence(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape).sign()
