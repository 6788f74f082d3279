import re

import pytest
from playwright.sync_api import expect

from tests.browser import browser, page  # noqa: F401
from tests.tools.judge.pages import press, ready, served, sign_in
from tests.tools.sense.studies import labels_by, study_of
from tools.sense.study import REAL_SPEAKER, Draw, Item, Labeller, SenseStudy

ANNA = Labeller("anna", "people")


@pytest.fixture
def labelling(tmp_path):
    study = study_of(tmp_path, [[0, 1, 2], [2, 0, 1]], ["<b>Hi</b>", "Hello.", "One\ntwo"])
    with served(tmp_path) as (url, _):
        yield study, url


def test_a_labeller_labels_blind_and_goes_on_after_a_reload(page, labelling):  # noqa: F811
    study, url = labelling
    assert not re.search("alpha|beta|speaker", page.request.get(url + "sheet?judge=a").text())
    sign_in(page, url, "Anna")
    turns = page.locator("#turns li").all_inner_texts()
    assert turns == ["A\n<b>Hi</b>", "B\nHello.", "A\nOne\ntwo"]
    press(page, "0")
    sign_in(page, url, "anna")
    expect(page.get_by_role("status")).to_have_text("anna: reply 2 of 6")
    press(page, "Backspace")
    expect(page.locator("[aria-pressed=true]")).to_contain_text("Not sensible")
    for _ in range(6):
        press(page, page.locator("#reply").inner_text()[-1])
    expect(page.get_by_role("heading")).to_contain_text("Thank you")
    assert study.labels() == {ANNA: labels_by(study)}


def test_one_gesture_gives_one_label(page, labelling):  # noqa: F811
    study, url = labelling
    sign_in(page, url, "Anna")
    button = page.locator("[data-answer='2']")
    button.dblclick(delay=100)
    expect(page.get_by_role("status")).to_have_text("anna: reply 2 of 6")
    ready(page)
    page.keyboard.press("Space")
    button.focus()
    for _ in range(3):  # Held down.
        page.keyboard.down("Enter")
        page.wait_for_timeout(500)
    page.keyboard.up("Enter")
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("status")).to_have_text("anna: reply 3 of 6")
    assert len((study.folder / "labels.jsonl").read_text().splitlines()) == 2


def test_the_question_stays_on_a_small_screen_and_an_empty_reply_shows(page, tmp_path):  # noqa: F811
    item = Item(["Earlier."] * 30 + ["Last."], ["Long. " * 900, ""], [0, 1])
    SenseStudy.begin(tmp_path, Draw("test", ["run", REAL_SPEAKER], ["", ""], [item]))
    page.set_viewport_size({"width": 640, "height": 360})
    with served(tmp_path) as (url, _):
        sign_in(page, url, "Anna")
        shown = set()
        for _ in item.replies:
            for part in (page.get_by_text("Last."), page.locator("#labels")):
                expect(part).to_be_in_viewport(ratio=0.95)
            top = page.locator("#reply").bounding_box()["y"]
            assert 0 < top < page.locator("#labels").bounding_box()["y"] - 20
            shown.add(page.locator("#reply").inner_text()[:10])
            press(page, "0")
    assert shown == {"Long. Long", "(no reply)"}


def test_a_hung_server_is_shown_and_the_page_stays(page, labelling):  # noqa: F811
    sign_in(page, labelling[1], "Anna")
    page.route("**/judgement", lambda _: None)
    ready(page)
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("Waiting")
    expect(page.get_by_role("alert")).to_contain_text("Not saved", timeout=15_000)
    expect(page.get_by_role("status")).to_have_text("anna: reply 1 of 6")
