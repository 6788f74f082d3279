"""Batches of similar lengths. The batch for a step follows from the seed and the step alone."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from trainer.data.sentences import END, PAD, Pairs

_GOLDEN_RATIO = (1 + 5**0.5) / 2
_POST_TOKENS_PER_REPLY_TOKEN = 3  # Keeps a batch of long posts and short replies in bounds.


class Batch(NamedTuple):
    """Rows end in an end mark and are padded. A filler row's reply is all padding."""

    posts: Any  # [rows, words]
    replies: Any  # [rows, words]
    topics: Any  # [rows]


class Examples(NamedTuple):
    """Pairs in a model's ids, with each reply's topic."""

    pairs: Pairs
    topics: np.ndarray

    def batch(self, rows: np.ndarray) -> Batch:
        posts, replies = self.pairs.take(rows)
        return Batch(posts.padded(), replies.padded(), self.topics[rows])


class Batches:
    """Batches of about `tokens` reply tokens, with next to no padding, in a new order each epoch.

    A share `blank_posts` of the pairs lose their posts, which teaches the language model P(reply).
    """

    def __init__(self, examples: Examples, tokens: int, seed: int, blank_posts: float = 0) -> None:
        self.examples, self.seed, self.blank_posts = examples, seed, blank_posts
        posts, replies = (side.lengths + 1 for side in examples.pairs)
        # Neighbouring reply lengths share a band, within which posts rise and fall in turn.
        bands = (np.log(replies + 2) * 5).astype(np.int64)
        self._keys = bands * 4 * posts.max() + np.where(bands % 2, -posts, posts)
        order = np.argsort(self._keys, kind="stable")
        costs = np.cumsum(np.maximum(replies, posts // _POST_TOKENS_PER_REPLY_TOKEN)[order])
        cuts = np.searchsorted(costs, np.arange(0, costs[-1], tokens), side="right")
        self._bounds = np.unique(np.append(cuts, len(order)))
        self._epoch, self._order, self._turns = -1, order, order

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __iter__(self) -> Iterator[Batch]:
        return (self.at(step) for step in range(len(self)))

    def at(self, step: int) -> Batch:
        epoch, position = divmod(step, len(self))
        if epoch != self._epoch:
            random = np.random.default_rng([self.seed, epoch])
            self._order = np.argsort(self._keys + random.random(len(self._keys)))
            # Steps of the golden ratio put short and long replies in every few batches, so that
            # momentum averages out what a batch of one length says about where replies end.
            places = (np.arange(len(self)) * _GOLDEN_RATIO + random.random()) % 1
            self._epoch, self._turns = epoch, np.argsort(np.argsort(places))
        turn = self._turns[position]
        batch = self.examples.batch(self._order[self._bounds[turn] : self._bounds[turn + 1]])
        if self.blank_posts:
            blank = np.random.default_rng([self.seed, epoch, position]).random(len(batch.posts))
            batch.posts[blank < self.blank_posts] = PAD
            batch.posts[blank < self.blank_posts, 0] = END
        return batch


class RandomBatches:
    """Batches of `size` pairs of any length, so that no batch gives away its replies' length."""

    def __init__(self, examples: Examples, size: int, seed: int) -> None:
        self.examples, self.size, self.seed = examples, size, seed

    def at(self, step: int) -> Batch:
        pairs = len(self.examples.topics)
        random = np.random.default_rng([self.seed, step])
        return self.examples.batch(random.choice(pairs, min(self.size, pairs), replace=False))


def filled(batch: Batch, multiple: int) -> Batch:
    """Adds filler rows until every replica has as many rows as the others."""
    extra = -len(batch.posts) % multiple
    if not extra:
        return batch
    posts, replies = (np.pad(side, [(0, extra), (0, 0)]) for side in batch[:2])
    posts[-extra:, 0] = END
    return Batch(posts, replies, np.pad(batch.topics, (0, extra)))
