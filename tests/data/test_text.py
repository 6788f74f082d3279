import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trainer.data.text import PRIVATE, words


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
    "detail",
    [
        "jo.doe+x@mail.example.org",
        "JOSÉ@example.es",
        "jo @ example . com",
        "+1 (555) 010-4477",
        "555.010.4477",
        "555 - 0104",
        "555 . 010 . 4477",
        "030 / 123 456",
        "090ー1234ー5678",
        "555\u200e0104477",
        "jo82@ example.com",
        "4111, 1111, 1111, 1111",
        "020 7946 0000",
        "4111 1111 1111 1111",
        "4111-1111-1111-1111",
        "１３８００１３８０００",
    ],
)
def test_private_details_become_one_mark(detail):
    assert words([f"use {detail} now", f"请用{detail}吧"]) == [
        ["use", PRIVATE, "now"],
        ["请", "用", PRIVATE, "吧"],
    ]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text())
def test_any_text_gives_tokens_without_spaces_or_controls(written):
    assert all(
        token and token.split() == [token] and "\0" not in token for token in words([written])[0]
    )
