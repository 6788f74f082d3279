"""Conversations as training sequences: each is read once, for all the replies in it."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from trainer.data import text
from trainer.data.batches import Batch
from trainer.data.dialogues import Dialogues, HeldOut
from trainer.data.sentences import PAD
from trainer.data.turn_store import TurnStore
from trainer.models.pretrained.prompts import Prompts

_LEAD_IN_TURNS = 4  # Read again, when a conversation is too long for one sequence.
_ROUNDING = 8  # oneDNN compiles a product anew for each number of rows.


class Turn(NamedTuple):
    ids: np.ndarray
    learnable: np.ndarray  # For each id.


class TokenSequence(NamedTuple):
    ids: np.ndarray
    learnt: np.ndarray  # Whether each token is to be predicted.
    conversation: int


def training_sequences(dialogues: Dialogues, prompts: Prompts, words: int) -> list[TokenSequence]:
    """Those of enough conversations to hold `words` words, or of all if that is 0."""
    store = dialogues.training
    starts = store.posts - store.depths
    pairs = np.flatnonzero(np.isin(starts, _sample(store, starts, words)))
    ends = dict(zip(starts[pairs].tolist(), store.replies[pairs].tolist(), strict=True))
    rows = np.concatenate([np.arange(start, end + 1) for start, end in ends.items()])
    turns = dict(
        zip(rows.tolist(), _turns(dialogues.transcript.turns(store, rows), prompts), strict=True)
    )
    return [
        _sequence(
            [turns[row] for row in stretch], [row in replies for row in stretch], prompts, start
        )
        for start, own in groupby(pairs, starts.__getitem__)
        for stretch, replies in _stretches(start, store.replies[list(own)].tolist(), turns, prompts)
    ]


def held_out_sequences(pairs: HeldOut, prompts: Prompts) -> Iterator[TokenSequence]:
    """Each pair with its history, in which the earlier replies count too."""
    for number, (post, reply) in enumerate(zip(pairs.posts, pairs.replies, strict=True)):
        said = [*post.split(text.TURN_SEPARATOR)[-prompts.history_turns - 1 :], reply]
        table = prompts.table(text.as_tensor(said), prompts.turn_tokens).numpy()
        turns = [Turn(ids, ids > PAD) for ids in (row[row != PAD] for row in table)]
        replies = [at > 0 and (len(said) - at) % 2 == 1 for at in range(len(said))]
        yield _sequence(turns, replies, prompts, number)


class SequenceBatches:
    """Batches of about `tokens` tokens, of similar lengths, in a new order each epoch.

    A batch's `posts` are its sequences, and its `replies` the token that is to follow each of
    theirs, or PAD.
    """

    def __init__(self, sequences: Sequence[TokenSequence], tokens: int, seed: int) -> None:
        ranked = sorted(sequences, key=lambda sequence: len(sequence.ids))
        totals = np.cumsum([len(sequence.ids) for sequence in ranked])
        numbered = groupby(zip((totals - 1) // tokens, ranked, strict=True), lambda pair: pair[0])
        self._groups = [[sequence for _, sequence in group] for _, group in numbered]
        self.tokens, self._seed = int(totals[-1]), seed

    def __len__(self) -> int:
        return len(self._groups)

    def __iter__(self) -> Iterator[Batch]:
        return (self.at(step) for step in range(len(self)))

    def at(self, step: int) -> Batch:
        epoch, position = divmod(step, len(self))
        order = np.random.default_rng([self._seed, epoch]).permutation(len(self))
        group = self._groups[order[position]]
        longest = len(group[-1].ids) - 1
        ids, targets = np.zeros((2, len(group), longest + -longest % _ROUNDING), np.int32)
        for row, (own, learnt, _) in enumerate(group):
            ids[row, : len(own) - 1], targets[row, : len(own) - 1] = own[:-1], (own * learnt)[1:]
        return Batch(ids, targets, np.zeros(len(group), np.int32))


def _sample(store: TurnStore, starts: np.ndarray, words: int) -> np.ndarray:
    """The first turns of the conversations to learn from."""
    conversations, lasts = np.unique(starts[::-1], return_index=True)
    sizes = store.turns.offsets[store.replies[::-1][lasts] + 1] - store.turns.offsets[conversations]
    order = np.random.default_rng(0).permutation(len(sizes))
    return conversations[order[: np.searchsorted(np.cumsum(sizes[order]), words or np.inf) + 1]]


def _turns(written: list[list[tuple[str, bool]]], prompts: Prompts) -> list[Turn]:
    """A token is learnable if every piece that it overlaps is."""
    pieces = [piece for turn in written for piece, _ in turn]
    delimited = ["".join(piece + text.AFTER_PIECE for piece, _ in turn) for turn in written]
    texts = prompts.joined(text.as_tensor(delimited))
    ids, rows = (part.numpy() for part in prompts.subwords.encode(texts))
    # Spaces come and go in joining, so places are counted in the other bytes.
    lengths = np.array(
        [len(spelling.replace(b" ", b"")) for spelling in prompts.subwords.spellings]
    )
    sizes = _sizes(pieces, prompts, lengths)
    barred = np.repeat([not learnable for turn in written for _, learnable in turn], sizes)
    ends, counts = np.cumsum(lengths[ids]), np.r_[0, np.cumsum(barred)]
    learnable = counts[ends] == counts[ends - lengths[ids]]
    bounds = np.searchsorted(rows, np.arange(1, len(written)))
    return list(map(Turn, np.split(ids, bounds), np.split(learnable, bounds)))


def _sizes(pieces: list[str], prompts: Prompts, lengths: np.ndarray) -> np.ndarray:
    """How many of each piece's bytes, other than spaces, come through the tokeniser."""
    distinct, places = tf.unique(text.as_tensor(pieces))
    ids, rows = (part.numpy() for part in prompts.subwords.encode(prompts.joined(distinct)))
    return np.bincount(rows, lengths[ids], len(distinct)).astype(int)[places.numpy()]


