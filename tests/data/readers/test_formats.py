import gzip
import json
import lzma

import pytest

from tests.data.readers.samples import FORMATS, PAIRS, tarred, texts, zipped
from trainer.data.readers import Corpus, ReadOptions
from trainer.data.readers.turns import join_messages
from trainer.errors import InputError


def each(change, suffix=""):
    return lambda files: {name + suffix: change(content) for name, content in files.items()}


SAVINGS = {
    "clean": lambda files: files,
    "windows": each(lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n")),
    "old mac": each(lambda content: content.replace(b"\n", b"\r")),
    "blank lines": each(lambda content: b"\n" + content.replace(b"\n", b"\n\n")),
    "no last line end": each(bytes.rstrip),
    "gz": each(gzip.compress, ".gz"),
    "xz": each(lambda content: lzma.compress(content, preset=0), ".xz"),
    "zip": lambda files: {"all.zip": zipped(files)},
    "tar in zip": lambda files: {"all.zip": zipped({"inner.tgz": tarred(files)})},
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_same_pairs_however_it_is_saved(form, saving, write, tmp_path):
    files = {name: text.encode() for name, text in FORMATS[form].items()}
    for name, content in SAVINGS[saving](files).items():
        write(name, content)
    assert texts(Corpus(str(tmp_path), ReadOptions())) == PAIRS


NAMED_SPEAKERS = {
    "messages": ["user", "assistant"],
    "sharegpt": ["human", "gpt"],
    "topical chat": ["agent_1", "agent_2"],
    "cornell": ["AL", "BO"],
}


@pytest.mark.parametrize("form", FORMATS)
def test_speakers_are_those_that_the_format_names_or_else_a_and_b(form, write, tmp_path):
    for name, content in FORMATS[form].items():
        write(name, content)
    speakers = [
        [turn.speaker for turn in turns] for turns, _ in Corpus(str(tmp_path), ReadOptions())
    ]
    assert speakers == [NAMED_SPEAKERS.get(form, ["A", "B"])] * 2


@pytest.mark.parametrize(
    ("form", "reason"),
    [("messages", "system_message"), ("sharegpt", "system_message"), ("parlai", "persona_line")],
)
def test_what_is_not_a_turn_is_counted_once(form, reason, write):
    corpus = Corpus(write(*next(iter(FORMATS[form].items()))), ReadOptions())
    assert list(corpus) == list(corpus)
    assert corpus.dropped == {reason: 2}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "one __eou__  __eou__ three __eou__\n"),
        ("a.conv", "E\nM one\nM\nM three\n"),
        ("a.jsonl", '{"turns": ["one", null, "three"]}'),
        ("a.yml", "conversations:\n- - one\n  -\n  - three\n"),
    ],
)
def test_an_empty_turn_keeps_its_place(read, name, content):
    assert read(name, content) == [["one", "", "three"]]


def test_parallel_files_stay_aligned_past_blank_lines_and_stray_breaks(write, tmp_path):
    write("src-train.txt", "a\n\nc\rc\u2028c\n\n\n")
    write("tgt-train.txt", "A\nB\nC\n")
    corpus = Corpus(str(tmp_path), ReadOptions())
    assert texts(corpus) == [["a", "A"], ["", "B"], ["c c\u2028c", "C"]]


def test_parallel_files_of_unequal_length_are_refused(write, tmp_path):
    write("a.src", "a\nb\n")
    write("a.tgt", "A\n")
    with pytest.raises(InputError, match=r"a\.tgt: has fewer lines .*a\.src, whose line 2"):
        list(Corpus(str(tmp_path), ReadOptions()))


def test_a_cornell_conversation_with_an_unknown_line_is_refused(write, tmp_path):
    for name, content in FORMATS["cornell"].items():
        write(name, content.replace("'R1'", "'R9'"))
    with pytest.raises(InputError, match=r"line 2: lists 'R9'"):
        list(Corpus(str(tmp_path), ReadOptions()))


def test_tool_calls_are_not_turns_and_typed_parts_are_text(read):
    messages = [
        {"role": "System", "content": "Be kind"},
        {"role": "user", "content": [{"type": "text", "text": "Rain?"}, {"type": "image_url"}]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "{}"},
        {"role": "assistant", "content": "No."},
    ]
    assert read("a.json", json.dumps({"messages": messages})) == [["Rain?", "No."]]


