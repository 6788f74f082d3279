"""Everything that is made from the input files before training starts."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trainer.config import Config, KnowledgeConfig, PlannerConfig
from trainer.data.batches import Examples
from trainer.data.dialogues import Dialogues, prepare_dialogues
from trainer.data.graph import Graph, build_graph, coverage, graph_ids, linked
from trainer.data.mining import mine_triples
from trainer.data.readers import Corpus, read_triples
from trainer.data.sentences import MARKS, UNKNOWN, Pairs
from trainer.data.topics import Topics, assign_topics, discover_topics
from trainer.errors import InputError


@dataclass(frozen=True)
class TopicLabels:
    train: np.ndarray
    valid: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Prepared:
    dialogues: Dialogues
    topics: Topics | None
    labels: TopicLabels | None
    graph: Graph | None
    report: dict[str, Any]

    def word(self, model_id: int) -> str:
        lexicon, entities = self.dialogues.lexicon, self.graph.entities if self.graph else []
        if model_id < lexicon.size:
            return lexicon.words[model_id]
        place = model_id - lexicon.size
        return entities[place] if place < len(entities) else MARKS[UNKNOWN]

    def examples(self, split: str) -> Examples:
        """A split in the ids that the model reads, in which a graph's entities have their own."""
        pairs: Pairs = (
            self.dialogues.train if split == "train" else getattr(self.dialogues, split).pairs
        )
        if self.graph is not None:
            pairs = pairs.renumbered(graph_ids(self.graph, self.dialogues.lexicon))
        topics = (
            getattr(self.labels, split) if self.labels else np.zeros(len(pairs.posts), np.int32)
        )
        return Examples(pairs, topics)


def prepare(corpus: Corpus, config: Config, parent: Prepared | None = None) -> Prepared:
    """A parent run passes on what its weights depend on: its vocabulary and its topics."""
    dialogues = prepare_dialogues(corpus, config.data, parent.dialogues.lexicon if parent else None)
    topics = labels = graph = None
    report = dict(dialogues.report)
    if config.knowledge.path or config.knowledge.reader != "none":
        graph, report["knowledge"] = knowledge_graph(dialogues, config.knowledge)
    if graph is not None and config.data.linked_only:
        dialogues = _linked_only(dialogues, graph)
        report |= dialogues.report
    if config.planner.topic:
        topics, labels = topics_of(dialogues, config.planner, parent)
        report["topics"] = len(topics.sizes)
    return Prepared(dialogues, topics, labels, graph, report)


def _linked_only(dialogues: Dialogues, graph: Graph) -> Dialogues:
    """The pairs whose reply has a neighbour of a word in the post, as in the CCM paper's corpus."""
    splits = {
        "train": dialogues.train,
        "valid": dialogues.valid.pairs,
        "test": dialogues.test.pairs,
    }
    rows = {
        name: np.flatnonzero(linked(graph, dialogues.lexicon, pairs))
        for name, pairs in splits.items()
    }
    counts = {name: len(kept) for name, kept in rows.items()}
    if not all(counts.values()):
        raise InputError(f"data.linked_only leaves a split empty: {counts}. Give more triples.")
    unlinked = sum(dialogues.report["pairs"].values()) - sum(counts.values())
    train = dialogues.train.take(rows["train"])
    report = dialogues.report | {
        "pairs": counts,
        "dropped": dialogues.report["dropped"] | {"not_linked": unlinked},
        "reply_tokens": len(train.replies.ids) + counts["train"],
    }
    valid, test = dialogues.valid.take(rows["valid"]), dialogues.test.take(rows["test"])
    return replace(dialogues, train=train, valid=valid, test=test, report=report)


def topics_of(
    dialogues: Dialogues, config: PlannerConfig, parent: Prepared | None
) -> tuple[Topics, TopicLabels]:
    splits = [dialogues.train.replies, dialogues.valid.pairs.replies, dialogues.test.pairs.replies]
    if parent is not None and parent.topics is not None:
        topics, source = parent.topics, parent.dialogues
        ids = np.array(
            [source.lexicon.index.get(word, UNKNOWN) for word in dialogues.lexicon.words]
        )
        splits = [replies.renumbered(ids) for replies in splits]
    else:
        source = dialogues
        topics = discover_topics(
            splits[0],
            source.lexicon,
            source.vectors,
            count=config.topics,
            candidates=config.topic_candidates,
            cosine=config.cosine,
            seed=0,
        )
    labels = [assign_topics(topics, replies, source.lexicon, source.vectors) for replies in splits]
    return topics, TopicLabels(*labels)


def knowledge_graph(dialogues: Dialogues, config: KnowledgeConfig) -> tuple[Graph, dict[str, Any]]:
    dropped: Counter[str] = Counter()
    lexicon, train = dialogues.lexicon, dialogues.train
    graph = build_graph(
        read_triples(config.path, config, dropped) if config.path else mine_triples(train, lexicon),
        lexicon,
        train,
        per_word=config.triples_per_word,
        reduce_phrases=config.reduce_phrases,
    )
    source = "given" if config.path else "mined from the training pairs"
    return graph, {"source": source, **coverage(graph, lexicon, train), "dropped": dict(dropped)}
