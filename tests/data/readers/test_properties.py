import csv
import io
import json
from collections import Counter
from contextlib import suppress

import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.data.readers.samples import FORMATS
from trainer.data.readers import TripleOptions, read_triples, read_vectors
from trainer.errors import InputError

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
characters = st.characters(categories=["L", "M", "N", "P", "S"]) | st.sampled_from(' \t\n",;|')
turns = st.text(characters, min_size=1, max_size=12).map(str.strip).filter(bool)
pairs = st.lists(st.lists(turns, min_size=2, max_size=2), min_size=1, max_size=5)
conversations = st.lists(st.lists(turns, min_size=1, max_size=4), min_size=1, max_size=4)
FILES = [file for files in FORMATS.values() for file in files.items()]


@seeded
@given(pairs, st.sampled_from(",;|"), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_any_pairs_survive_a_csv_file(read, rows, delimiter, line_end, quote_all):
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    writer = csv.writer(text, delimiter=delimiter, lineterminator=line_end, quoting=quoting)
    writer.writerows([["Post", "Reply"], *rows])
    assert read("a.csv", text.getvalue()) == rows


@seeded
@given(conversations, st.booleans())
def test_any_conversations_survive_json_and_yaml(read, expected, escaped):
    lines = [json.dumps({"turns": turns}, ensure_ascii=escaped) for turns in expected]
    assert read("a.jsonl", "\n".join(lines)) == expected
    assert read("a.json", json.dumps(expected, indent=1, ensure_ascii=escaped)) == expected
    document = yaml.safe_dump({"conversations": expected}, allow_unicode=not escaped)
    assert read("a.yml", document) == expected


@seeded
@given(st.integers(2**16 - 8, 2**16 + 2))
def test_a_line_end_may_fall_anywhere_in_a_block(read, length):
    content = "x" * length + "\ty\r\nv\tw\r\n"
    assert read("a.tsv", content) == [["x" * length, "y"], ["v", "w"]]


@settings(seeded, max_examples=300)
@given(st.sampled_from(FILES), st.integers(0, 80), st.integers(0, 9), st.text('[]{}":,\t\n a1-\0'))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(read, write, file, at, cut, patch):
    name, text = file
    damaged = text[:at] + patch + text[at + cut :]
    with suppress(InputError):
        assert all(turn == turn.strip() for turns in read(name, damaged) for turn in turns)
    with suppress(InputError):
        assert all(map(all, read_triples(write(name, damaged), TripleOptions(), Counter())))
    with suppress(InputError):
        assert len(read_vectors(write(name, damaged), ["a"])) == 1
