import gzip
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.data.readers.samples import zipped
from trainer.data.readers import Corpus, ReadOptions, fingerprint
from trainer.errors import InputError

PAIR = "x\ty\n"


def splits(path):
    return [split for _, split in Corpus(str(path), ReadOptions())]


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("train.tsv", "train"),
        ("Validation.TSV", "valid"),
        ("dev/a.tsv", "valid"),
        ("testset.txt", "test"),
        ("dialogues_train.txt", "train"),
        ("train/test_results.tsv", "train"),
        ("contest.tsv", None),
        ("train_and_test.tsv", None),
        ("test_run/a.tsv", None),
    ],
)
def test_names_give_splits(write, tmp_path, name, split):
    write(name, PAIR)
    assert splits(tmp_path) == [split]


def test_names_above_the_given_path_do_not_count(write, tmp_path):
    path = write("test/chats/a.tsv", PAIR)
    assert splits(path) == splits(tmp_path / "test/chats") == [None]
    assert splits(tmp_path / "test/chats/*.tsv") == [None]
    assert splits(tmp_path / "test") == splits(tmp_path / "**/*.tsv") == ["test"]


def test_a_file_can_carry_its_own_splits(write):
    assert splits(write("a.json", '{"dev": [["a"]], "train": [["b"]]}')) == ["valid", "train"]
    assert splits(write("a.csv", "post,reply,split\nx,y,test\nx,y,\n")) == ["test", None]


def test_files_are_reported_as_read_or_ignored(write, tmp_path):
    inside = {"t/dialogues_train.txt": "a __eou__ b __eou__", "t/dialogues_act_train.txt": "1 2"}
    write("train.zip", zipped({**inside, "__MACOSX/t/._x": "\0"}))
    for name in ["SOURCE.txt", "README.md", ".DS_Store", "~$chats.xlsx"]:
        write(name, "Some words")
    corpus = Corpus(str(tmp_path), ReadOptions())
    assert len(list(corpus)) == 1
    assert corpus.files == [(f"{tmp_path}/train.zip/t/dialogues_train.txt", "eou", "train", 1)]
    assert len(corpus.ignored) == 6


def test_an_unreadable_file_in_a_folder_is_not_passed_over(write, tmp_path):
    write("a.tsv", PAIR)
    write("more.txt", "Some words")
    with pytest.raises(InputError, match=r"more\.txt"):
        splits(tmp_path)


def test_a_missing_or_empty_path_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        splits(tmp_path / "*.tsv")
    with pytest.raises(InputError, match="no data files"):
        splits(tmp_path)


def test_a_link_back_to_the_folder_is_not_followed(write, tmp_path):
    write("chats[1]/a.tsv", PAIR)
    (tmp_path / "chats[1]/loop").symlink_to(tmp_path / "chats[1]")
    assert splits(tmp_path / "chats[1]") == [None]


def test_the_fingerprint_follows_content_splits_and_options_but_not_place(write):
    @dataclass
    class Section(ReadOptions):
        path: str = "elsewhere"

    def of(name, content=PAIR, options=None):
        return Corpus(write(name, content), options or ReadOptions()).fingerprint()

    base = of("here/a.tsv")
    assert base == of("there/b.tsv.gz", gzip.compress(PAIR.encode()), Section())
    others = [of("a.tsv", "x\tz\n"), of("test.tsv"), of("a.tsv", PAIR, ReadOptions(header_row=0))]
    assert len({base, *others}) == 4
    same, moved, changed = write("v/a", "a 1"), write("w/b", "a 1"), write("x/a", "a 2")
    assert fingerprint(same) == fingerprint(moved) != fingerprint(changed)


def test_the_readers_load_without_tensorflow():
    code = "import sys, trainer.data.readers; sys.exit('tensorflow' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[3]).returncode == 0
    )
