import gzip

import numpy as np
import pytest

from tests.data.readers.samples import zipped
from trainer.data.readers import read_vectors
from trainer.errors import InputError

ENTRIES = (
    "route 66 9 9\nThe 9 9\nthe 1 2\nthe 9 9\nParis 3 4\nPARIS 9 9\nﬁn 5 6\n. . . 9 9\n. 7 8\n"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.txt", ENTRIES),
        ("v.vec", "9 2\n" + ENTRIES.replace("\n", " \n")),
        ("v.txt", "\ufeff" + ENTRIES.replace("\n", "\r\n")),
        ("v.txt.gz", gzip.compress(ENTRIES.encode(), mtime=0)),
        ("v.zip", zipped({"v.txt": ENTRIES})),
    ],
    ids=["glove", "header", "windows", "gz", "zip"],
)
def test_each_word_gets_its_best_entry_or_zeros(write, name, content):
    vectors = read_vectors(write(name, content), ["the", "paris", "fin", ".", "route", "absent"])
    assert vectors.dtype == np.float32
    assert vectors.tolist() == [[1, 2], [3, 4], [5, 6], [7, 8], [0, 0], [0, 0]]


@pytest.mark.parametrize("entry", ["cat 1", "cat 1 x", "cat 1 nan", "cat 1 1e60"])
def test_a_bad_entry_is_refused_only_if_its_word_is_wanted(write, entry):
    path = write("v.txt", f"a 1 2\nb 3 4\n{entry}\n")
    assert read_vectors(path, ["b"]).tolist() == [[3, 4]]
    with pytest.raises(InputError, match="line 3"):
        read_vectors(path, ["cat"])


def test_an_unknown_encoding_is_refused_under_its_own_key(write):
    with pytest.raises(InputError, match=r"^data\.vectors_encoding: "):
        read_vectors(write("v.txt", ENTRIES), ["the"], "klingon")


def test_other_files_are_refused(write):
    with pytest.raises(InputError, match="not a file of word vectors"):
        read_vectors(write("v.txt", "just some words\n"), ["just"])
    with pytest.raises(InputError, match=r"50d\.txt"):
        read_vectors(write("v.zip", zipped({"50d.txt": "a 1", "100d.txt": "a 1"})), ["a"])
