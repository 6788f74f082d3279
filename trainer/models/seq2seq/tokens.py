"""The encoder-decoder's token ids: the vocabulary, then a graph's entities, then any other word.

An id beyond the vocabulary has no embedding and is never generated, but it can be copied.
"""

import numpy as np

from trainer.config.schema import Config
from trainer.data import details
from trainer.data.batches import Examples
from trainer.data.lexicon import Lexicon
from trainer.data.sentences import KIND_STEP, MARKS, UNKNOWN
from trainer.features.graph import graph_ids
from trainer.features.prepared import Prepared


def examples(data: Prepared, split: str, config: Config) -> Examples:
    dialogues = data.dialogues
    store = dialogues.training if split == "train" else getattr(dialogues, split).store
    topics = getattr(data.labels, split) if data.labels else np.zeros(len(store), np.int32)
    return Examples(store.renumbered(token_ids(data)), topics, config.data.history_turns)


def token_ids(data: Prepared) -> np.ndarray:
    """[lexicon's words]"""
    lexicon, graph = data.dialogues.lexicon, data.graph
    ids = graph_ids(graph, lexicon) if graph else np.arange(len(lexicon.words), dtype=np.int32)
    unlisted = ids >= (graph.size if graph else lexicon.size)
    return ids + unlisted * details.kinds_of(lexicon.words) * KIND_STEP


def stand_ins(lexicon: Lexicon) -> list[int]:
    """For each kind of word, its placeholder. A vocabulary of format 1 has none."""
    return [lexicon.index.get(name, UNKNOWN) if name else UNKNOWN for name in details.PLACEHOLDERS]


def token(data: Prepared, token_id: int) -> str:
    lexicon, entities = data.dialogues.lexicon, data.graph.entities if data.graph else []
    if token_id < lexicon.size:
        return lexicon.words[token_id]
    place = token_id - lexicon.size
    return entities[place] if place < len(entities) else MARKS[UNKNOWN]
