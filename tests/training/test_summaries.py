import html

from tensorboard.plugin_util import markdown_to_safe_html

from trainer.training.summaries import markdown_table


def test_a_post_stays_text_in_tensorboard():
    post = "<b>hi</b> | ![x](http://example.org/x.png) *a* `b`"
    page = markdown_to_safe_html(markdown_table(["post"], [[post]]))
    assert not any(tag in page for tag in ("<b>", "<img", "<em>", "<code>"))
    assert f"<td>{post}</td>" in html.unescape(page)
