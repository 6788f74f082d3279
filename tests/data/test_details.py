"""What counts as a private detail, and what a vocabulary may hold."""

import json

import pytest

from tests import corpora
from tests.data.test_dialogues import prepared
from trainer.data import details, text
from trainer.data.dialogues import disguised

PRIVATE = {
    "[email]": ["jo.doe+x@mail.example.org", "JOSÉ@example.es", "jo @ example . com"],
    "[phone]": [
        "+1 (555) 010-4477",
        "(555) 010-4477",
        "555.010.4477",
        "555 - 0104",
        "555 . 010 . 4477",
        "030 / 123 456",
        "612 345 678",
        "090ー1234ー5678",
        "555\u200e0104477",
        "１３８００１３８１２３",
        "138，0013，8000",
        "٠١٢٣ ٤٥٦ ٧٨٩",
    ],
    "[card]": ["4111, 1111, 1111, 1111", "4111 1111 1111 1111", "4111-1111-1111-1111"],
    "[number]": ["20423394", "123456789012"],
    "[code]": ["hunter2x9", "ORD-12345", "123e4567-e89b-12d3-a456-426614174000"],
}
FIGURES = "2027-01-15|15.01.2027|9.00 - 17.30|1914-1918|1500-2000|1.250.000|1 250 000|12,854.44"
FIGURES += "|12345.67|10.15.2001|v1.2.3|10:30am|100000km|5000000|mp3|42"


@pytest.mark.parametrize(
    ("placeholder", "written"),
    [(kind, one) for kind, all_ in PRIVATE.items() for one in all_],
)
def test_each_is_one_word_of_its_kind_and_so_is_its_pseudonym(placeholder, written):
    [(_, word, _)] = text.words([f"use {written} now"])
    assert details.PLACEHOLDERS[details.kinds_of([word])[0]] == placeholder
    [[other]] = text.words(disguised([written], {word: details.pseudonym(word, 5)}))
    assert other != word and details.are_private([word, other]).all()
    assert details.PLACEHOLDERS[details.kinds_of([other])[0]] == placeholder


@pytest.mark.parametrize("written", [*FIGURES.split("|"), "unbelievable"])
def test_a_figure_is_not_private_but_has_a_placeholder_for_when_it_is_rare(written):
    [(_, word, _)] = text.words([f"use {written} now"])
    assert not details.are_private([word])[0]
    wanted = "" if written.isalpha() else "[number]"
    assert details.PLACEHOLDERS[details.kinds_of([word])[0]] == wanted


def vocabulary(tmp_path, chats, **settings):
    filler = [[f"Hello {name}", "Hello."] for name in corpora.invented_words(8, 0)]
    for name, part in [("train", chats + filler), ("valid", [["v", "w"]]), ("test", chats[:1])]:
        held_out = [["Again: " + turn for turn in chat] for chat in part] + [["x", "y"]]
        corpora.write_chats(tmp_path / f"{name}.jsonl", held_out[::-1] if name == "test" else part)
    dialogues = prepared(tmp_path, **{"min_count": 3} | settings)
    return set(dialogues.lexicon.words[: dialogues.lexicon.size]), dialogues


def test_a_word_needs_three_different_conversations_however_often_it_is_said(tmp_path):
    chats = [
        [f"{n} swordfish swordfish", "Noted: swordfish", "swordfish?", "Yes."] for n in range(2)
    ]
    chats += [chats[0], chats[0][:2], *([f"{n} marlin", "Fine."] for n in range(3))]
    words, _ = vocabulary(tmp_path, chats)
    assert "marlin" in words
    assert "swordfish" not in words


def test_rows_of_pairs_that_follow_on_count_as_one_conversation(tmp_path):
    turns = ["Password?", "It is swordfish.", "Swordfish, really?", "Yes, swordfish.", "Good."]
    assert "swordfish" not in vocabulary(tmp_path, [turns[at : at + 2] for at in range(4)])[0]


@pytest.mark.parametrize("min_count", [1, 3])
def test_only_the_business_own_details_are_kept_and_others_are_stored_nowhere(tmp_path, min_count):
    echoed = [[f"{n} Mine is 555-0142", "I have noted 555-0142."] for n in range(9)]
    given = [[f"{n} How do I reach you?", "Call 1-800-555-0199."] for n in range(3)]
    rare = [["And by mail?", "Write to help@example.com or kim@example.org."]]
    settings = {"min_count": min_count, "public_details": ("Help@example.com",)}
    words, dialogues = vocabulary(tmp_path, echoed + given + rare, **settings)
    assert {"1-800-555-0199", "help@example.com"} <= words
    stored = json.dumps([dialogues.lexicon.words, dialogues.test.posts, dialogues.test.replies])
    assert "0142" not in stored
    assert "kim" not in stored
    assert dialogues.report["details"]["masked"] == {"[phone]": 1, "[email]": 1}
    assert dialogues.test.posts[1].split()[-1] + "." == dialogues.test.replies[1].split()[-1]
