"""What the apps' readers share."""

from collections.abc import Iterator
from contextlib import contextmanager

from trainer.data.readers.source import Source

# Folders, each with a pattern for the paths in it that belong to an export but are no chats.
OtherFiles = list[tuple[tuple[str, ...], str]]


@contextmanager
def expected_layout(source: Source, app: str) -> Iterator[None]:
    """Turns a missing field, or one of another type, into a message for the user."""
    try:
        yield
    except (AttributeError, KeyError, TypeError) as error:
        raise source.error(
            f"is not laid out as an export of {app} is ({error!r:.80}). Export it again."
        ) from None
