"""A corpus, ready for any model: its pairs as ids and its lexicon."""

import tempfile
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from trainer.config.schema import DataConfig
from trainer.data import text
from trainer.data.lexicon import Lexicon
from trainer.data.lineage import NO_PAIRS, TrainedPairs
from trainer.data.readers import Corpus
from trainer.data.sampling import sample_rows
from trainer.data.sentences import Pairs
from trainer.data.splits import new_pairs, split_pairs
from trainer.data.turns import read_turns
from trainer.data.vocabulary import build_lexicon


@dataclass(frozen=True)
class HeldOut:
    """Pairs that are also kept as text, since a model is evaluated from text to text."""

    pairs: Pairs
    posts: list[str]
    replies: list[str]

    def take(self, rows: np.ndarray) -> "HeldOut":
        posts, replies = ([side[row] for row in rows] for side in (self.posts, self.replies))
        return HeldOut(self.pairs.take(rows), posts, replies)


@dataclass(frozen=True)
class Dialogues:
    lexicon: Lexicon
    train: Pairs
    valid: HeldOut
    test: HeldOut
    report: dict[str, Any]  # What was read, kept and dropped.


def prepare_dialogues(
    corpus: Corpus,
    config: DataConfig,
    parent: Lexicon | None = None,
    trained: TrainedPairs = NO_PAIRS,
) -> Dialogues:
    """`parent` is the vocabulary to keep, and `trained` the pairs that may not be held out."""
    dropped: Counter[str] = Counter()
    with tempfile.TemporaryFile() as spool:
        turns = read_turns(corpus, _longest(config, trained), spool)
        splits = split_pairs(turns, config, trained, dropped)
        valid, test = splits["valid"], splits["test"]
        valid_texts = turns.texts(valid), turns.texts(valid + 1)
        test_texts = turns.texts(test), turns.texts(test + 1)
        first = splits["train"][:3]
        examples = list(zip(turns.texts(first), turns.texts(first + 1), strict=True))
    pairs = {
        name: Pairs(
            turns.sentences.take(posts, last=config.max_post_words), turns.sentences.take(posts + 1)
        )
        for name, posts in splits.items()
    }
    forms, private_details = turns.forms, turns.private_details
    del turns  # As large as the pairs themselves.
    lexicon, ids = build_lexicon(forms, pairs["train"], config, parent)
    pairs = {name: split.renumbered(ids) for name, split in pairs.items()}
    report = {
        "pairs": {name: len(posts) for name, posts in splits.items()},
        "vocabulary": lexicon.size,
        "dropped": dict(dropped + corpus.dropped),
        "private_details_removed": private_details,
        "reply_tokens": len(pairs["train"].replies.ids) + len(pairs["train"].replies),
        "vectors": "given" if config.vectors else "computed",
        "files": [file._asdict() for file in corpus.files],
        "ignored_files": corpus.ignored,
        "examples": examples,
    }
    held_out = HeldOut(pairs["valid"], *valid_texts), HeldOut(pairs["test"], *test_texts)
    return Dialogues(lexicon, pairs["train"], *held_out, report)


def read_held_out(
    corpus: Corpus, config: DataConfig, lexicon: Lexicon, trained: TrainedPairs
) -> tuple[HeldOut, dict[str, int]]:
    """Pairs of another corpus to measure a run on, and how many were left out, by reason."""
    dropped: Counter[str] = Counter()
    with tempfile.TemporaryFile() as spool:
        turns = read_turns(corpus, _longest(config, trained), spool)
        posts = new_pairs(turns, config, trained, dropped)
        dropped["over_held_out_pairs"] = len(posts) - config.held_out_pairs
        posts = posts[sample_rows(len(posts), config.held_out_pairs, seed=0)]
        texts = turns.texts(posts), turns.texts(posts + 1)
    pairs = Pairs(*(lexicon.encode(text.words(side)) for side in texts))
    return HeldOut(pairs, *texts), dict(dropped + corpus.dropped)


def _longest(config: DataConfig, trained: TrainedPairs) -> int:
    """How many words of a turn are needed: one more than a reply may have shows that it is long."""
    return max(config.max_post_words, config.max_reply_words + 1, trained.post_words.max(initial=0))
