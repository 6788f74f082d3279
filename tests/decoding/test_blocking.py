import pytest
import tensorflow as tf

from tests import corpora
from trainer.decoding.blocking import BlockedWords

BLOCKED = BlockedWords(
    ["Refund", "credit card", "$5", "c++", "can't", "退款", "café", "Straße", " "]
)


@pytest.mark.parametrize(
    "reply",
    [
        "REFUND",
        "A refund's due.",
        "No\nrefund\n",
        "re\u200bfund",
        "ｒｅｆｕｎｄ",
        "Your credit-card",
        "credit－card",
        "**credit** card",
        "STRASSE",
        "credit \t card!",
        "Just $ 5.",
        "I like C++",
        "I can’t",
        "不能退款了",
        "不能refund了",
        "Cafe\u0301",
    ],
)
def test_a_word_or_phrase_is_found_however_it_is_written(reply):
    assert BLOCKED(tf.constant([reply]))[0]


def test_a_part_of_a_word_or_of_a_phrase_is_not():
    replies = ["refunds", "prerefund", "credit", "credit. Card?", "$50", "c", "can", "", b"\xff"]
    assert not BLOCKED(tf.constant(replies)).numpy().any()
    assert not BlockedWords([])(tf.constant(replies)).numpy().any()


def test_the_longest_list_that_a_config_allows_is_one_pattern():
    words = corpora.invented_words(4000, seed=0)
    blocked = BlockedWords([f"{a} {b[:6]}" for a, b in zip(words[::2], words[1::2], strict=True)])
    found = blocked(tf.constant([f"So {words[-2]} {words[-1][:6]}.", words[0]]))
    assert found.numpy().tolist() == [True, False]
