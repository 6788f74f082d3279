"""WhatsApp's export: "date, time - Name: text" on Android, "[date, time] Name: text" on iOS."""

import re
from collections.abc import Iterator

from trainer.data.readers.apps.layout import OtherFiles
from trainer.data.readers.messages import MessageLog
from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation, Message, ReadContext

_MARK = "\u200e"  # iOS starts what it writes itself with this invisible mark, in any language.
_INVISIBLE = dict.fromkeys(map(ord, "\u200e\u200f\u202a\u202b\u202c\u2066\u2068\u2069"))
_DATE = r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}"
_CLOCK = r"(?P<hour>\d\d?)(?:[:.]| h )(?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
_WORDS = r"[^\d\]\t:;|\"–-]"  # Such as "PM", "klo" or "오후".
_END = r"(?(bracket)\]:? |(?: [-–]|:) )"
_STAMPS = [
    re.compile(rf" ?(?P<bracket>\[)?{stamp}{_END}")
    for stamp in (
        rf"(?P<date>{_DATE})(?P<before>{_WORDS}{{1,16}}){_CLOCK}(?P<after>(?:(?!,){_WORDS}){{0,16}}?)",
        rf"(?P<before>){_CLOCK}(?P<after>{_WORDS}{{1,16}})(?P<date>{_DATE})",
    )
]
_EARLY = re.compile(
    r"a\.?\s?m|vorm|morgens|nachts|manhã|madrugada|öö|π\.?μ|上午|凌晨|清晨|早上|午前|오전|ص|पूर्व",
    re.I,
)
_LATE = re.compile(
    r"p\.?\s?m|nachm|(?<!vor)mittags|abends|tarde|noite|ös|μ\.?μ|下午|中午|晚|午後|오후|م|अपर", re.I
)
_SPEAKER = re.compile(r'([^:"“”«„]{1,80}):(?: |$)')
_MEDIA = re.compile(
    r"<[^<>\d]{3,60}>|<[^<>:]{1,30}: [^<>]+>"
    r"|[A-Z]{3}-\d{8}-WA\d+\.\w* \([^()]+\)|.+ \(file attached\)"
)
_EDITED = re.compile(r" ?<[^<>]{0,40}(edit|bearbeitet|modifi|bewerkt|измен)[^<>]{0,20}>$")
_DELETED = re.compile(
    r"(This message was deleted|You deleted this message|Diese Nachricht wurde gelöscht"
    r"|Du hast diese Nachricht gelöscht|Se eliminó este mensaje|Eliminaste este mensaje"
    r"|Ce message a été supprimé|Vous avez supprimé ce message|Mensagem apagada)\.?"
)
_NOTICE = re.compile(
    r"null$|Missed (voice|video) call$|POLL:$|location: https:|live location shared$"
)


def recognises(source: Source) -> bool:
    lines = [line[:200].translate(_INVISIBLE) for line in source.head.split("\n", 30)[:30]]
    stamps = [(line, _stamp(line.lstrip('"'))) for line in lines if line.strip()]
    is_early = any(stamp for _, stamp in stamps[:1]) or sum(bool(s) for _, s in stamps) * 2 > len(
        stamps
    )
    return is_early and any(
        stamp and _SPEAKER.match(stamp.string, stamp.end()) for _, stamp in stamps
    )


def other_files(chat: Source) -> OtherFiles:
    """WhatsApp's archive, or the folder that it unpacks to, holds one chat and what was sent."""
    folder = chat.parts[:-1]
    is_own = folder and re.search("whatsapp.+", folder[-1], re.I) and chat.suffix == ".txt"
    is_named = chat.filename == "_chat.txt" or (
        is_own and folder[-1].startswith(chat.parts[-1][:-4])
    )
    return [(folder, ".*" if is_own and is_named else r"000\d{5}-.*|[A-Z]{3}-\d{8}-WA\d.*")]


def read(context: ReadContext, source: Source) -> Iterator[Conversation]:
    log = MessageLog(context, source)
    log.times.is_sorted = True  # Times are local, so they go back when the phone travels.
    for time, lines in _entries(context, source):
        log.add(_message(time, lines))
    return log.conversations()


def _stamp(line: str) -> re.Match[str] | None:
    return _STAMPS[0].match(line) or _STAMPS[1].match(line)


def _entries(context: ReadContext, source: Source) -> Iterator[tuple[str, list[str]]]:
    """Each message's time and lines. A line with no stamp continues the message before it."""
    time, lines = "", list[str]()
    style: object = None
    for number, line in source.filled_lines():
        start = line[:100]
        visible = start if start.isascii() else start.translate(_INVISIBLE)
        stamp = _stamp(visible)
        style = style or (stamp and (stamp.re, stamp["bracket"]))
        # A stamp in another style was pasted into a message.
        if stamp and style == (stamp.re, stamp["bracket"]):
            if lines:
                yield time, lines
            time, lines = _time(stamp), [_after(line, stamp.end())]
        elif line.startswith('"') and _stamp(visible[1:]):
            raise source.error("was quoted by a spreadsheet. Use WhatsApp's own .txt file.", number)
        elif lines:
            lines.append(line)
        else:
            context.dropped["title_row"] += 1
    if lines:
        yield time, lines


def _after(line: str, count: int) -> str:
    """What follows the first `count` visible characters, and any mark that starts the line."""
    end = count
    while (seen := len(line[:end].translate(_INVISIBLE))) < count:
        end += count - seen
    return _MARK * line.startswith(_MARK) + line[end:]


def _time(stamp: re.Match[str]) -> str:
    hour, words = int(stamp["hour"]), stamp["before"] + stamp["after"]
    if len(words) > 2 or not words.isascii():
        is_late = bool(_LATE.search(words))
        hour = hour % 12 + 12 * is_late if is_late or _EARLY.search(words) else hour
    return f"{stamp['date']} {hour}:{stamp['minute']}:{stamp['second'] or '00'}"


def _message(time: str, lines: list[str]) -> Message:
    if not (named := _SPEAKER.match(lines[0])):
        return Message("", "", not_speech="service_message")
    first, reason = lines[0][named.end() :].strip(), "media"
    plain = first.translate(_INVISIBLE)
    if _DELETED.fullmatch(plain):
        first, reason = "", "deleted_message"
    elif _MEDIA.fullmatch(plain):
        first = ""
    elif _MARK in first and (lines[0].startswith(_MARK) or plain.endswith(" omitted")):
        first = "" if " • " in first else first.partition(_MARK)[0]  # Any caption comes first.
    elif first.startswith(_MARK) or _NOTICE.match(first):
        return Message("", "", not_speech="service_message")
    text = "\n".join([first, *lines[1:]]).strip()
    if text.endswith(">"):
        said, mark, note = text.rpartition(_MARK + "<")
        text = said if mark and len(note) < 200 else _EDITED.sub("", text)
    text = text.translate(_INVISIBLE).strip()
    speaker = named[1].translate(_INVISIBLE).strip("~\u202f ")
    return Message(speaker, text, time, "" if text else reason)