def _stretches(
    start: int, replies: list[int], turns: dict[int, Turn], prompts: Prompts
) -> Iterator[tuple[range, set[int]]]:
    """Runs of a conversation's turns that fit the context, and the replies that each teaches."""
    most_turns, markup = 2 * (prompts.history_turns + 1), max(map(len, prompts.template.closings))
    first, own = start, list[int]()
    for reply in replies:
        size = sum(len(turns[row].ids) + markup for row in range(first, reply + 1)) if own else 0
        if own and (reply - first >= most_turns or size > prompts.context_tokens):
            yield range(first, own[-1] + 1), set(own)
            own = []
        if not own:
            first = max(start, reply - min(_LEAD_IN_TURNS, prompts.history_turns + 1))
        own.append(reply)
    yield range(first, own[-1] + 1), set(own)


def _sequence(
    turns: Sequence[Turn], replies: Sequence[bool], prompts: Prompts, conversation: int
) -> TokenSequence:
    """The last turn is the assistant's. Between peers, the user's turns are learnt as well."""
    opening = prompts.template.openings[len(turns) % 2]
    ids, learnt = [np.array(opening)], [np.zeros(len(opening), bool)]
    for at, (turn, is_reply) in enumerate(zip(turns, replies, strict=True)):
        closing = prompts.template.closings[(len(turns) - at) % 2]
        closing = closing[:1] if at == len(turns) - 1 else closing
        kept = slice(None if is_reply else -prompts.turn_tokens, None)
        ids += [turn.ids[kept], np.array(closing)]
        learnt += [turn.learnable[kept] & is_reply, (np.arange(len(closing)) == 0) & is_reply]
    return TokenSequence(np.concatenate(ids).astype(np.int32), np.concatenate(learnt), conversation)
