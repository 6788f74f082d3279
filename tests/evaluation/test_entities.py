import numpy as np

from tests.data.corpora import split
from tests.features.test_graph import LEXICON, graph_of
from trainer.evaluation.entities import entity_metrics, subsets

FACTS = "dog, Wants, bone", "dog, Has, fur", "dog, Hates, cat", "wug, IsA, bird"


def test_distinct_retrieved_entities_count_even_outside_the_lexicon():
    posts = split("the dog", "a wug", "tea", "dog")
    references = split("bone cat", "bird", "bone", "fur")
    replies = split("bone bone fur dog", "bird", "bone", "")
    scores = entity_metrics(graph_of(*FACTS), LEXICON, posts, references, replies)
    assert scores == {"entity_score": 3 / 4, "entity_precision": 2 / 3, "entity_recall": 2 / 4}


def test_no_entities_score_zero():
    for texts in ([], split("")):
        assert set(entity_metrics(graph_of(*FACTS), LEXICON, *[texts] * 3).values()) == {0.0}


def test_the_rarest_word_puts_each_post_in_one_band():
    vocabulary = LEXICON.words[3 : LEXICON.size]
    common, middling, rare = vocabulary[0], vocabulary[len(vocabulary) // 2], vocabulary[-1]
    posts = [[common], [common, middling], [rare, common], [common, "dog"], ["wug"], []]
    found = subsets(graph_of(*FACTS), LEXICON, posts, split("bone") * 6)
    assert {name: np.flatnonzero(rows).tolist() for name, rows in found.items()} == {
        "linked": [3],
        "high": [0, 5],
        "medium": [1],
        "low": [2],
        "out_of_vocabulary": [3, 4],
    }
