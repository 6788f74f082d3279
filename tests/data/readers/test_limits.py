import gzip

import pytest

from tests.data.readers.samples import tarred, workbook, zipped
from trainer.data.readers import Corpus, ReadOptions, fingerprint, limits
from trainer.errors import InputError


def repeated_aliases():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join(["l0: &l0 [a, b]", *levels])


def nested_archives():
    content = zipped({"a.tsv": "a\tb"})
    for _ in range(limits.ARCHIVE_DEPTH):
        content = zipped({"a.zip": content})
    return content


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.tsv", lambda: "a\tb\n" + "x" * (limits.LINE_CHARACTERS + 1), "line 2: is longer"),
        ("a.tsv", lambda: "a\t" * (limits.COLUMNS + 1), "more cells than the limit"),
        ("a.json", lambda: "[" * 100_000, "nested past the limit"),
        ("a.json", lambda: "[" * 50 + "]" * 50, "nested list"),
        ("a.yml", lambda: "[" * 60 + "]" * 60, "limits for YAML"),
        ("a.yml", lambda: "[" * 100_000, "YAML"),
        ("a.yml", repeated_aliases, "limits for YAML"),
        ("a.yml", lambda: "a: &a [*a]", "recursive"),
        ("a.yml", lambda: "#" * (limits.YAML_CHARACTERS + 1), "limit of"),
        ("a.zip", nested_archives, "nested over"),
        ("a.zip", lambda: zipped({"a.tsv": " " * 2 * limits.FREE_BYTES}), "unpacks to over"),
        ("a.xlsx", lambda: zipped({"a.xml": " " * 2 * limits.FREE_BYTES}), "unpacks to over"),
        ("a.tsv.gz", lambda: gzip.compress(b" " * 2**20) * 1000, "unpacks to over"),
    ],
)
def test_input_past_a_limit_is_refused(read, name, make, message):
    with pytest.raises(InputError, match=message):
        read(name, make())


def small_bombs(count):
    """Files that each unpack to less than the free allowance."""
    bomb = gzip.compress((b"a" * 1000 + b"\tb\n") * (limits.FREE_BYTES // 4000))
    return {f"{n}.tsv.gz": bomb for n in range(count)}


@pytest.mark.parametrize(
    "pack",
    [
        lambda files: files,
        lambda files: {"all.zip": zipped(files)},
        lambda files: {"all.tgz": tarred(files)},
        lambda files: {
            f"{n}.zip": zipped({"a.tsv": gzip.decompress(files[n])}) for n in list(files)[:12]
        },
    ],
    ids=["folder", "zip", "tar", "many zips"],
)
def test_all_layers_and_files_share_one_limit(write, tmp_path, pack):
    for name, content in pack(small_bombs(300)).items():
        write(name, content)
    read_so_far = 0
    with pytest.raises(InputError, match="unpacks to over"):
        for _ in Corpus(str(tmp_path), ReadOptions()):
            read_so_far += 1000
    assert read_so_far < 3 * limits.FREE_BYTES
    with pytest.raises(InputError, match="unpacks to over"):
        fingerprint(str(tmp_path))


def test_reading_a_file_again_does_not_use_up_the_limit(write):
    corpus = Corpus(write("all.zip", zipped(small_bombs(3))), ReadOptions())
    assert len({sum(1 for _ in corpus) for _ in range(3)}) == 1


def test_a_workbooks_empty_cells_count_towards_the_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "FREE_BYTES", 0)
    content = workbook(Chats=[{"A": "a", "B": "b", "XFD": " "}] * 200)
    with pytest.raises(InputError, match="unpacks to over"):
        read("a.xlsx", content)


def test_yaml_tags_run_nothing(read, tmp_path):
    folder = tmp_path / "made"
    content = f"conversations:\n- !!python/object/apply:os.mkdir ['{folder}']\n"
    assert read("a.yml", content) == [[str(folder)]]
    assert not folder.exists()
