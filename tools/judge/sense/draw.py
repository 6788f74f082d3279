"""Draws the turns of a sense study, and gathers each system's replies to them."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from serving.errors import ServingError
from serving.saved_model import SavedModel, newest_export
from tools.compare.command import as_text
from tools.compare.other_corpus import OtherCorpus
from tools.compare.systems import file_replies, read_systems, system_names
from tools.judge.sense.conversations import conversations
from tools.sense.study import REAL_SPEAKER, Draw, Item, replies_digest
from trainer.data.dialogues import HeldOut
from trainer.errors import InputError
from trainer.run.folder import RunFolder

_SPACED_MARK = re.compile(r"(?<! ) +([.,!?;:]+)(?=\s|$)")
_CONTRACTION = re.compile(r"(?<=\w) ?['’] ?(?=(?:s|m|d|t|re|ve|ll|clock)\b)")
_CHECKED_POSTS = 64
_LEAST_AGREEMENT = 0.9  # Rounding differs between machines, and changes a few replies.


def draw_study(
    paths: Sequence[str], split: str, count: int, other: OtherCorpus | None = None
) -> Draw:
    """One turn from each of at most `count` conversations. The draw ignores the systems."""
    held_out = other.pairs if other else held_out_of(paths[0], split)
    random = np.random.default_rng(0)
    turns = [found[random.integers(len(found))] for found in conversations(held_out)]
    drawn = [turns[at] for at in random.permutation(len(turns))[:count]]
    rows, names = [turn.row for turn in drawn], system_names(paths)
    if other:
        answers = [_other_replies(path, other, rows) for path in paths]
    elif split == "test":
        systems = read_systems(paths)[0]
        answers = [([s.replies[row] for row in rows], s.digest) for s in systems]
    else:
        answers = [_validation_replies(path, held_out, rows, paths[0]) for path in paths]
    answers.append(([held_out.replies[row] for row in rows], ""))
    items = [
        _item(turn.turns, [replies[at] for replies, _ in answers]) for at, turn in enumerate(drawn)
    ]
    corpus = Path(other.path).absolute().name if other else ""
    return Draw(split, [*names, REAL_SPEAKER], [digest for _, digest in answers], items, corpus)


def held_out_of(path: str, split: str) -> HeldOut:
    if os.path.isfile(path):
        raise InputError(f"{path} is a file. Put a run folder first: it gives the conversations.")
    run = RunFolder(as_text(path))
    run.config()  # Refuses whatever is not a run folder.
    return getattr(run.prepared().dialogues, split)


def _validation_replies(
    path: str, valid: HeldOut, rows: list[int], first: str
) -> tuple[list[str], str]:
    """The replies to those rows, and the digest by which tools.compare will know the system."""
    if os.path.isfile(path):
        replies = file_replies(Path(path), valid, first, "valid")
        return [replies[row] for row in rows], ""
    own = held_out_of(path, "valid")
    if (own.posts, own.replies) != (valid.posts, valid.replies):
        raise InputError(
            f"The validation pairs of {path} are not those of {first}, so it may have trained on "
            "them. Judge runs that have the same data and settings, or give --data."
        )
    model, replies = _ask(path, [valid.posts[row] for row in rows])
    return replies, _digest_if_evaluated(path, model)


def _other_replies(path: str, other: OtherCorpus, rows: list[int]) -> tuple[list[str], str]:
    if os.path.isfile(path):
        replies = other.file_replies(path)
        return [replies[row] for row in rows], replies_digest(replies)
    _, replies = _ask(path, [other.pairs.posts[row] for row in rows])
    return replies, other.digest(RunFolder(as_text(path)))


def _ask(path: str, posts: list[str]) -> tuple[SavedModel, list[str]]:
    try:
        model = SavedModel(newest_export(as_text(path)))
        print(f"Asking {model.folder}", file=sys.stderr)
        return model, [reply.text for reply in model.reply(posts)]
    except ServingError as error:
        raise InputError(str(error)) from None


def _digest_if_evaluated(path: str, model: SavedModel) -> str:
    """Empty unless the export is the system that wrote the run's test replies."""
    with suppress(InputError, ServingError):
        (system,), data = read_systems([path])
        again = model.reply(data.dialogues.test.posts[:_CHECKED_POSTS])
        same = [new.text == old for new, old in zip(again, system.replies, strict=False)]
        if np.mean(same) >= _LEAST_AGREEMENT:
            return replies_digest(system.replies)
    return ""


def _item(turns: list[str], replies: list[str]) -> Item:
    """Replies that differ only in case and spacing are one, and are labelled once."""
    typed = list(map(_as_typed, replies))
    keys = [tuple(re.findall(r"\w+|\S", reply.casefold())) for reply in typed]
    distinct = list(dict.fromkeys(keys))
    shown = [typed[keys.index(key)] for key in distinct]
    return Item(list(map(_as_typed, turns)), shown, [distinct.index(key) for key in keys])


def _as_typed(text: str) -> str:
    """A tokenised corpus writes "I ’ m here .", which would give the real speaker away."""
    text = text.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair.
    return _SPACED_MARK.sub(r"\1", _CONTRACTION.sub("'", text)).strip()
