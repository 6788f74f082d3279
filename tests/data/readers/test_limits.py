import gzip

import pytest

from tests.data.readers.samples import zipped
from trainer.data.readers import limits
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


def test_yaml_tags_run_nothing(read, tmp_path):
    folder = tmp_path / "made"
    content = f"conversations:\n- !!python/object/apply:os.mkdir ['{folder}']\n"
    assert read("a.yml", content) == [[str(folder)]]
    assert not folder.exists()
