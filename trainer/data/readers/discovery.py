"""From a file, folder, archive or glob to the files that hold data."""

import glob
import hashlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from trainer.data.readers.archives import unpack
from trainer.data.readers.limits import ExpansionBudget
from trainer.data.readers.source import Source
from trainer.errors import InputError
from trainer.layout import is_run_folder, is_written_by_a_run

_DOCUMENTATION = re.compile(
    r"(readme|licen[cs]e|copying|notice|changelog|citation)([-_.].*)?|thumbs\.db|desktop\.ini"
    r"|dataset_(infos?|dict)\.json"
    r"|.*\.(md|rst|pdf|html?|docx?|pptx?|py|pyc|ipynb|sh|png|jpe?g|gif|svg|bib|bak|lock)"
    r"|.*\.(webp|heic|tgs|mp[34]|m4a|mov|webm|3gp|opus|ogg|aac|wav|vcf|vcard)"
)
_UNSUPPORTED = re.compile(r"\.(xls|xlsb|ods|numbers|parquet|arrow|pkl|pickle|bin|npy|7z|rar|zst)")


class Listing(NamedTuple):
    sources: list[Source]
    ignored: list[str]


def discover(path: str, encoding: str, section: str) -> list[Source]:
    """The files of triples or vectors under `path`."""
    sources = list_files(path, encoding, section).sources
    refuse_unsupported(sources)
    return sources


def list_files(path: str, encoding: str, section: str) -> Listing:
    """The files under `path` in order of name, less documentation and the system's own files."""
    root, files = _files(os.path.expanduser(path))
    listing, budget = Listing([], []), ExpansionBudget()
    top, depth = ((root.resolve().name,), len(root.parts)) if root else ((), -1)
    for file in files:
        parts = top + file.parts[depth:]
        outer = Source(str(file), parts, partial(_open, file), encoding, section, budget)
        for source in [outer] if _is_aside(outer) else unpack(outer):
            if _is_aside(source):
                listing.ignored.append(source.name)
            else:
                listing.sources.append(source)
    if not listing.sources:
        raise InputError(f"{path} holds no data files. Check the path.")
    return listing


def refuse_unsupported(sources: Iterable[Source]) -> None:
    for source in sources:
        if _UNSUPPORTED.fullmatch(source.suffix):
            raise source.error(
                f"{source.suffix} files are not read. Save it as text (such as CSV or JSON "
                "Lines) or as .xlsx, or give a glob that leaves it out."
            )


def _open(file: Path) -> IO[bytes]:
    return file.open("rb")


def _files(path: str) -> tuple[Path | None, list[Path]]:
    """The folder from which names count, if there is one, and the files."""
    if os.path.isfile(path):
        return None, [Path(path)]
    if os.path.isdir(path):
        root, matches = Path(path), [path]
    else:
        fixed = itertools.takewhile(lambda part: glob.escape(part) == part, Path(path).parts)
        root, matches = Path(*fixed), glob.glob(path, recursive=True)
    if not matches:
        raise InputError(f"{path}: no such file or folder. Check the path.")
    files = {Path(match) for match in matches if os.path.isfile(match)}
    walked: set[str] = set()
    for match in sorted(matches):
        if match not in walked and os.path.isdir(match):  # ** matches every folder on the way.
            files.update(_walk(match, walked))
    return root, sorted(_without_runs_own(files, root), key=lambda file: file.parts)


def _without_runs_own(files: set[Path], root: Path) -> Iterator[Path]:
    """A run may be kept among the chats that it learns from. What it wrote is no corpus."""
    runs_above: dict[Path, list[Path]] = {root: [root] if is_run_folder(root) else []}
    for file in files:
        unseen = list(itertools.takewhile(lambda folder: folder not in runs_above, file.parents))
        for folder in reversed(unseen):
            runs_above[folder] = runs_above.get(folder.parent, []) + [folder] * is_run_folder(
                folder
            )
        if not any(is_written_by_a_run(file.relative_to(run)) for run in runs_above[file.parent]):
            yield file


def input_files(path: str) -> list[Path]:
    """The files on disk that reading `path` opens."""
    return _files(os.path.expanduser(path))[1]


def _walk(top: str, walked: set[str]) -> Iterator[Path]:
    """Follows links, as corpora are often linked in, but not back to a folder already entered."""
    real, seen = {top: os.path.realpath(top)}, set()
    for folder, subfolders, names in os.walk(top, onerror=_refuse_folder, followlinks=True):
        if folder != top and is_run_folder(Path(folder)):
            subfolders.clear()
            continue
        walked.add(folder)
        seen.add(real[folder])
        inner = {name: os.path.join(folder, name) for name in subfolders if name[0] != "."}
        for name, path in inner.items():
            # Resolving a path looks at every folder above it, so only links are resolved.
            is_link = os.path.islink(path)
            real[path] = os.path.realpath(path) if is_link else os.path.join(real[folder], name)
        subfolders[:] = [name for name, path in inner.items() if real[path] not in seen]
        yield from (file for name in names if not (file := Path(folder, name)).is_fifo())


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"{error.filename}: cannot be listed ({error.strerror}).")


def _is_aside(source: Source) -> bool:
    if len(source.parts) == 1:  # A file that the user names is always meant.
        return False
    hidden = any(re.match(r"\.[^.]|~\$|__MACOSX", part) for part in source.parts[1:])
    # In lower case, source.txt is one of two parallel files.
    credit = source.parts[-1] in ("SOURCE", "SOURCE.txt")
    return hidden or credit or bool(_DOCUMENTATION.fullmatch(source.filename))


def digest(facts: Iterable[object]) -> str:
    return hashlib.sha256(ascii(list(facts)).encode()).hexdigest()


def fingerprint(path: str) -> str:
    """A hash of the content of vectors or triples, wherever the files lie."""
    return digest(source.digest() for source in discover(path, "utf-8", "data"))
