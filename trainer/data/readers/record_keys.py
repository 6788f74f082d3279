"""What the keys of a JSON or YAML record stand for."""

from typing import NamedTuple

from trainer.data.readers.columns import Columns

_TURN_LISTS = "turns messages conversations conversation dialog dialogue utterances content"


class RecordKeys(NamedTuple):
    """Each is a key as the record spells it, or None if the record has no such key."""

    columns: dict[str, str]  # By role, if the record is like a table's row.
    turn_lists: list[str]
    split: str | None
    text: str | None
    speaker: str | None
    tool_call: str | None


def record_keys(known: Columns, keys: tuple[str, ...]) -> RecordKeys:
    spelled = {key.lower(): key for key in keys}

    def present(names: str) -> list[str]:
        return [spelled[name] for name in names.split() if name in spelled]

    def first(names: str) -> str | None:
        return next(iter(present(names)), None)

    return RecordKeys(
        columns={role: keys[index] for role, index in (known.match(keys) or {}).items()},
        turn_lists=present(_TURN_LISTS),
        split=first("split"),
        text=first("content value text message utterance"),
        speaker=first("role from speaker sender author agent"),
        tool_call=first("tool_calls function_call"),
    )
