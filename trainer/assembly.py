"""Builds the generator that a config and its prepared data describe."""

import keras
import numpy as np

from trainer.config import Config
from trainer.data.prepared import Prepared
from trainer.data.sentences import END, UNKNOWN
from trainer.model.generator import Generator
from trainer.model.retrieval import GraphTables
from trainer.training.transe import TransEVectors


def build_generator(
    config: Config, data: Prepared, transe: TransEVectors | None, cudnn: bool = False
) -> Generator:
    keras.utils.set_random_seed(config.seed)
    lexicon, replies = data.dialogues.lexicon, data.dialogues.train.replies
    shares = tables = None
    if config.planner.topic or config.planner.first_word:
        shares = data.topics.sizes / data.topics.sizes.sum() if data.topics else np.ones(1)
    if data.graph is not None and transe is not None:
        graph = data.graph
        directed = 2 * graph.relation_ids + ~graph.outgoing
        tables = GraphTables(
            graph.neighbours, directed, graph.content, transe.entities, transe.relations
        )
    model = Generator(config, lexicon.size, shares, tables, cudnn)
    counts = np.zeros(len(lexicon.words))
    np.add.at(counts, replies.ids, 1)
    counts[END], counts[UNKNOWN] = len(replies), counts[UNKNOWN] + counts[lexicon.size :].sum()
    model.embedding.start_from(counts[: lexicon.size], data.dialogues.vectors[: lexicon.size])
    return model
