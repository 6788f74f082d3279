import io
import shutil
import sys

import pytest

import serving
from serving import client as client_module
from serving.chat_session import ChatSession
from serving.client import Client
from tests.serving.parrot import publish
from tests.serving.running import running, wait_for

TALK = ["a", "b", "c", "d", "e"]


class Recording(Client):
    def __init__(self, address):
        super().__init__(address)
        self.calls = []

    def _call(self, signature, inputs):
        self.calls.append(signature)
        return super()._call(signature, inputs)


@pytest.fixture(scope="module")
def model(parrots):
    return serving.load(parrots / "three")


def said(model, post):
    return model.reply([post])[0].text.replace("\x1e", "|")


def test_every_method_sends_the_turns_that_the_model_reads(model):
    posts, sent = ["hi", TALK, ("a", "b"), "\x1e".join(TALK)], ["hi", "c|d|e", "a|b", "c|d|e"]
    sent = [post.replace("|", "\x1e") for post in sent]
    for method in (model.reply, model.explain, model.generate):
        assert [reply.text.split(" ")[1] for reply in method(posts)] == sent
    assert [first for first, *_ in model.suggest(posts)] == [f"{post}." for post in sent]
    assert [-score.log_prob for score in model.score(posts, ["ok"] * 4)] == [2, 5, 3, 5]


def test_a_separator_inside_a_turn_does_not_split_it(model):
    assert said(model, ["a", "b\x1ec", "d\x1ee"]) == "three: a|b c|d e"


def test_an_older_export_gets_only_the_last_turn(parrots):
    older = serving.load(parrots / "two")
    assert older.card().history_turns == 0
    assert said(older, TALK) == said(older, "a\x1ee") == "two: e"


@pytest.mark.parametrize("post", [[], None, 3, b"hi", ["a", None], [["a"]], {"role": "user"}])
def test_what_is_no_post_is_refused(model, post):
    with pytest.raises(serving.ServingError, match="must be"):
        model.reply([post])


def test_the_client_asks_once_and_follows_a_new_version_and_a_rollback(base, parrots, monkeypatch):
    monkeypatch.setattr(client_module, "_CARD_SECONDS", 600)
    with running(f"--model_base_path={base}") as server, Recording(server.address) as client:

        def in_service(version):
            return server.fetch("/healthz")[1]["models"]["rejoinder"] == [version]

        assert [said(client, post) for post in ("e", TALK, TALK)] == ["one: e"] * 3
        assert client.calls == ["serving_default", "describe", *["serving_default"] * 2]
        publish(parrots / "three", base, 2)
        wait_for(lambda: in_service(2))
        assert said(client, TALK) == "three: c|d|e"
        client.calls.clear()
        assert said(client, TALK) == "three: c|d|e"
        assert client.calls == ["serving_default"]
        shutil.rmtree(base / "2")
        wait_for(lambda: in_service(1))
        assert said(client, TALK) == "one: e"


def test_a_card_is_not_trusted_for_ever(server, monkeypatch):
    monkeypatch.setattr(client_module, "_CARD_SECONDS", -1)
    with Recording(server.address) as client:
        for _ in range(2):
            client.calls.clear()
            said(client, TALK)
            assert client.calls[0] == "describe"


def test_a_terminal_keeps_the_conversation_until_new(model, monkeypatch, capsys):
    typed = ["a", "/topic 9", "b", "/new", "fail", "c"]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(typed)))
    ChatSession(model, serving.Steering()).talk()
    lines = capsys.readouterr().out.replace("\x1e", "|").split("\n")
    replies = [line.partition("bot> ")[2] for line in lines if "bot> " in line]
    assert replies == ["three: a", "three: a|three: a|b", "three: c"]


def test_piped_lines_stay_independent(model, capsys):
    session = ChatSession(model, serving.Steering())
    session.print_lines(["a", "b"])
    session.print_lines(["c"])
    assert capsys.readouterr().out == "three: a\nthree: b\nthree: c\n"
