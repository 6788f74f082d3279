import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trainer.data import text
from trainer.data.sentences import MARKS
from trainer.data.tokenizer import Tokenizer

SCRIPTS = [
    "abcdeé",
    "абвгд",
    "αβγδ",
    "אבגד",
    "ابتث",
    "कखगघ",
    "가나다라",
    "你好世界",
    "あいカキ",
    "กขคง",
]


def retyped(sentence, spellings=()):
    words = [*MARKS, *dict.fromkeys(text.words([sentence])[0])]
    cased = {word.lower(): word for word in spellings}
    tokenizer = Tokenizer(words, [cased.get(word, word) for word in words])
    return (
        tokenizer.decode(tokenizer.encode(text.as_tensor([sentence]), 100).ids).numpy()[0].decode()
    )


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


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(
        st.sampled_from(SCRIPTS).flatmap(lambda s: st.text(s, min_size=1, max_size=4))
        | st.sampled_from(",.?!()"),
        min_size=1,
        max_size=12,
    )
)
def test_spelling_and_tokenising_again_gives_the_same_tokens(parts):
    sentence = " ".join(parts).replace(". .", ".").replace(". .", ".")
    assert text.words([retyped(sentence)]) == text.words([sentence])


def test_a_long_post_keeps_its_end_and_an_unknown_word_can_be_echoed():
    tokenizer = Tokenizer([*MARKS, "a", "b"], [*MARKS, "a", "b"])
    post = tokenizer.encode(text.as_tensor(["a a a b zork", ""]), 3)
    assert post.ids.numpy()[:, [0, 1, 3]].tolist() == [[3, 4, 1], [1, 0, 0]]
    assert tokenizer.decode(post.ids, post).numpy().tolist() == [b"A b zork", b""]
