"""Hides some known words in training, so that the model learns to copy words it has never seen."""

from dataclasses import dataclass

import numpy as np

from trainer.data.batches import Batch, Batches
from trainer.data.sentences import KIND_STEP

_STREAM = 7


@dataclass
class WordDropout:
    """At each step a share of the content words gets ids outside the vocabulary: everywhere in the
    posts, and in a reply wherever its post has the word to copy.
    """

    batches: Batches
    content: np.ndarray  # [vocabulary] bool
    rate: float

    def __len__(self) -> int:
        return len(self.batches)

    def at(self, step: int) -> Batch:
        posts, replies, topics = self.batches.at(step)
        draws = np.random.default_rng([self.batches.seed, step, 0, _STREAM]).random(
            len(self.content)
        )
        hidden = np.append(self.content & (draws < self.rate), False)
        in_posts, in_replies = (hidden[np.minimum(ids, len(draws))] for ids in (posts, replies))
        rows = np.nonzero(in_replies)[0]
        in_replies[in_replies] = (posts[rows] == replies[in_replies][:, None]).any(axis=1)
        shift = np.int32(KIND_STEP // 2)
        return Batch(posts + shift * in_posts, replies + shift * in_replies, topics)
