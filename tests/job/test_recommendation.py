import pytest

import trainer
from tests import corpora
from trainer.job import recommendation
from trainer.task import main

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
    corpus = trainer.read(corpora.write_pairs(tmp_path / "pairs.jsonl", rows * 3))
    said = recommendation.recommendation(corpus, "auto")
    assert advice in said and "tiny" not in said
    assert ("enough for seq2seq" in said) == ("enough" in advice)


def test_it_is_given_even_where_the_config_in_hand_drops_every_pair(tmp_path, capsys):
    rows = [(word, f"Number {at % 4} " + "is long " * 20) for at, word in enumerate(WORDS)]
    path = corpora.write_pairs(tmp_path / "pairs.jsonl", rows)
    assert main(["--mode=prepare", f"--data={path}", f"--model_dir={tmp_path}/run"]) == 2
    assert "Recommended: --config ranker. It picks" in capsys.readouterr().out
