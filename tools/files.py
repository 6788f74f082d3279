"""A study's files, written so that a crash or a full disk damages nothing that was saved."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any


def write_whole(path: Path, content: bytes) -> None:
    """The file appears only once all of it is on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        with Path(folder, path.name).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(path)


def append_lines(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    """Adds JSON lines to a log, which an editor may have left without its last line end."""
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    with path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        file.write(lines if file.read(1) in (b"", b"\n") else b"\n" + lines)
        file.flush()
        os.fsync(file.fileno())


def read_lines(path: Path) -> Iterator[tuple[str, bytes]]:
    """A log's filled lines, each after its place as a message would name it."""
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        if line.strip():
            yield f"{path}, line {number}", line
