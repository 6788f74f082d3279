import re
from dataclasses import replace
from html import unescape

from tensorboard.plugin_util import markdown_to_safe_html

from tests.data.corpora import FIVE_PAIRS
from tests.features.test_topics import discovered
from trainer.evaluation.topic_report import topic_report

MARKUP = "<img src=x> | *a* [b](c) `d` &amp; \\ {e} 你好"


def test_users_text_stays_text():
    topics, _ = discovered(FIVE_PAIRS, count=2)
    report = topic_report(replace(topics, key_words=[MARKUP] * 2, typical_replies=[MARKUP] * 2))
    for page in (markdown_to_safe_html(report.markdown), report.html):
        cells = [unescape(cell).strip() for cell in re.findall("<td>([^<]*)", page)]
        assert len(cells) == 10 and cells.count(MARKUP) == 4
    assert report.html.count("<img") == report.html.count("data:image/png") == 3


def test_one_topic_can_be_drawn():
    figures = topic_report(discovered([("hi", "hi")])[0]).figures
    assert [image[:4] for image in figures.values()] == [b"\x89PNG"] * 3
