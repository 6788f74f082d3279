import numpy as np
import pytest

from tests.data.corpora import FIVE_PAIRS, prepare
from trainer.data.readers import Triple
from trainer.errors import InputError
from trainer.features.graph import build_graph, coverage, graph_ids, linked

LEXICON, TRAIN = prepare(FIVE_PAIRS, min_count=2, held_out=["zither"])


def graph_of(*facts, per_word=4, reduce_phrases=True):
    """Earlier facts weigh more."""
    triples = (Triple(*fact.split(", "), -place) for place, fact in enumerate(facts))
    return build_graph(triples, LEXICON, TRAIN, per_word=per_word, reduce_phrases=reduce_phrases)


def slots(graph, word):
    names = [*LEXICON.words[: LEXICON.size], *graph.entities]
    tables = graph.neighbours, graph.relation_ids, graph.outgoing, graph.fact_ids
    return [
        (names[neighbour], graph.relations[relation], outgoing, graph.facts[fact])
        for neighbour, relation, outgoing, fact in zip(
            *(table[names.index(word)] for table in tables), strict=True
        )
        if neighbour
    ]


def test_a_triple_is_in_the_graphs_of_both_ends_even_if_the_corpus_lacks_them():
    graph = graph_of("Tea, IsA, a drink", "kettle, Makes, tea", "wug, IsA, bird")
    assert slots(graph, "tea") == [
        ("drink", "IsA", True, "Tea, IsA, a drink"),
        ("kettle", "Makes", False, "kettle, Makes, tea"),
    ]
    assert slots(graph, "wug") == [("bird", "IsA", True, "wug, IsA, bird")]
    assert graph.triples.shape == (3, 3) and graph.triples.dtype == np.int32
    assert graph.content.shape == (graph.size,) and graph.content[graph.triples[:, ::2]].all()


def test_a_short_phrase_reduces_to_its_rarest_content_word():
    facts = "like the guitar, Causes, music", "dog, Wants, bone", "dog, Is, w x y z zz zzz"
    assert slots(graph_of(*facts), "music")[0][0] == "guitar"
    assert len(graph_of(*facts).triples) == 2
    assert graph_of(*facts, reduce_phrases=False).facts == ["dog, Wants, bone"]


def test_useless_repeated_and_private_triples_leave_no_trace():
    graph = graph_of(
        "the dog, Wants, a bone",
        "dog, Wants, bone",
        "dog, IsA, the dog",
        "puppy, Likes, you",
        "dog, Has, !",
        "dog, Vet, call 555 123 4567",
        "ann@example.org, Owns, dog",
        "dog, 555-123-4567, cat",
    )
    assert graph.facts == ["dog, Wants, bone"] and len(graph.triples) == 1
    assert graph.relations == ["Wants"] and sorted(graph.entities) == ["bone", "dog"]


def test_slots_go_to_answers_then_vocabulary_then_weight_then_repeats():
    facts = ["dog, Has, fur", "dog, Has, paw", "dog, Hates, tea", "dog, Eats, bone"]
    facts.append("dog, Buries, bone")
    order = [facts[place] for place in (3, 2, 0, 1, 4)]
    for per_word in (2, 5):
        graph = graph_of(*facts, per_word=per_word)
        assert [slot[3] for slot in slots(graph, "dog")] == order[:per_word]


def test_only_facts_in_a_slot_are_stored():
    graph = graph_of("dog, Eats, bone", "dog, Buries, bone", per_word=1)
    assert graph.facts == ["dog, Eats, bone"] and len(graph.triples) == 2


def test_graph_ids_are_distinct():
    graph = graph_of("dog, Plays, zither")
    ids = graph_ids(graph, LEXICON)
    assert ids[: LEXICON.size].tolist() == list(range(LEXICON.size)) and len(set(ids)) == len(ids)
    assert graph.entities[ids[LEXICON.index["zither"]] - LEXICON.size] == "zither"
    assert ids[LEXICON.index["cat"]] >= graph.size


def test_coverage():
    graph = graph_of("bone, Feeds, dog", "cat, Has, fur", "tea, Needs, music")
    assert linked(graph, LEXICON, TRAIN).tolist() == [False, True, False, False, False]
    expected = {"triples": 3, "posts_with_graph": 3 / 5, "linked_pairs": 1 / 5}
    assert coverage(graph, LEXICON, TRAIN) == expected


@pytest.mark.parametrize("facts", [[], ["it, Is, you"], ["Hund, IsA, Tier"]])
def test_a_knowledge_base_that_matches_nothing_is_an_error(facts):
    with pytest.raises(InputError, match="matches no word"):
        graph_of(*facts)
