"""Writes a prepared run's pairs, vocabulary and vectors as the peers read them."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from tools.benchmark.workers.job import serve
from trainer.data.dialogues import Dialogues
from trainer.data.sentences import END, MARKS, PAD, UNKNOWN
from trainer.run_folder import RunFolder

_PEER_MARKS = ["<blank>", "<s>", "</s>"]
_TIMED_PAIRS = 512


def write_pairs(dialogues: Dialogues, folder: Path) -> dict[str, Any]:
    """A word outside the vocabulary is the unknown word to the peers, as it is to Rejoinder."""
    folder.mkdir(parents=True, exist_ok=True)
    lexicon, valid = dialogues.lexicon, dialogues.valid
    _write_lines(folder / "vocabulary.txt", _PEER_MARKS + lexicon.words[len(MARKS) : lexicon.size])
    for split, pairs in (("train", dialogues.train), ("valid", valid.pairs)):
        for side, sentences in pairs._asdict().items():
            _write_lines(folder / f"{split}.{side}", map(" ".join, lexicon.decode(sentences)))
    _write_start(dialogues, folder / "start.npz")
    rows = np.random.default_rng(0).permutation(len(valid.posts))[:_TIMED_PAIRS]
    texts = [(valid.posts[row], valid.replies[row]) for row in rows]
    (folder / "texts.json").write_text(json.dumps(texts))
    return {
        "pairs": dialogues.report["pairs"],
        "vocabulary": lexicon.size,
        "valid_tokens": len(valid.pairs.replies.ids) + len(valid.pairs.replies),
    }


def _write_start(dialogues: Dialogues, path: Path) -> None:
    """In the peers' order of ids, in which the unknown word is last."""
    size, replies = dialogues.lexicon.size, dialogues.train.replies
    counts = np.bincount(np.where(replies.ids < size, replies.ids, UNKNOWN), minlength=size)
    counts[END] = len(replies)
    order = [PAD, PAD, END, *range(len(MARKS), size), UNKNOWN]
    np.savez(path, counts=counts[order], vectors=dialogues.vectors[order])


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def work(run: str, folder: str) -> dict[str, Any]:
    return write_pairs(RunFolder(run).prepared().dialogues, Path(folder))


if __name__ == "__main__":
    serve(work)
