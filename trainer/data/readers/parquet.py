"""Parquet, as Hugging Face data sets come. Its rows are read as JSON records are."""

from collections.abc import Iterator
from typing import Any

from trainer.data.readers import records
from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation, ReadContext

_ROWS_AT_ONCE = 256


def read(context: ReadContext, source: Source) -> Iterator[Conversation]:
    return records.read(context, source, enumerate(_rows(source), 1))


def _rows(source: Source) -> Iterator[dict[str, Any]]:
    import pyarrow.parquet  # It is slow to import, and most runs never need it.

    with source.open_seekable() as stream:
        size, stored = 0, source.stored_size()
        try:
            table = pyarrow.parquet.ParquetFile(stream)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            source.check_expansion("pages", sum(group.total_byte_size for group in groups), stored)
            for batch in table.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                size += batch.nbytes  # Pages hold a repeated text only once.
                source.check_expansion("pages", size, stored)
                yield from batch.to_pylist()
        except (pyarrow.ArrowException, OverflowError) as error:
            raise source.error(f"cannot be read as Parquet ({error}). Copy it again.") from None
