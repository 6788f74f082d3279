"""Makes messages of rows and records whose columns have the usual names."""

import html
import re
from collections.abc import Hashable

from trainer.data.readers.columns import plain
from trainer.data.readers.messages import MessageLog
from trainer.data.readers.roles import backstage_reason, side_of
from trainer.data.readers.source import Source
from trainer.data.readers.splits import split_named
from trainer.data.readers.turns import Message, ReadContext

_TRUTH = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso"], False),
}
_DIRECTIONS = {
    **{word: "customer" if is_inbound else "agent" for word, is_inbound in _TRUTH.items()},
    **dict.fromkeys(["in", "inbound", "incoming"], "customer"),
    **dict.fromkeys(["out", "outbound", "outgoing"], "agent"),
}
_NOTE = re.compile(r"(internal|private)(note|comment|message)?|note(and\w+)?|whisper")
_NOTICES = ("service", "event", "activity", "notification")
_MEDIA = ("image", "photo", "video", "audio", "voice", "sticker", "file", "attachment", "media")
_NUMBER = re.compile(r"\d{1,20}([.,]\d{1,20})?([eE]\+?\d\d?)?")
_NO_LINK = ("", "null", "none", "nan", "na", "-1")


class MessageFields:
    """Each row is given as its cells by their roles in `dialogue_columns`."""

    def __init__(self, context: ReadContext, source: Source) -> None:
        self.log = MessageLog(context, source)
        self._options = context.options
        self._source = source
        self._is_tweets = False
        self._numbers: list[float] = []  # The first turn number and the last.
        self._restarts = 0

    def note_columns(self, names: dict[str, str]) -> None:
        """Takes what the columns' names, by role, say about the whole log."""
        if name := names.get("time") or names.get("date") or names.get("number"):
            self.log.times.name = name
        self.log.is_tree |= "parent" in names
        has_notes = "public" in names or "private" in names
        self.log.is_help_desk |= has_notes and not self._options.speaker_column
        self._is_tweets |= bool(re.search("tweet|status", names.get("parent", "").lower()))

    def add(self, row: dict[str, str], line: int | None, split: str | None = None) -> None:
        """Adds a row of a log. `split` is that of the section that the row stands in."""
        message, stated = self.message(row, line), split_named(row.get("split")) or split
        if not (message.text or message.speaker) and row.keys() & {"speaker", "role"}:
            message.not_speech = message.not_speech or "empty_row"  # Such as a line of totals.
        chat: Hashable = (row.get("conversation"), split)
        if "conversation" not in row:
            chat = (self._conversation_number(row.get("number", "")), stated)
        elif not row["conversation"]:
            raise self._source.error(
                "a message has no conversation id. Fill in that column on every row.", line
            )
        self.log.add(message, chat, stated, is_delimited="conversation" in row)

    def start_chat(self) -> None:
        """Parts the rows that follow from those before, where no column does."""
        self._restarts += 1

    def message(self, row: dict[str, str], line: int | None) -> Message:
        text = row.get("text", "").replace("_comma_", ",")  # As EmpatheticDialogues spells it.
        if len(row) == 2 and (
            speaker := row.get("role") or row.get("speaker")
        ):  # Most have no more.
            return Message(speaker, text, role=speaker if "role" in row else "")
        link = _id(row.get("parent") or row.get("link", ""))
        return Message(
            speaker=row.get("speaker") or row.get("role", ""),
            text=html.unescape(text) if self._is_tweets else text,
            time=self._time(row),
            not_speech=self._not_speech(row, line),
            id=_id(row.get("id", "")),
            reply_to="" if link.lower() in _NO_LINK or "id" not in row else link,
            role="" if self._options.speaker_column else _role(row),
        )

    def _conversation_number(self, turn: str) -> int:
        """With no conversation column, a conversation begins where the turn numbers start again."""
        if turn := _number(turn):
            first, last = self._numbers or [float(turn)] * 2
            self._restarts += first == float(turn) < last
            self._numbers = [first, float(turn)]
        return self._restarts

    def _time(self, row: dict[str, str]) -> str:
        time, date, number = row.get("time", ""), row.get("date", ""), row.get("number", "")
        # A turn number is the surer order, but only times show where an undivided log falls silent.
        prefers_time = self._options.time_column or ("conversation" not in row and (time or date))
        if not prefers_time and (number := _number(number)):
            return number
        if date and time and (len(time) < 6 or ":" in time[:3]):  # Only the time of day.
            return f"{date.removesuffix(' 00:00:00')} {time}"
        if "time" in row or "date" in row:
            return time or date
        return _number(row.get("position", ""))

    def _not_speech(self, row: dict[str, str], line: int | None) -> str:
        kind = plain(row["kind"]) if "kind" in row else ""
        is_hidden = self._flag(row, "public", line) is False or self._flag(row, "private", line)
        if is_hidden or (kind and _NOTE.fullmatch(kind)):
            return "internal_note"
        if _TRUTH.get(row.get("deleted", "").lower()):
            return "deleted_message"
        if kind in _NOTICES:
            return "service_message"
        if row.get("text"):
            return ""
        if row.get("tool_call"):
            return "tool_message"
        return "media" if "attachments" in row or kind in _MEDIA else "service_message" * bool(kind)

    def _flag(self, row: dict[str, str], role: str, line: int | None) -> bool | None:
        """A note that is taken for speech would be learnt, so an unknown value is not guessed."""
        if not (cell := row.get(role, "").lower()):
            return None
        if cell in ("public", "private", "internal"):
            return (cell == "public") == (role == "public")
        if cell not in _TRUTH:
            problem = f"{cell[:30]!r} does not say whether the message is {role}."
            raise self._source.error(f"{problem} Write true or false in that column.", line)
        return _TRUTH[cell]


def _role(row: dict[str, str]) -> str:
    for name in (row.get("role"), row.get("kind")):
        if name and (side_of(name) or backstage_reason(name)):
            return name
    return _DIRECTIONS.get(row.get("inbound", "").lower(), "")


def _number(cell: str) -> str:
    """The cell with a decimal point, if it is a number."""
    return cell.replace(",", ".") if _NUMBER.fullmatch(cell) else ""


def _id(cell: str) -> str:
    """pandas writes ids as 2.0 in a column that has gaps."""
    return cell[:-2] if cell.endswith((".0", ",0")) else cell
