from itertools import compress

from tests.data.corpora import prepare
from trainer.features.content_words import content_words


def content_of(pairs):
    lexicon, train = prepare(pairs)
    return set(compress(lexicon.words, content_words(lexicon, train)))


def test_a_small_corpus_loses_only_listed_words_and_symbols():
    assert content_of([("isn't the fire hot ?", "it's █ 4 !")]) == {"fire", "hot", "4"}


def test_a_frequent_word_is_a_function_word_only_if_it_fits_anywhere():
    content = content_of([(f"wort{i} und wort{i + 1}", f"ding{i} ist rot") for i in range(50)])
    assert "und" not in content and {"rot", "wort7"} <= content
