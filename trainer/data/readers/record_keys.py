"""What the keys of a JSON, YAML or Parquet record stand for."""

from typing import NamedTuple

from trainer.data.readers.columns import Columns, plain
from trainer.data.readers.dialogue_columns import TURN_LISTS
from trainer.errors import InputError

# Lists whose items may have a "text", but are parts of one message.
_MESSAGE_PARTS = "attachments embeds blocks files reactions mentions entities textentities tools"


class RecordKeys(NamedTuple):
    """Each key is spelled as the record spells it."""

    as_row: dict[str, str]  # By role, if the record is a pair or a message in a log.
    doubt: InputError | None  # Why `as_row` is empty, if it is ambiguous.
    as_turn: dict[str, str]  # By role, if it can be a message in a conversation's own list.
    turn_lists: list[str]  # Usual names for a list of turns.
    others: list[str]  # The keys under which turns could lie all the same.
    replies: str | None  # The answers to this message, if they are nested in it.
    split: str | None


def record_keys(rows: Columns, turns: Columns, chosen: str, keys: tuple[object, ...]) -> RecordKeys:
    names = [key for key in keys if isinstance(key, str)]
    spelled = {plain(key): key for key in names}

    def present(wanted: list[str]) -> list[str]:
        return [spelled[name] for name in wanted if name in spelled]

    def by_role(columns: Columns) -> dict[str, str]:
        return {role: names[index] for role, index in (columns.match(names) or {}).items()}

    as_turn, parts = by_role(turns), present(_MESSAGE_PARTS.split())
    try:
        as_row, doubt = by_role(rows), None
    except InputError as error:  # Two keys that fit one role do no harm in a turn or a wrapper.
        as_row, doubt = {}, error
    return RecordKeys(
        as_row=as_row,
        doubt=doubt,
        as_turn=as_turn,
        turn_lists=present([plain(chosen)] if chosen else TURN_LISTS.split()),
        others=[] if chosen else [key for key in names if key not in parts],
        replies=next(iter(present(["replies", "children"])), None),
        split=spelled.get("split"),
    )
