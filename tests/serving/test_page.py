import pytest
from playwright.sync_api import expect

from tests.browser import browser, page  # noqa: F401
from tests.serving.parrot import publish
from tests.serving.running import running


@pytest.fixture
def chat(page, server):  # noqa: F811
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(server.url)
    expect(page.locator("#about")).to_have_text("parrot model", timeout=30000)
    yield page
    assert all(url.startswith(server.url) for url in requested)


def send(chat, post):
    chat.get_by_label("Post").fill(post)
    chat.get_by_role("button", name="Send").click()


def test_controls_steer_the_reply_and_reset(chat):
    chat.get_by_label("Show the facts used").uncheck()
    chat.locator("#temperature").fill("1.2")
    chat.locator("#topic").select_option("1")
    chat.get_by_label("First word").fill("well")
    send(chat, "glass")
    expect(chat.locator(".reply")).to_contain_text("t=1.2")
    expect(chat.locator(".reply")).to_contain_text("topic=1 first=well")
    expect(chat.locator(".note")).to_have_text("Topic 1: <i>rain</i>, cloud")
    expect(chat.locator(".suggestion")).to_have_text(["glass.", "glass!", "glass?"])
    expect(chat.locator(".fact")).to_have_count(0)

    chat.get_by_role("button", name="Reset controls").click()
    send(chat, "hi")
    expect(chat.locator(".reply").last).to_have_text("one: hi")


def test_posts_replies_and_facts_stay_text(chat):
    post = "<img src=x onerror=alert(1)> glass"
    send(chat, post)
    expect(chat.locator(".post")).to_have_text(post)
    expect(chat.locator(".reply")).to_have_text(f"one: {post}")
    expect(chat.locator(".fact").last).to_have_text("Fact: glass, MadeOf, <b>sand</b>")
    expect(chat.locator("img, b, i")).to_have_count(0)


def test_an_unknown_first_word_is_explained_and_the_post_is_kept(chat):
    chat.get_by_label("First word").fill("zzz")
    send(chat, "hello")
    expect(chat.get_by_role("alert")).to_contain_text("cannot start with “zzz”")
    expect(chat.get_by_label("Post")).to_have_value("hello")
    expect(chat.locator(".reply")).to_have_count(0)


def test_empty_suggestions_are_skipped(chat):
    send(chat, "thanks")
    expect(chat.locator(".suggestion")).to_have_text(["thanks."])


def test_a_declined_post_gets_a_note_and_no_empty_bubble(chat):
    send(chat, "unsure")
    expect(chat.locator(".confidence")).to_have_text("Declined, confidence 0.00")
    expect(chat.locator(".reply, .suggestions")).to_have_count(0)


def test_an_older_export_shows_facts_only_for_its_own_reply(page, parrots, tmp_path):  # noqa: F811
    publish(parrots / "two", tmp_path, 1)
    with running(f"--model_base_path={tmp_path}") as server:
        page.goto(server.url)
        for post, facts in [("glass", 0), ("same glass", 2)]:
            send(page, post)
            expect(page.locator(".reply").last).to_have_text(f"two: {post}", timeout=30000)
            expect(page.locator(".fact")).to_have_count(facts)


def test_the_conversation_is_kept_until_a_new_one_starts(page, parrots, tmp_path):  # noqa: F811
    def reply_to(post):
        count = page.locator(".reply").count()
        send(page, post)
        expect(page.locator(".reply")).to_have_count(count + 1, timeout=30000)
        return page.locator(".reply").last.text_content().replace("\x1e", "|")

    publish(parrots / "three", tmp_path, 1)
    with running(f"--model_base_path={tmp_path}") as server:
        page.goto(server.url)
        assert reply_to("a") == "three: a"
        assert reply_to("b") == "three: a|three: a|b"
        assert reply_to("c") == "three: b|three: a three: a b|c"
        page.get_by_role("button", name="New conversation").click()
        expect(page.get_by_role("log")).to_contain_text("the last 3 turns")
        expect(page.locator(".post, .reply")).to_have_count(0)

        send(page, "slow")
        page.get_by_role("button", name="New conversation").click()
        assert reply_to("d") == "three: d"
