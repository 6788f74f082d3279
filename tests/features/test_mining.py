import pytest

from tests.data.corpora import FIVE_PAIRS, THEMES, prepare, themed_pairs
from trainer.errors import InputError
from trainer.features import mining
from trainer.features.graph import build_graph, linked
from trainer.features.mining import mine_triples


def test_mined_triples_stay_within_a_theme(monkeypatch):
    monkeypatch.setattr(mining, "TAILS", 2)
    lexicon, train = prepare(themed_pairs(1500))
    triples = mine_triples(train, lexicon)
    assert len(triples) == 2 * 18
    assert all(any({t.head, t.tail} < set(theme) for theme in THEMES) for t in triples)


def test_one_coincidence_is_no_association_in_a_larger_corpus():
    lexicon, train = prepare([(f"问{i}", f"答{i}") for i in range(150)] * 3 + [("ada", "bob")])
    found = {(triple.head, triple.tail) for triple in mine_triples(train, lexicon)}
    assert found == {(f"问{i}", f"答{i}") for i in range(150)}


def test_five_pairs_give_a_graph():
    lexicon, train = prepare(FIVE_PAIRS)
    triples = mine_triples(train, lexicon)
    graph = build_graph(triples, lexicon, train, per_word=4, reduce_phrases=True)
    assert linked(graph, lexicon, train)[1:].all()


def test_a_corpus_without_content_words_is_an_error():
    lexicon, train = prepare([("is it ?", "it is .")])
    with pytest.raises(InputError, match="--knowledge"):
        mine_triples(train, lexicon)
