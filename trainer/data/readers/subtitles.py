"""SubRip subtitles. They name no speakers, so each cue is a turn, and a pause ends a scene."""

import itertools
import re
from collections.abc import Iterator

import pysubs2

from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation, ReadContext, alternating

_START = re.compile(r"\s*(\d+\s+)?\d+:\d\d:\d\d[,.]\d+ *--> ")
_PAUSE_MS = 5000
# Formatting, then what is described or sung and not said.
_NOT_SAID = re.compile(r"</?[a-zA-Z][^<>]*>|\{\\[^{}]*\}|\[[^\[\]]*\]|\([^()]*\)|♪[^♪]*♪?")
_DASH = re.compile(r"^ ?[-–—](?!\d) ?", re.M)  # It marks a change of speaker within a cue.
_LABEL = re.compile(r"[A-Z][A-Z .]{1,20}: ")


def recognises(source: Source) -> bool:
    return source.suffix == ".srt" or bool(_START.match(source.head))


def read(context: ReadContext, source: Source) -> Iterator[Conversation]:
    # One blank line for each run of them, which pysubs2 would take quadratic time over.
    lines = (line for line, _ in itertools.groupby(map(str.strip, source.lines())))
    cues = pysubs2.SSAFile.from_string("\n".join(lines), "srt", keep_html_tags=True)
    if not cues and source.head:
        raise source.error(
            "has no subtitles. Each needs a line like 00:00:01,000 --> 00:00:02,500."
        )
    scene: list[list[str]] = []
    last_end = 0
    for cue in sorted(cues, key=lambda cue: cue.start):
        said = _NOT_SAID.sub("", cue.text.replace("\\N", "\n"))
        continued, *others = (" ".join(text.split()) for text in _DASH.split(said))
        if not (continued or any(others)):
            context.dropped["sound_description"] += 1
            continue
        if scene and cue.start - last_end > _PAUSE_MS:
            yield alternating(map(" ".join, scene))
            scene = []
        if scene and _continues(scene[-1][-1], continued):
            scene[-1].append(continued)
        else:
            others.insert(0, continued)
        scene += [
            [_LABEL.sub("", text, 1) if _LABEL.match(text) else text] for text in others if text
        ]
        last_end = cue.end
    if scene:
        yield alternating(map(" ".join, scene))


def _continues(last: str, text: str) -> bool:
    """Whether a sentence runs on from one cue into the next."""
    is_open = last[-1].isalnum() or last.endswith(("...", "…"))
    return bool(text) and (last.endswith(",") or (is_open and text.lstrip(".…")[:1].islower()))
