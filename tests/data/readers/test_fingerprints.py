"""Run folders store these hashes. A run resumes only while they stay as version 0.1.0 gave them."""

import pytest

from trainer.data.readers import Corpus, ReadOptions, fingerprint

CORNELL = {
    "movie_lines.txt": "L1 +++$+++ u +++$+++ m +++$+++ AL +++$+++ Hi\n",
    "movie_conversations.txt": "u +++$+++ u +++$+++ m +++$+++ ['L1']\n",
    "movie_titles_metadata.txt": "m +++$+++ A film\n",
}
EVERY_OPTION = {
    **{"encoding": "cp1252", "delimiter": "comma", "quotes": "csv", "header_row": 1},
    **{"sheet": "s", "format": "table", "post_column": "p", "reply_column": "r"},
    **{"conversation_column": "c", "text_column": "t", "speaker_column": "w"},
}
CASES = {
    "splits": ({"train.tsv": "a\tb\n", "test/a.csv": "c,d\n", "README.md": "Notes"}, {}),
    "options": ({"a.txt": "a,b\n"}, EVERY_OPTION),
    "json and yaml": ({"a.jsonl": '{"turns": ["a", "b"]}\n', "b.yml": "- [a, b]\n"}, {}),
    "lines": ({"a.txt": "a __eou__ b\n", "b.conv": "E\nM a\n", "c.txt": "1 a\tb\n"}, {}),
    "two files": ({"a.src": "a\n", "a.tgt": "b\n", **CORNELL}, {}),
    "chitchat": ({"a.json": '{"c": {"messages": [[{"text": "a"}]]}}'}, {}),
    "exports": (
        {
            "bo/message_1.json": '{"participants": [], "messages": [{"sender_name": "a"}]}',
            "bo/message_2.json": '{"participants": [], "messages": [{"sender_name": "b"}]}',
            "result.json": '{"type": "personal_chat", "messages": [{"from_id": "a"}]}',
            "slack/general/2024-03-01.json": '[{"type": "message", "ts": "1.1"}]',
            "slack/users.json": "[]",
            "slack/channels.json": "[]",
            "whatsapp.csv": "3/1/24, 9:00 AM - Ann: Hi\n",
            "film.srt": "1\n00:00:00,000 --> 00:00:00,900\nHi\n",
        },
        {},
    ),
}
STORED = {
    "splits": ("da2b00b623428a74", "b754bd4cea159989"),
    "options": ("1c1691c08488cbfd", "bdf8a5e029d599ed"),
    "json and yaml": ("1a8204c7ea9aee1d", "bc5592a59ecf8c81"),
    "lines": ("0d9d15189344786a", "25d67c8c40339037"),
    "two files": ("093f1a0527b731c0", "4630b6ebe00ae293"),
    "chitchat": ("53ff03b2fa2fcb94", "8cdd297df2f2d04e"),
    "exports": ("fbd2a32f94bc5e07", "f110e8d426458781"),
}


@pytest.mark.parametrize("case", CASES)
def test_fingerprints_are_those_that_existing_runs_hold(case, write, tmp_path):
    files, options = CASES[case]
    for name, content in files.items():
        write(name, content)
    found = Corpus(str(tmp_path), ReadOptions(**options)).fingerprint(), fingerprint(str(tmp_path))
    assert tuple(value[:16] for value in found) == STORED[case]


def test_the_default_corpus_keeps_its_fingerprint():
    assert Corpus("", ReadOptions()).fingerprint()[:16] == "974fb5e898afc03e"


def test_a_newer_option_counts_once_it_is_set(corpus_of):
    changes = [{}, {"silence_hours": 1.0}, {"date_order": "dmy"}, {"time_column": "none"}]
    assert len({corpus_of({"a.tsv": "a\tb"}, **change).fingerprint() for change in changes}) == 4
