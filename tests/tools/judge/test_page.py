import re
import subprocess
from typing import NamedTuple

import pytest
from playwright.sync_api import expect

from tests.browser import browser, page  # noqa: F401
from tests.tools.judge.pages import press, ready, served, sign_in
from tools.judge.study import Item, Study

GOOD, BAD = "<b>good</b>", "<img src=x> bad"
ITEMS = [Item(f"<i>post</i> {n}", [GOOD, BAD], "high", same=False) for n in range(4)]


class Judging(NamedTuple):
    study: Study
    url: str
    process: subprocess.Popen


@pytest.fixture
def judging(tmp_path):
    study = Study.begin(tmp_path, ["ccm", "seq2seq"], ITEMS)
    with served(tmp_path) as (url, process):
        yield Judging(study, url, process)


def prefer(tab, reply):
    press(tab, "ArrowLeft" if tab.locator("#left").inner_text() == reply else "3")


def test_two_judges_by_keyboard(page, judging):  # noqa: F811
    sign_in(page, judging.url, "Anna")
    expect(page.locator("#post")).to_contain_text("<i>post</i>")
    expect(page.locator("b, i, img")).to_have_count(0)
    prefer(page, BAD)
    assert list(judging.study.judgements().values()) == ["loss"]
    press(page, "Backspace")
    expect(page.locator("[aria-pressed=true]")).to_contain_text(BAD)
    prefer(page, GOOD)

    sign_in(page, judging.url, " anna ")
    expect(page.get_by_role("heading")).to_have_text("Which is more informative?")
    press(page, "ArrowDown")
    for _ in ITEMS[1:]:
        prefer(page, GOOD)
        press(page, "2")
    expect(page.get_by_role("heading")).to_contain_text("Thank you")

    sign_in(page, judging.url, "Ben")
    prefer(page, GOOD)
    judging.process.terminate()
    printed = judging.process.communicate(timeout=30)[0].replace(" ", "")
    assert "|all|4|0|0|100.0%|0.12|100.0%|" in printed
    assert "|all|0|0|4|" in printed
    assert "anna8,ben1" in printed

    ready(page)
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    expect(page.get_by_role("status")).to_have_text("ben: pair 1 of 4")


def test_the_calls_are_blind_and_take_only_this_studys_judgements(page, judging):  # noqa: F811
    get, url = page.request.get, judging.url
    sheet = get(url + "sheet?judge=anna")
    assert not re.search(f"ccm|seq2seq|{judging.study.secret}", sheet.text())
    assert get(url + "sheet?judge=").status == 400
    assert get(url + "sheet?judge=anna", headers={"Host": "other.invalid"}).status == 403

    good = {"study": sheet.json()["study"], "judge": "anna", "answer": "tie"}
    good |= {"item": 1, "criterion": "appropriateness"}

    def status(change, **options):
        return page.request.post(url + "judgement", data=good | change, **options).status

    for change in [{"item": 4}, {"item": True}, {"answer": "up"}, {"criterion": []}, {"judge": 3}]:
        assert status(change) == 400
    assert status({"study": "older"}) == 409
    assert status({}, headers={"Content-Type": "text/plain"}) == 415
    assert not judging.study.judgements()
    assert status({}) == 204


def test_a_long_conversation_leaves_the_replies_in_view(page, tmp_path):  # noqa: F811
    turns = [f"<i>turn</i> {n}" for n in range(30)]
    Study.begin(tmp_path, ["a", "b"], [Item("\x1e".join(turns), [GOOD, BAD], "high", same=False)])
    with served(tmp_path) as (url, _):
        sign_in(page, url, "Anna")
        expect(page.locator("#post")).to_have_text(turns[-1])
        expect(page.locator(".turn")).to_have_count(29)
        expect(page.locator(".turn").last).to_have_text(f"B{turns[-2]}")
        for part in (".turn:last-child", "#post", "#choices"):
            expect(page.locator(part)).to_be_in_viewport()
        press(page, "ArrowDown")