def test_numbers_and_yes_keep_their_spelling(read):
    assert read("a.json", '{"Question": "Price?", "Answer": 1.50}') == [["Price?", "1.50"]]
    assert read("a.yml", "conversations: [[yes, 1.50, 12:30]]") == [["yes", "1.50", "12:30"]]


def test_half_an_emoji_is_left_out(read):
    assert read("a.json", r'{"post": "hi \ud83d", "reply": "\ud83d\ude00"}') == [["hi", "😀"]]


def test_other_json_keys_can_be_named(read):
    content = '{"said": "a", "heard": "b"}'
    assert read("a.jsonl", content, post_column="said", reply_column="heard") == [["a", "b"]]


def test_posts_that_start_with_numbers_are_not_parlai_lines(read):
    content = "1 apple\tok\n5 pears\tfine\nno fruit\tpity\n"
    assert read("a.txt", content)[0] == ["1 apple", "ok"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"post": "a", "reply": "b"}\n{"post": \n', "line 2: is not valid JSON"),
        ("a.jsonl", '{"turns": ["a"]}\n\n{"said": "a"}\n', r"line 3: .*'said'.*data\.post_column"),
        ("a.json", '{"x": ["a", "b"], "y": ["c"]}', r"\['x', 'y'\]"),
        ("a.json", '{"tag": "a", "patterns": ["b c", "d"], "says": ["e"]}', "'patterns'"),
        ("a.json", '[{"text": "a"}, {"text": "b"}]', r"\['text'\]"),
        ("a.json", '{"question": "a", "answers": ["b c", "d"]}', "list of texts"),
        ("a.yml", "conversations:\n- - a\n - b\n", "line 3: is not valid YAML"),
        ("a.conv", "E\nM a\nb\n", "line 3"),
        ("a.txt", "1 a\tb\n2 c\td\ne\tf\n4 g\th\n5 i\tj\n", "line 3"),
        ("a.txt", "Just prose, and\nmore, again\n", "not in a known format"),
        ("a.src", "a\n", "holds both"),
        ("a.parquet", "PAR1", "cannot be read as Parquet"),
        ("a.arrow", "ARROW1", "are not read"),
        ("a.tsv", "", "no conversations"),
        ("a.csv", "post,reply\n", "no conversations"),
        ("a.tsv.gz", gzip.compress(b"a\tb\n", mtime=0)[:-6], "cannot be read"),
        ("a.zip", "not a zip", "cannot be read"),
        ("a.tsv", "café\tb\n".encode("cp1252"), r"a\.tsv: .*0xe9 after 'caf'.*data\.encoding"),
        ("a.tsv", "a\tb\n".encode("utf-16-le"), r"data\.encoding"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "gb18030"])
def test_the_encoding_option_is_obeyed(read, encoding):
    assert read("a.tsv", "café\tb\n".encode(encoding), encoding=encoding) == [["café", "b"]]


@pytest.mark.parametrize("option", ["encoding", "format", "delimiter", "quotes"])
def test_a_wrong_option_is_named(read, option):
    with pytest.raises(InputError, match=rf"data\.{option}"):
        read("a.tsv", "a\tb\n", **{option: "hex"})


def test_a_speakers_messages_join_into_sentences():
    assert join_messages(["Hi", " ", "You ok?", "yay :D", "bye"]) == "Hi. You ok? yay :D bye"
    assert join_messages(["你好", "在吗"]) == "你好。在吗"


@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"separators": (",", ":")}])
def test_a_chitchat_file_is_recognised_in_any_spacing_and_key_order(read, layout):
    runs = [[{"text": "Hi"}, {"text": "Is it far?"}], [{"text": "No."}]]
    content = json.dumps({"chat": {"ratings": {}, "messages": runs}}, **layout)
    assert read("dataset.json", content) == [["Hi. Is it far?", "No."]]


def test_the_default_corpus_is_chitchat():
    corpus = Corpus("", ReadOptions(encoding="utf-16"))
    assert sum(len(turns) - 1 for turns, _ in corpus if turns) == 131_569
    assert [report.format for report in corpus.files] == ["chitchat"]
