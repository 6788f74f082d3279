"""A split's turns, each stored once, and the pairs that they make."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from trainer.data.sentences import END, Pairs, Sentences


@dataclass(frozen=True)
class TurnStore:
    """Pair i is the turn `replies[i]`, after the turn `posts[i]` and `depths[i]` earlier ones."""

    turns: Sentences
    posts: np.ndarray
    replies: np.ndarray
    depths: np.ndarray
    post_words: int  # How much of its end is read of a turn that is not the reply.

    @classmethod
    def of(cls, pairs: Pairs) -> Self:
        """Pairs with no history."""
        ids = np.concatenate([side.ids for side in pairs])
        lengths = np.concatenate([side.lengths for side in pairs])
        rows = np.arange(len(pairs.posts))
        longest = int(pairs.posts.lengths.max(initial=0))
        return cls(Sentences.from_lengths(ids, lengths), rows, rows + len(rows), 0 * rows, longest)

    def __len__(self) -> int:
        return len(self.posts)

    @cached_property
    def pairs(self) -> Pairs:
        """Each reply with the turn before it."""
        posts = self.turns.take(self.posts, last=self.post_words)
        return Pairs(posts, self.turns.take(self.replies))

    def take(self, rows: np.ndarray) -> Self:
        posts, replies, depths = self.posts[rows], self.replies[rows], self.depths[rows]
        return replace(self, posts=posts, replies=replies, depths=depths)

    def renumbered(self, new_ids: np.ndarray) -> Self:
        return replace(self, turns=self.turns.renumbered(new_ids))

    def windows(self, rows: np.ndarray, history_turns: int) -> Sentences:
        """Each post after up to `history_turns` earlier turns, with an end mark between turns."""
        counts = np.minimum(self.depths[rows], history_turns) + 1
        ends = np.cumsum(counts)
        wanted = np.repeat(self.posts[rows] + 1 - ends, counts) + np.arange(counts.sum())
        turns = self.turns.take(wanted, last=self.post_words)
        inner = np.ones(len(wanted), bool)
        inner[ends - 1] = False
        lengths = np.diff(turns.offsets[np.r_[0, ends]]) + counts - 1
        return Sentences.from_lengths(np.insert(turns.ids, turns.offsets[1:][inner], END), lengths)

    def conversations(self, words: int, seed: int) -> list[tuple[int, np.ndarray]]:
        """The first turn and the replies of enough random ones to hold `words` words; 0 is all."""
        starts, places = np.unique(self.posts - self.depths, return_index=True)
        bounds = np.r_[places, len(self)]
        sizes = self.turns.offsets[self.replies[bounds[1:] - 1] + 1] - self.turns.offsets[starts]
        order = np.random.default_rng(seed).permutation(len(sizes))
        kept = np.sort(order[: np.searchsorted(np.cumsum(sizes[order]), words or np.inf) + 1])
        return [(int(starts[at]), self.replies[bounds[at] : bounds[at + 1]]) for at in kept]
