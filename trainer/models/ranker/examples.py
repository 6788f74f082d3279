"""Stretches of conversations, each of whose turns is encoded once for all the replies after it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from trainer.data import text
from trainer.data.batches import Batch
from trainer.data.dialogues import Dialogues, HeldOut
from trainer.data.sentences import END, PAD
from trainer.data.tokenizer import padded_rows
from trainer.models.ranker.encoder import SHIFT, DualEncoder
from trainer.models.ranker.tokens import Tokens, reply_keys
from trainer.training.rng import Rng

_MOST_TURNS, _LEAD_IN_TURNS = 30, 4
_TURNS_AT_ONCE = 20_000


class Stretch(NamedTuple):
    ids: np.ndarray  # Each turn's tokens and an end mark.
    keys: np.ndarray  # [turns]: the `reply_keys` of those that are replies to learn, and else 0.


class Encoded(NamedTuple):
    """A batch's n replies."""

    places: tf.Tensor  # [n, 2]: the row and the turn.
    conversations: tf.Tensor  # [n, size]: what came before each.
    replies: tf.Tensor  # [n, size]


def training_stretches(
    dialogues: Dialogues, tokens: Tokens, words: int, seed: int
) -> list[Stretch]:
    """Those of enough conversations to hold `words` words, or of all if that is 0."""
    store, transcript = dialogues.training, dialogues.transcript
    spans = [
        span
        for start, replies in store.conversations(words, seed)
        for span in _spans(start, replies)
    ]
    rows = np.concatenate([rows for rows, _ in spans])
    written = (
        transcript.words(store, rows[at : at + _TURNS_AT_ONCE], dialogues.lexicon.size)
        for at in range(0, len(rows), _TURNS_AT_ONCE)
    )
    texts = (text.joined(text.as_tensor(of.delimited()), transcript.tokenised) for of in written)
    return _stretches(texts, [learnt for _, learnt in spans], tokens)


def held_out_stretches(pairs: HeldOut, tokens: Tokens) -> list[Stretch]:
    """One for each pair."""
    said = [
        [*post.split(text.TURN_SEPARATOR)[-tokens.history_turns - 1 :], reply]
        for post, reply in zip(pairs.posts, pairs.replies, strict=True)
    ]
    learnt = [np.arange(len(turns)) == len(turns) - 1 for turns in said]
    texts = text.as_tensor([turn for turns in said for turn in turns])
    return _stretches(iter([texts]), learnt, tokens)


def batch_of(stretches: Sequence[Stretch]) -> Batch:
    """Its `replies` [rows, turns] number the replies from 1, with one number for equal ones."""
    ids = np.zeros((len(stretches), max(len(of.ids) for of in stretches)), np.int32)
    keys = np.zeros((len(stretches), max(len(of.keys) for of in stretches)), np.int64)
    for row, stretch in enumerate(stretches):
        ids[row, : len(stretch.ids)], keys[row, : len(stretch.keys)] = stretch
    numbers = np.searchsorted(np.unique(keys), keys).astype(np.int32)
    return Batch(ids, numbers, np.zeros(len(ids), np.int32))


def encoded(encoder: DualEncoder, batch: Batch, rng: Rng | None = None) -> Encoded:
    ends = tf.cast(batch.posts == END, tf.int32)
    counts, real = tf.reduce_sum(ends, 1), tf.where(batch.posts > END)
    firsts = tf.cumsum(counts, exclusive=True)
    numbers = tf.gather_nd(tf.cumsum(ends, 1, exclusive=True) + firsts[:, None], real)
    table = padded_rows(tf.gather_nd(batch.posts, real), numbers, tf.reduce_sum(counts))
    # A filler row's one turn has no token, and attention needs one.
    table = tf.concat([tf.maximum(table[:, :1], SHIFT), table[:, 1:]], 1)
    turns = encoder.turns(table, rng)
    places = tf.cast(tf.where(batch.replies != PAD), tf.int32)
    replies = tf.gather(firsts, places[:, 0]) + places[:, 1]
    owners = tf.cast(tf.where(batch.posts == END)[:, 0], tf.int32)
    conversations = encoder.conversations(turns, owners, replies - 1)
    return Encoded(places, conversations, tf.gather(turns, replies))


def _spans(start: int, replies: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Runs of a conversation's turns, and which of them are the replies that each teaches."""
    while len(replies):
        first = max(start, replies[0] - _LEAD_IN_TURNS)
        own, replies = np.split(replies, [np.searchsorted(replies, first + _MOST_TURNS)])
        rows = np.arange(first, own[-1] + 1)
        yield rows, np.isin(rows, own)


def _stretches(
    texts: Iterator[tf.Tensor], learnt: Sequence[np.ndarray], tokens: Tokens
) -> list[Stretch]:
    """`texts` are all their turns in order, some at a time."""
    turns = (
        (np.append(row[row != PAD], END), key)
        for some in texts
        for row, key in zip(tokens.table(some).numpy(), reply_keys(some).numpy(), strict=True)
    )
    found = []
    for flags in learnt:
        ids, keys = zip(*islice(turns, len(flags)), strict=True)
        found.append(Stretch(np.concatenate(ids).astype(np.int32), np.array(keys) * flags))
    return found
