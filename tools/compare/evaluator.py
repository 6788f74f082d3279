"""Measures every system with the same test pairs, word vectors and triples."""

from collections.abc import Collection

import numpy as np

from tools.compare.exports import Likelihoods
from tools.compare.intervals import Bootstrap, Estimate
from trainer.data import text
from trainer.evaluation import word_metrics
from trainer.evaluation.baselines import reference_replies
from trainer.evaluation.entities import entity_counts, frequency_bands, subsets
from trainer.evaluation.metrics import Scorer
from trainer.evaluation.word_metrics import Texts
from trainer.features.prepared import Prepared

ALL = "all"

Figures = dict[tuple[str, str], Estimate | None]  # By metric and subset.


class Evaluator:
    def __init__(self, data: Prepared, with_graph: Prepared) -> None:
        """`with_graph` gives the triples, if it has any, and the lexicon that numbers them."""
        self._dialogues = dialogues = data.dialogues
        self._graph, self._graph_lexicon = with_graph.graph, with_graph.dialogues.lexicon
        self._scorer = Scorer(dialogues.lexicon, data.vectors, dialogues.train)
        # From the text: the stored ids of a long post are only its last words.
        self._posts = text.words([text.last_turn(post) for post in dialogues.test.posts])
        self._conversations = text.words(dialogues.test.posts)  # Echo alone looks at every turn.
        self._references = text.words(dialogues.test.replies)
        self._bootstrap = Bootstrap(dialogues.test.conversations)
        self.blocks = self._bootstrap.count
        found = (
            subsets(self._graph, self._graph_lexicon, self._posts, self._references)
            if self._graph
            else frequency_bands(self._graph_lexicon, self._posts)
        )
        self.subsets = {
            ALL: np.ones(len(self._posts), bool),
            **{name: inside for name, inside in found.items() if inside.any()},
        }

    def reference_replies(self) -> dict[str, list[list[str]]]:
        lexicon, train = self._dialogues.lexicon, self._dialogues.train
        return reference_replies(lexicon, train, self._posts, self._references, seed=0)

    def measure(self, replies: Texts) -> Figures:
        overall = {(name, ALL): figure for name, figure in self._overall(replies).items()}
        return overall | self._entities(replies)

    def perplexities(self, likelihoods: Likelihoods) -> Figures:
        losses = self._by_subset("perplexity", -likelihoods.log_probs, likelihoods.tokens)
        return {key: loss.exp() for key, loss in losses.items() if loss}

    def unknown_rates(self, vocabulary: Collection[str]) -> Figures:
        """The share of the references' words that a model lacks, which flatters its perplexity."""
        unknown = [sum(word not in vocabulary for word in words) for words in self._references]
        lengths = list(map(len, self._references))
        return self._by_subset("unknown_rate", np.array(unknown), np.array(lengths))

    def _overall(self, replies: Texts) -> dict[str, Estimate | None]:
        bootstrap, means = self._bootstrap, self._scorer.per_pair(self._references, replies)
        means["lift"] -= self._lift_shared_by_all(replies)
        lengths, common = means["length"], self._scorer.common
        novelty = [word_metrics.novelty([reply], common) for reply in replies]
        echo = [
            word_metrics.echo([said], [reply])
            for said, reply in zip(self._conversations, replies, strict=True)
        ]
        return {
            **{name: bootstrap.ratio(values, self.subsets[ALL]) for name, values in means.items()},
            "dist_1": bootstrap.distinct(replies, 1),
            "dist_2": bootstrap.distinct(replies, 2),
            "novelty": bootstrap.ratio(lengths * novelty, lengths),
            "echo": bootstrap.ratio(lengths * echo, lengths),
            "bleu": Estimate(word_metrics.bleu(self._references, replies)),
            "top_reply_share": Estimate(word_metrics.top_reply_share(replies)),
        }

    def _lift_shared_by_all(self, replies: Texts) -> np.ndarray:
        """[pairs], summing to 0: the lift that the mean reply would get from each reference.

        Left in, it would widen the interval, even that of a constant reply, whose lift is always 0.
        """
        wanted, given = map(self._scorer.directions, (self._references, replies))
        return (wanted - wanted.mean(axis=0)) @ given.mean(axis=0)

    def _entities(self, replies: Texts) -> Figures:
        if self._graph is None:
            return {}
        counts = entity_counts(
            self._graph, self._graph_lexicon, self._posts, self._references, replies
        )
        return (
            self._by_subset("entity_score", counts.in_reply, self.subsets[ALL])
            | self._by_subset("entity_precision", counts.in_both, counts.in_reply)
            | self._by_subset("entity_recall", counts.in_both, counts.in_reference)
        )

    def _by_subset(self, metric: str, parts: np.ndarray, wholes: np.ndarray) -> Figures:
        return {
            (metric, name): self._bootstrap.ratio(parts * inside, wholes * inside)
            for name, inside in self.subsets.items()
        }
