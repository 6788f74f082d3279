"""The layouts in which data sets are published."""

import json

import pytest

from tests.data.readers.exports import json_lines, parquet, table
from tests.data.readers.samples import script, zipped
from trainer.data.readers import limits
from trainer.errors import InputError

USER, BOT = {"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}
WORSE = {"role": "assistant", "content": "worse"}
EXCHANGE = "user: a | assistant: b"


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"instruction": "Say", "input": "a", "output": "b"}, "user: Say. a | assistant: b"),
        (
            {"instruction": "a", "output": "b", "system": "s", "history": [["x", "y"]]},
            f"user: x | assistant: y | {EXCHANGE}",
        ),
        ({"query": "a", "response": "b", "history": [USER, BOT]}, f"{EXCHANGE} | {EXCHANGE}"),
        ({"prompt": [USER], "chosen": [BOT], "rejected": [WORSE]}, EXCHANGE),
        ({"prompt": "a", "chosen": [USER, BOT], "rejected": [USER, WORSE]}, EXCHANGE),
        ({"chosen": [USER, BOT], "rejected": [USER, WORSE]}, EXCHANGE),
        ({"id": "1", "log": [USER, BOT], "tags": ["x y", "z"]}, EXCHANGE),
        ({"user": "7", "text": "A subject", "log": [USER, BOT]}, EXCHANGE),
        ({"id": "1", "lines": ["Is it far?", "No."]}, "A: Is it far? | B: No."),
        ({"log": [{"id": who, "text": "a"} for who in "xxy"], "n": "1"}, "x: a. a | y: a"),
        (
            {"author": "Ann", "body": "a", "comments": [{"author": "Bo", "body": "b"}]},
            "Ann: a | Bo: b",
        ),
    ],
)
@pytest.mark.parametrize("form", ["jsonl", "json", "parquet"])
def test_a_record_reads_the_same_in_json_and_parquet(corpus_of, record, expected, form):
    write = {"jsonl": json_lines, "json": json.dumps, "parquet": parquet}[form]
    assert script(corpus_of({f"a.{form}": write([record] * 2)})) == [expected] * 2


def test_alpaca_reads_from_a_table_too(corpus_of):
    rows = [["instruction", "input", "output", "history"], ["Say", "a", "b", "[['x', 'y']]"]]
    expected = "user: x | assistant: y | user: Say. a | assistant: b"
    assert script(corpus_of({"a.csv": table(rows)})) == [expected]


def test_a_completion_that_is_labelled_bad_is_dropped(corpus_of):
    records = [{"prompt": "a", "completion": str(good), "label": good} for good in (True, False)]
    rows = [records[0], *(record.values() for record in records)]
    corpus = corpus_of({"a.jsonl": json_lines(records), "b.csv": table(rows)})
    assert script(corpus) == ["A: a | B: True"] * 2
    assert corpus.dropped == {"rejected_reply": 2}


def test_two_lists_that_could_be_the_turns_need_the_option(read):
    content = json.dumps({"id": 1, "first": [USER, WORSE], "second": [USER, BOT]})
    with pytest.raises(InputError, match=r"'first' and 'second'.*data\.turns_column"):
        read("a.json", content)
    assert read("a.json", content, turns_column="second") == [["a", "b"]]


def test_each_list_of_messages_in_a_file_is_a_conversation(read):
    assert read("a.json", json_lines([[USER, BOT]] * 2)) == [["a", "b"]] * 2


@pytest.mark.parametrize("top", [[], [["n", "log"]], [["Chats", ""], ["n", "log"]]])
def test_messages_in_cells_need_no_usual_header(read, top):
    assert read("a.csv", table([*top, ["x", json.dumps([USER, BOT])]])) == [["a", "b"]]


def test_a_numpy_list_in_a_cell_keeps_its_turns_apart(read):
    rows = [["dialog", "act"], ["['Hi' \"It's me\"\n 'Bye']", "[1 2 1]"]]
    assert read("a.csv", table(rows)) == [["Hi", "It's me", "Bye"]]
    with pytest.raises(InputError, match=r"line 2: .* is not a list"):
        read("a.csv", table([rows[0], ["['Hi', oops", ""]]))


