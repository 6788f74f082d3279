"""Conversations as training sequences: each is read once, for all the replies in it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from trainer.data import text
from trainer.data.dialogues import Dialogues, HeldOut
from trainer.data.sampling import chunks
from trainer.data.sentences import PAD
from trainer.models.pretrained.prompts import Prompts
from trainer.models.pretrained.turns import Turn, tokenised

_LEAD_IN_TURNS = 4  # Read again, when a conversation is too long for one sequence.
_CONVERSATIONS_AT_ONCE, _POSTS_AT_ONCE = 2000, 256
_SHARE_WITH_FACTS = 0.3  # Of a sequence's replies, besides one. Facts are often longer than a turn.
_NO_FACTS = np.zeros(0, np.int32)


class Span(NamedTuple):
    """Where a reply lies in its sequence, with the token that ends it."""

    start: int
    stop: int
    topic: int  # -1 if it is not to be planned.
    is_served: bool  # Whether it is whole, and the assistant's answer to a post.


class TokenSequence(NamedTuple):
    ids: np.ndarray
    learnt: np.ndarray  # Whether each token is to be predicted.
    conversation: int
    replies: Sequence[Span] = ()


class _Lesson(NamedTuple):
    """What a turn that is learnt as a reply is given."""

    topic: int = -1
    facts: np.ndarray = _NO_FACTS


def training_sequences(
    dialogues: Dialogues,
    prompts: Prompts,
    words: int,
    seed: int,
    topics: np.ndarray | None = None,
) -> list[TokenSequence]:
    """Those of enough conversations to hold `words` words, or of all if that is 0.

    `topics` are the pairs'.
    """
    store, sequences, random = dialogues.training, [], np.random.default_rng(seed)
    conversations, by_turn = store.conversations(words, seed), np.full(len(store.turns), -1)
    by_turn[store.replies] = -1 if topics is None else topics
    for at in range(0, len(conversations), _CONVERSATIONS_AT_ONCE):
        some = conversations[at : at + _CONVERSATIONS_AT_ONCE]
        rows = np.concatenate([np.arange(start, replies[-1] + 1) for start, replies in some])
        written = dialogues.transcript.words(store, rows, dialogues.lexicon.size)
        turns = dict(zip(rows.tolist(), tokenised(written, prompts), strict=True))
        typed = text.joined(text.as_tensor(written.delimited()), prompts.tokenised)
        facts = dict(zip((rows + 1).tolist(), _facts(typed, prompts), strict=True))
        for start, replies in some:
            for stretch, own in _stretches(start, replies.tolist(), turns, prompts):
                told = random.random(len(own)) < _SHARE_WITH_FACTS
                told[random.integers(len(own))] = True
                lessons = {
                    row: _Lesson(by_turn[row], facts[row] if is_told else _NO_FACTS)
                    for row, is_told in zip(own, told, strict=True)
                }
                said = [(turns[row], lessons.get(row)) for row in stretch]
                sequences.append(_sequence(said, prompts, start))
    return sequences


def held_out_sequences(
    pairs: HeldOut, prompts: Prompts, topics: np.ndarray | None = None
) -> Iterator[TokenSequence]:
    """Each pair with its history, in which the earlier replies count too."""
    for number, (post, reply) in enumerate(zip(pairs.posts, pairs.replies, strict=True)):
        said = [*post.split(text.TURN_SEPARATOR)[-prompts.history_turns - 1 :], reply]
        table = prompts.table(text.as_tensor(said), prompts.turn_tokens).numpy()
        turns = [Turn(ids, ids > PAD, 0 * ids) for ids in (row[row != PAD] for row in table)]
        lessons = [_Lesson() if at and (len(said) - at) % 2 else None for at in range(len(said))]
        topic = -1 if topics is None else topics[number]
        lessons[-1] = _Lesson(topic, *_facts(text.as_tensor([post]), prompts))
        yield _sequence(list(zip(turns, lessons, strict=True)), prompts, number)


def _facts(posts: tf.Tensor, prompts: Prompts) -> list[np.ndarray]:
    if prompts.facts is None:
        return [_NO_FACTS] * len(posts)
    pieces = (tf.gather(posts, rows) for rows in chunks(len(posts), _POSTS_AT_ONCE))
    return [row[row != PAD] for piece in pieces for row in prompts.facts.tokens(piece).numpy()]


def _stretches(
    start: int, replies: list[int], turns: dict[int, Turn], prompts: Prompts
) -> Iterator[tuple[range, list[int]]]:
    """Runs of a conversation's turns that fit the context, and the replies that each teaches."""
    most_turns, markup = 2 * (prompts.history_turns + 1), max(map(len, prompts.template.closings))
    first, own = start, list[int]()
    for reply in replies:
        size = sum(len(turns[row].ids) + markup for row in range(first, reply + 1)) if own else 0
        if own and (reply - first >= most_turns or size > prompts.context_tokens):
            yield range(first, own[-1] + 1), own
            own = []
        if not own:
            first = max(start, reply - min(_LEAD_IN_TURNS, prompts.history_turns + 1))
        own.append(reply)
    yield range(first, own[-1] + 1), own


def _sequence(
    turns: Sequence[tuple[Turn, _Lesson | None]], prompts: Prompts, conversation: int
) -> TokenSequence:
    """The last turn is the assistant's. Between peers, the user's turns are learnt as well."""
    ids = list(prompts.template.openings[len(turns) % 2])
    learnt, spans = [False] * len(ids), []
    offered = {0}  # A detail is learnt only where this sequence has shown it. 0 is no detail.
    for at, (turn, lesson) in enumerate(turns):
        side = (len(turns) - at) % 2
        if at:
            facts = lesson.facts.tolist() if lesson else []
            ids += facts + prompts.template.closings[1 - side][1:]
            learnt += [False] * (len(ids) - len(learnt))
        own = turn.part(
            slice(prompts.context_tokens) if lesson else slice(-prompts.turn_tokens, None)
        )
        copied = np.array([detail in offered for detail in own.details.tolist()], bool)
        offered |= set(own.details.tolist())
        start, ends = len(ids), lesson is not None and len(own.ids) == len(turn.ids)
        ids += [*own.ids.tolist(), prompts.template.closings[side][0]]
        learnt += [*(own.learnable & copied & bool(lesson)).tolist(), ends]
        if lesson:
            spans.append(Span(start, len(ids), int(lesson.topic), bool(ends and side)))
    return TokenSequence(np.array(ids, np.int32), np.array(learnt), conversation, spans)
