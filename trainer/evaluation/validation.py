"""Quick scores of replies to validation posts, for choices that are made before export."""

from collections.abc import Sequence

from trainer.data import text
from trainer.data.sampling import sample_rows
from trainer.evaluation.batching import Signature, in_batches
from trainer.evaluation.metrics import Scorer
from trainer.evaluation.word_metrics import echo
from trainer.features.prepared import Prepared


class ValidationPosts:
    """The same `most` pairs each time."""

    def __init__(self, data: Prepared, most: int) -> None:
        dialogues = data.dialogues
        self.pairs = dialogues.valid.take(sample_rows(len(dialogues.valid.posts), most, seed=0))
        self._scorer = Scorer(dialogues.lexicon, data.vectors, dialogues.train)
        self._posts, self._references = text.words(self.pairs.posts), text.words(self.pairs.replies)

    def replies(self, signature: Signature) -> list[str]:
        return [reply.decode() for reply in in_batches(signature, post=self.pairs.posts)["reply"]]

    def measure(self, replies: Sequence[str]) -> dict[str, float]:
        words = text.words(replies)
        return self._scorer.diversity(self._references, words) | {"echo": echo(self._posts, words)}
