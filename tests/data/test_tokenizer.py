import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import corpora
from tests.data.test_dialogues import prepared
from trainer.data import text
from trainer.data.detokenizer import Detokenizer
from trainer.data.lexicon import NO_EXCEPTIONS
from trainer.data.sentences import KIND_STEP, MARKS
from trainer.data.tokenizer import Format1Tokenizer, Tokenizer

SCRIPTS = "abcdeé абвгд αβγδ אבגד ابتث कखगघ 가나다라 你好世界 あいカキ กขคง".split()  # noqa: SIM905


def retyped(sentence, spellings=()):
    """By the rules alone."""
    words = [*MARKS, *dict.fromkeys(text.words([sentence])[0])]
    cased = {word.lower(): word for word in spellings}
    detokenizer = Detokenizer(words, [cased.get(word, word) for word in words], NO_EXCEPTIONS)
    ids = Tokenizer(words).encode(text.as_tensor([sentence]), 100).ids
    return text.as_strings(detokenizer(ids))[0]


@pytest.mark.parametrize(
    "sentence",
    [
        "Hello, Anna! I'm fine. Are you?",
        'He said "no way" (twice)... and left.',
        "It's $5.50, or 10% off a well-made one – by 5:30.",
        "¿Qué tal? ¡Bien!",
        "你好，世界！我很好。",
        "そうですか？はい。",
        "Привет, мир.",
        "Nice 👍🏽",
    ],
)
def test_replies_come_out_as_people_type_them(sentence):
    assert retyped(sentence, ["Anna", "I'm"]) == sentence


WORDS = st.sampled_from(SCRIPTS).flatmap(lambda s: st.text(s, min_size=1, max_size=4))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(WORDS, st.sampled_from(["", *",.?!()"])), min_size=1, max_size=8))
def test_spelling_and_tokenising_again_gives_the_same_tokens(parts):
    sentence = " ".join(map(" ".join, parts))
    assert text.words([retyped(sentence)]) == text.words([sentence])


def respelt(tmp_path, replies):
    """Through the lexicon that these replies make."""
    corpora.write_pairs(tmp_path / "train.jsonl", [(f"q{n}", one) for n, one in enumerate(replies)])
    for name in ("valid", "test"):
        corpora.write_pairs(tmp_path / f"{name}.jsonl", [(name, name)])
    lexicon = prepared(tmp_path).lexicon
    words = lexicon.words[: lexicon.size]
    ids = Tokenizer(words).encode(text.as_tensor(replies), 100).ids
    return text.as_strings(Detokenizer(words, lexicon.spellings, lexicon.exceptions)(ids))


def test_what_the_rules_would_get_wrong_is_learnt_as_written(tmp_path):
    replies = [
        "See https://example.org/Help?id=7 or ask @front_desk.",
        "Type `len(a_2)` in tool.py - or use --no-cache :) :D",
        "From 8-4, i.e. not at night. C++ and F# at P&G",
        "我用 iPad 10, 很好用。",
        "좋아요 ㅋㅋㅋ 👍🏽👍🏽👍🏽",
        "İzmir’de, 2 500 000 € or $4.50!!",
        "the Olive Garden has a garden. NO way",
    ]
    assert respelt(tmp_path, replies) == replies


def test_the_spaces_of_a_tokenised_corpus_are_not_learnt(tmp_path):
    replies = ["Yes , I ' m at the White House .", "It is a white house , isn ' t it ?"]
    wanted = ["Yes, I'm at the White House.", "It is a white house, isn't it?"]
    assert respelt(tmp_path, replies) == wanted


def test_each_turn_keeps_its_end_and_a_conversation_its_last_turns():
    tokenizer = Tokenizer([*MARKS, "a", "b"])
    posts = text.as_tensor(["b\x1ea a b\x1e\x1eb a", "", "a"])
    assert tokenizer.encode(posts, 2, 2).ids.numpy().tolist() == [
        [3, 4, 1, 1, 4, 3, 1],
        [1, 0, 0, 0, 0, 0, 0],
        [3, 1, 0, 0, 0, 0, 0],
    ]
    for kind in (Tokenizer, Format1Tokenizer):
        assert kind([*MARKS, "a", "b"]).encode(posts, 2, 0).ids[0].numpy().tolist() == [4, 3, 1]


def test_a_copied_word_is_written_as_its_own_post_has_it():
    words = [*MARKS, "olive", "garden"]
    post = Tokenizer(words).encode(text.as_tensor(["ZORK 555-0142 Olive Garden", "Zork olive"]), 9)
    assert (post.ids[0, :2].numpy() // KIND_STEP).tolist() == [0, 5]
    found = Detokenizer(words, words, NO_EXCEPTIONS)(post.ids, post)
    assert text.as_strings(found) == ["ZORK 555-0142 Olive Garden", "Zork olive"]
