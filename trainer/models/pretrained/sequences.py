"""Conversations as training sequences: each is read once, for all the replies in it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trainer.data import text
from trainer.data.dialogues import Dialogues, HeldOut
from trainer.data.sentences import PAD
from trainer.models.pretrained.prompts import Prompts
from trainer.models.pretrained.turns import Turn, tokenised

_LEAD_IN_TURNS = 4  # Read again, when a conversation is too long for one sequence.
_CONVERSATIONS_AT_ONCE = 2000


class TokenSequence(NamedTuple):
    ids: np.ndarray
    learnt: np.ndarray  # Whether each token is to be predicted.
    conversation: int


def training_sequences(
    dialogues: Dialogues, prompts: Prompts, words: int, seed: int
) -> list[TokenSequence]:
    """Those of enough conversations to hold `words` words, or of all if that is 0."""
    store, sequences = dialogues.training, []
    conversations = store.conversations(words, seed)
    for at in range(0, len(conversations), _CONVERSATIONS_AT_ONCE):
        some = conversations[at : at + _CONVERSATIONS_AT_ONCE]
        rows = np.concatenate([np.arange(start, replies[-1] + 1) for start, replies in some])
        written = dialogues.transcript.words(store, rows, dialogues.lexicon.size)
        turns = dict(zip(rows.tolist(), tokenised(written, prompts), strict=True))
        sequences += [
            _sequence(
                [turns[row] for row in stretch], [row in own for row in stretch], prompts, start
            )
            for start, replies in some
            for stretch, own in _stretches(start, replies.tolist(), turns, prompts)
        ]
    return sequences


def held_out_sequences(pairs: HeldOut, prompts: Prompts) -> Iterator[TokenSequence]:
    """Each pair with its history, in which the earlier replies count too."""
    for number, (post, reply) in enumerate(zip(pairs.posts, pairs.replies, strict=True)):
        said = [*post.split(text.TURN_SEPARATOR)[-prompts.history_turns - 1 :], reply]
        table = prompts.table(text.as_tensor(said), prompts.turn_tokens).numpy()
        turns = [Turn(ids, ids > PAD, 0 * ids) for ids in (row[row != PAD] for row in table)]
        replies = [at > 0 and (len(said) - at) % 2 == 1 for at in range(len(said))]
        yield _sequence(turns, replies, prompts, number)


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
    offered = {0}  # A detail is learnt only where this sequence has shown it. 0 is no detail.
    for at, (turn, is_reply) in enumerate(zip(turns, replies, strict=True)):
        closing = prompts.template.closings[(len(turns) - at) % 2]
        closing = closing[:1] if at == len(turns) - 1 else closing
        own = turn.part(
            slice(prompts.context_tokens) if is_reply else slice(-prompts.turn_tokens, None)
        )
        copied = np.array([detail in offered for detail in own.details.tolist()], bool)
        offered |= set(own.details.tolist())
        ends = is_reply and len(own.ids) == len(turn.ids)
        ids += [own.ids, np.array(closing)]
        learnt += [own.learnable & copied & is_reply, (np.arange(len(closing)) == 0) & ends]
    return TokenSequence(np.concatenate(ids).astype(np.int32), np.concatenate(learnt), conversation)
