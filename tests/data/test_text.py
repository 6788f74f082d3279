import unicodedata

import pytest
import tensorflow as tf
import tensorflow_text as tf_text
from hypothesis import given, settings
from hypothesis import strategies as st

from trainer.data import text
from trainer.data.nfkc import nfkc
from trainer.data.text import ending, words


@pytest.mark.parametrize(
    ("written", "tokens"),
    [
        ("Good.Let ' s go , I ’ m in ; do n't wait", "good . let's go , i'm in ; don't wait"),
        ("你好，世界ok", "你 好 , 世 界 ok"),
        ("ＡＢ\u00a0c\0d\ufeff", "ab c d"),
        ("नमस्ते दुनिया", "नमस्ते दुनिया"),
        ("1,000,000 at 5:30 in 1999, room 1204", "1,000,000 at 5:30 in 1999 , room 1204"),
    ],
)
def test_tokens(written, tokens):
    assert words([written]) == [tokens.split()]


@pytest.mark.parametrize(
    "whole",
    [
        "https://example.org/help?id=7",
        "www.example.org",
        "example.co.uk/a",
        "jo.doe+x@mail.example.org",
        "@pool_help",
        "+1 (555) 010-4477",
        "2024-03-15",
        "ord-12345".upper(),
        "😂😂😂",
        "👨‍👩‍👧",
        ":-)",
        "[phone]",
    ],
)
def test_these_are_one_token(whole):
    assert words([f"See {whole}, then.", f"请用{whole}吧"]) == [
        ["see", whole.lower(), ",", "then", "."],
        ["请", "用", whole.lower(), "吧"],
    ]


VISIBLE = st.characters(
    categories=["L", "N", "P", "S"], max_codepoint=0x1FAFF, exclude_characters="'’-‒"
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.text(VISIBLE | st.sampled_from("a1.@:/()"), min_size=1), min_size=1).map(" ".join)
)
def test_the_pieces_of_a_text_add_up_to_it(written):
    assert "".join(text.as_strings(text.pieces(text.as_tensor([written]))[0])) == written


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text())
def test_no_text_gives_an_empty_word_or_one_with_a_control_character(written):
    assert all(word and not set(word) & set("\0\2\3\4\n\x1e\x1f") for word in words([written])[0])


ASSIGNED = [
    chr(code) for code in range(32, 0x30000) if unicodedata.category(chr(code)) not in ("Cn", "Cs")
]
MARKS = [character for character in ASSIGNED if unicodedata.combining(character)]


def assert_normalised_as_icu_does(texts):
    assert list(nfkc(tf.constant(texts)).numpy()) == list(tf_text.normalize_utf8(texts).numpy())


def test_every_character_is_normalised_as_icu_does_whole_or_taken_apart():
    assert_normalised_as_icu_does(ASSIGNED)
    assert_normalised_as_icu_does([unicodedata.normalize("NFD", c) for c in ASSIGNED])


PIECES = st.sampled_from(MARKS[:112]) | st.sampled_from(MARKS) | st.sampled_from("aeêoαᾳ가각 ো")


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.lists(PIECES, max_size=6).map("".join), min_size=1))
def test_marks_in_any_order_are_normalised_as_icu_does(texts):
    assert_normalised_as_icu_does(texts)


def test_only_the_end_of_a_huge_text_reaches_the_patterns():
    cut = ending(tf.constant(["1234567a" * 130_000 + " end", "short", ""]), 2).numpy()
    assert list(cut) == [(b"1234567a" * 32 + b" end")[-256:], b"short", b""]
