import pytest

from tests.data.readers.samples import texts
from trainer.data.readers import Corpus, ReadOptions


@pytest.fixture
def write(tmp_path):
    """Writes a file, byte for byte, into a fresh folder."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return write


@pytest.fixture
def read(write):
    """The turns' texts of each conversation in a file with this name and content."""

    def read(name, content, **options):
        return texts(Corpus(write(name, content), ReadOptions(**options)))

    return read


@pytest.fixture
def corpus_of(write, tmp_path):
    """The corpus of a folder with these files."""

    def corpus_of(files, **options):
        for name, content in files.items():
            write(name, content)
        return Corpus(str(tmp_path), ReadOptions(**options))

    return corpus_of
