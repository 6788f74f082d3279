"""Which split a name stands for."""

import re
from collections.abc import Sequence

_SPLITS = {
    name + ending: split
    for split, names in [
        ("train", ["train", "training"]),
        ("valid", ["valid", "validation", "val", "dev"]),
        ("test", ["test", "testing"]),
    ]
    for name in names
    for ending in ("", "set")
}


def split_named(name: object) -> str | None:
    return _SPLITS.get(name.strip().lower()) if isinstance(name, str) else None


def split_of(parts: Sequence[str]) -> str | None:
    """The innermost name that is a split's; failing that, one such word in the file's name.

    Folders need the exact name: one called test_run or dev-chats says nothing about splits.
    """
    for part in reversed(parts):
        if split := split_named(part.partition(".")[0]):
            return split
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", parts[-1])
    splits = {split_named(word) for word in words} - {None}
    return splits.pop() if len(splits) == 1 else None
