"""Serves a study's page, and works it as a judge would."""

import re
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect


@contextmanager
def served(folder):
    """The page's address, and the process."""
    command = [sys.executable, "-m", "tools.judge", "--out", str(folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0], process
        finally:
            process.kill()


def sign_in(tab, url, name):
    tab.goto(url)
    tab.get_by_label("Your name").fill(name)
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("status")).to_contain_text(" of ")


def ready(tab):
    expect(tab.locator("[data-answer]").first).to_have_attribute("aria-disabled", "false")


def press(tab, key):
    ready(tab)
    before = tab.locator("#progress").evaluate("bar => bar.value")
    tab.keyboard.press(key)
    expect(tab.locator("#progress")).not_to_have_js_property("value", before)