def test_a_hugging_face_folder_gives_its_splits(corpus_of):
    content = parquet([{"messages": [USER, BOT]}])
    files = {"data/test-00000-of-00001.parquet": content, "README.md": "A card"}
    corpus = corpus_of({**files, "more.zip": zipped({"train/0000.parquet": content})})
    assert [split for _, split in corpus] == ["test", "train"]


def test_parquet_shares_the_limit_on_unpacking(read, monkeypatch):
    monkeypatch.setattr(limits, "FREE_BYTES", 0)
    with pytest.raises(InputError, match="unpacks to over"):
        read("a.parquet", parquet([{"post": "a" * 1000, "reply": "b"}] * 5000))


def test_schema_guided_dialogue_is_read_without_its_schema(corpus_of):
    turns = [
        {"frames": [{"slots": []}], "speaker": who, "utterance": "a"} for who in ("USER", "SYSTEM")
    ]
    dialogues = json.dumps([{"dialogue_id": "1", "services": ["Bank"], "turns": turns}])
    corpus = corpus_of({"dev/dialogues_001.json": dialogues, "dev/schema.json": '[{"slots": []}]'})
    assert script(corpus) == ["USER: a | SYSTEM: a"]
    assert len(corpus.ignored) == 1


def test_a_chatterbot_entry_that_lacks_a_dash_is_counted(corpus_of):
    corpus = corpus_of({"a.yml": "conversations:\n- - a\n  - b\n- c\n  - d\n- - e\n  - f\n"})
    assert script(corpus) == ["A: a | B: b", "A: e | B: f"]
    assert corpus.dropped == {"malformed_entry": 1}


def test_slashes_between_characters_are_removed_only_where_they_are_the_rule(read):
    assert read("a.conv", "E\nM 远/吗/\nM 1///2/ /天/\n") == [["远吗", "1/2 天"]]
    assert read("a.conv", "E\nM 远吗\nM 1/2 天\n") == [["远吗", "1/2 天"]]


def test_empathetic_dialogues_has_stray_quotes_and_cells(read):
    content = (
        "conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags\n"
        'c,1,sad,"Rain,4,"Oh_comma_ no,5|5,\nc,2,sad,"Rain,9,Why?,5|5,,a|b\n'
    )
    assert read("a.csv", content) == [['"Oh, no', "Why?"]]


def test_tweets_from_the_api_are_linked_by_their_references(corpus_of):
    def tweet(number, kind):
        references = {"referenced_tweets": [{"type": kind, "id": "1"}]} if kind else {}
        return {
            "id": number,
            "author_id": number,
            "conversation_id": "1",
            "text": "a",
            **references,
        }

    content = json.dumps(
        {"data": [tweet("1", None), tweet("2", "replied_to"), tweet("3", "replied_to")]}
    )
    assert script(corpus_of({"a.json": content})) == ["1: a | 2: a", "1: a | 3: a"]


def test_a_zendesk_ticket_names_its_customer_whoever_opens_it(corpus_of):
    comments = [{"author_id": who, "public": True, "body": "a"} for who in (2, 1, 3)]
    tickets = [{"requester_id": 1, "comments": comments}, {"requester_id": 1, "comments": []}]
    corpus = corpus_of({"a.json": json.dumps({"tickets": tickets, "count": 2})})
    assert script(corpus) == ["agent: a | customer: a | agent: a"]


def test_subtitles_are_cut_at_pauses_and_dashes_and_joined_within_sentences(corpus_of):
    cues = {
        1: "<i>Is it far</i>",
        2: "from\nhere?",
        3: "[door shuts]",
        4: "- No.\n- ANN: (laughs) Good.",
        20: "{\\an8}42",
        21: "♪ La la ♪",
        22: "Yes.",
    }
    content = "".join(
        f"{n}\n00:00:{start:02},000 --> 00:00:{start:02},900\n{text}\n\n"
        for n, (start, text) in enumerate(cues.items(), 1)
    )
    corpus = corpus_of({"a.srt": content})
    assert script(corpus) == ["A: Is it far from here? | B: No. | A: Good.", "A: 42 | B: Yes."]
    assert corpus.dropped == {"sound_description": 2}
