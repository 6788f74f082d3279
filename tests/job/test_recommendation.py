import pytest

from tests import corpora
from trainer.config.schema import DataConfig
from trainer.data.dialogues import prepare_dialogues
from trainer.data.readers import Corpus
from trainer.job import recommendation

WORDS = corpora.invented_words(60, seed=0)


@pytest.mark.parametrize(
    ("post", "reply", "enough", "advice"),
    [
        ("Can you help with {0}?", "Yes, that is {1}.", 100, "ranker. It picks"),
        ("Can you help with {0}?", "Yes, that is {0}.", 100, "pretrained, whose"),
        ("Can you help with {0}?", "Yes, that is {0}.", 10, "there is enough for seq2seq"),
        ("Wo ist mein {0}?", "Dein {0} kommt.", 100, "ranker, with your approved"),
        ("Wo ist mein {0}?", "Dein {0} kommt.", 10, "--config seq2seq, which"),
    ],
)
def test_it_follows_repeats_size_and_language(post, reply, enough, advice, tmp_path, monkeypatch):
    monkeypatch.setattr(recommendation, "_ENOUGH_FROM_NOTHING", enough)
    rows = [[of.format(word, at % 4) for of in (post, reply)] for at, word in enumerate(WORDS)]
    config = DataConfig(path=corpora.write_pairs(tmp_path / "pairs.jsonl", rows))
    said = recommendation.recommendation(prepare_dialogues(Corpus(config.path, config), config))
    assert advice in said and "tiny" not in said
    assert ("enough for seq2seq" in said) == ("enough" in advice)
