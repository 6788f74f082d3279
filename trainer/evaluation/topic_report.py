"""What topic discovery found, for the run folder and TensorBoard."""

from base64 import b64encode
from collections.abc import Callable
from html import escape
from string import punctuation
from typing import NamedTuple

from trainer.evaluation.topic_plots import plot_topics
from trainer.features.topics import Topics

_HEADINGS = ["topic", "replies", "share", "key words", "typical replies"]
# No dialect of Markdown or HTML reads a character reference as markup.
_REFERENCES = {ord(mark): f"&#{ord(mark)};" for mark in punctuation if mark not in ",'?"}
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Topics</title>
<style>
body {{ font: 15px/1.4 sans-serif; max-width: 80rem; margin: 2rem auto; padding: 0 1rem }}
img {{ width: 26rem; max-width: 100% }}
table {{ border-collapse: collapse; width: 100% }}
th, td {{ border-top: 1px solid #ccc; padding: .4rem .6rem; text-align: left; vertical-align: top }}
</style>
<h1>Topics</h1>
<p>{summary}</p>
{images}
<table>
{rows}
</table>
</html>
"""


class TopicReport(NamedTuple):
    figures: dict[str, bytes]  # PNGs by name.
    markdown: str
    html: str  # One page that needs no other file.


def topic_report(topics: Topics) -> TopicReport:
    figures = plot_topics(topics)
    return TopicReport(figures, _markdown(topics), _html(topics, figures))


def _summary(topics: Topics) -> str:
    return (
        f"{'Cosine' if topics.cosine else 'Euclidean'} k-means with k = {len(topics.sizes)} on "
        f"{topics.sizes.sum():,} training replies. The mean silhouette is "
        f"{topics.shown_silhouettes.mean():.3f} on a sample of {len(topics.shown_topics):,}."
    )


def _rows(topics: Topics, quote: Callable[[str], str]) -> list[list[str]]:
    return [
        [
            str(topic),
            f"{size:,}",
            f"{size / topics.sizes.sum():.1%}",
            quote(topics.key_words[topic]),
            "<br>".join(map(quote, topics.typical_replies[topic].splitlines())),
        ]
        for topic, size in enumerate(topics.sizes)
    ]


def _markdown(topics: Topics) -> str:
    body = _rows(topics, lambda text: text.translate(_REFERENCES))
    lines = [f"| {' | '.join(row)} |" for row in [_HEADINGS, ["---"] * len(_HEADINGS), *body]]
    return "\n".join([_summary(topics), "", *lines, ""])


def _html(topics: Topics, figures: dict[str, bytes]) -> str:
    images = [
        f'<img alt="{name}" src="data:image/png;base64,{b64encode(png).decode()}">'
        for name, png in figures.items()
    ]
    rows = [f"<tr><th>{'<th>'.join(_HEADINGS)}"]
    rows += [f"<tr><td>{'<td>'.join(row)}" for row in _rows(topics, escape)]
    return _PAGE.format(summary=_summary(topics), images="\n".join(images), rows="\n".join(rows))
