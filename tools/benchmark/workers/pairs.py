"""Writes a prepared run's pairs, vocabulary and vectors as the peers read them."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from trainer.data.dialogues import Dialogues
from trainer.data.sentences import END, MARKS, PAD, UNKNOWN
from trainer.data.text import last_turn
from trainer.run.folder import RunFolder

_PEER_MARKS = ["<blank>", "<s>", "</s>"]
_TIMED_POSTS = 512


def work(run: str, folder: str) -> dict[str, Any]:
    """A word outside the vocabulary is the unknown word to the peers, as it is to Rejoinder."""
    data, out = RunFolder(run).prepared(), Path(folder)
    dialogues, post_words = data.dialogues, RunFolder(run).config().data.max_post_words
    out.mkdir(parents=True, exist_ok=True)
    lexicon, valid = dialogues.lexicon, dialogues.valid
    _write_lines(out / "vocabulary.txt", _PEER_MARKS + lexicon.words[len(MARKS) : lexicon.size])
    for split, pairs in (("train", dialogues.train), ("valid", valid.pairs)):
        posts = pairs.posts.take(np.arange(len(pairs.posts)), last=post_words)
        for side, sentences in (("posts", posts), ("replies", pairs.replies)):
            _write_lines(out / f"{split}.{side}", map(" ".join, lexicon.decode(sentences)))
    _write_start(dialogues, data.vectors, out / "start.npz")
    rows = np.random.default_rng(0).permutation(len(valid.posts))[:_TIMED_POSTS]
    (out / "posts.json").write_text(json.dumps([last_turn(valid.posts[row]) for row in rows]))
    names = ("vocabulary.txt", "train.posts", "train.replies", "valid.replies")
    ids = valid.pairs.replies.ids
    return {
        "folder": folder,
        "digest": hashlib.sha256(b"".join((out / name).read_bytes() for name in names)).hexdigest(),
        "post_words": post_words,
        "valid_tokens": len(ids) + len(valid.pairs.replies),
        "unknown_rate": float(np.mean((ids >= lexicon.size) | (ids == UNKNOWN))),
    }


def _write_start(dialogues: Dialogues, vectors: np.ndarray, path: Path) -> None:
    """In the peers' order of ids, in which the unknown word is last."""
    size, replies = dialogues.lexicon.size, dialogues.train.replies
    counts = np.bincount(np.where(replies.ids < size, replies.ids, UNKNOWN), minlength=size)
    counts[END] = len(replies)
    order = [PAD, PAD, END, *range(len(MARKS), size), UNKNOWN]
    np.savez(path, counts=counts[order], vectors=vectors[order])


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
