"""The encoder-decoder's token ids: the vocabulary, then a graph's entities, then any other word.

An id beyond the vocabulary has no embedding and is never generated, but it can be copied.
"""

import numpy as np

from trainer.data.batches import Examples
from trainer.data.sentences import MARKS, UNKNOWN, Pairs
from trainer.features.graph import graph_ids
from trainer.features.prepared import Prepared


def examples(data: Prepared, split: str) -> Examples:
    dialogues = data.dialogues
    pairs: Pairs = dialogues.train if split == "train" else getattr(dialogues, split).pairs
    if data.graph is not None:
        pairs = pairs.renumbered(graph_ids(data.graph, dialogues.lexicon))
    topics = getattr(data.labels, split) if data.labels else np.zeros(len(pairs.posts), np.int32)
    return Examples(pairs, topics)


def token(data: Prepared, token_id: int) -> str:
    lexicon, entities = data.dialogues.lexicon, data.graph.entities if data.graph else []
    if token_id < lexicon.size:
        return lexicon.words[token_id]
    place = token_id - lexicon.size
    return entities[place] if place < len(entities) else MARKS[UNKNOWN]
