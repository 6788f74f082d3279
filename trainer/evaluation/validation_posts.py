"""Quick scores of replies to validation posts, from ids, for choices made before export."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from trainer.data import text
from trainer.data.prepared import Prepared
from trainer.data.sampling import sample_rows
from trainer.data.sentences import END
from trainer.evaluation.metrics import Scorer
from trainer.evaluation.word_metrics import echo

_ROWS_AT_ONCE = 256

RepliesByRow = dict[int, list[str]]


class ValidationPosts:
    def __init__(self, data: Prepared) -> None:
        dialogues, self.data = data.dialogues, data
        self.scorer = Scorer(dialogues.lexicon, dialogues.vectors, dialogues.train)
        self.ids = data.examples("valid").pairs.posts
        self.posts = text.words(dialogues.valid.posts)
        self.references = dialogues.lexicon.decode(dialogues.valid.pairs.replies)

    def sample(self, most: int) -> np.ndarray:
        rows = sample_rows(len(self.ids), most, seed=0)
        return rows[np.argsort(self.ids.lengths[rows], kind="stable")]

    def replies(self, reply: Callable[[np.ndarray], tf.Tensor], rows: np.ndarray) -> RepliesByRow:
        found = {}
        for part in np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE):
            for row, ids in zip(
                part.tolist(), reply(self.ids.take(part).padded()).numpy(), strict=True
            ):
                found[row] = [self.data.word(at) for at in ids[ids > END].tolist()]
        return found

    def diversity(self, replies: RepliesByRow) -> dict[str, float]:
        spoken = list(replies.values())
        scores = self.scorer.diversity([self.references[row] for row in replies], spoken)
        return scores | {"echo": echo([self.posts[row] for row in replies], spoken)}
