import contextlib
import io
import os
import pty
import subprocess
import sys

import pytest

from serving import chat
from serving.chat_session import ChatSession, waiting_posts
from serving.errors import ServingError
from serving.model import Steering
from serving.saved_model import SavedModel
from tests.serving.parrot import FACTS

C_LOCALE = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture(scope="module")
def model(parrots):
    return SavedModel(str(parrots / "one"))


@pytest.fixture(scope="module")
def older(parrots):
    return SavedModel(str(parrots / "two"))


@pytest.fixture
def talk(monkeypatch, capsys):
    def run(session, *typed):
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(typed)))
        session.talk()
        return capsys.readouterr().out.split("you> ")[1:-1]

    return run


@pytest.fixture
def say(server, capsys):
    def run(*flags):
        chat.main(["--server", server.address, *flags])
        return capsys.readouterr().out

    return run


def test_a_pipe_gets_a_line_for_each_line_and_no_noise(run_folder):
    done = subprocess.run(
        [sys.executable, "-m", "serving.chat", "--model_dir", run_folder],
        input="\ufeffhello\r\n\n你好\nno line end".encode(),
        capture_output=True,
        check=True,
        env=C_LOCALE,
    )
    assert done.stdout.decode() == "one: hello\none: \none: 你好\none: no line end\n"
    assert done.stderr == b""


@pytest.mark.parametrize("arguments", [["café 你好"], []], ids=["argument", "typed"])
def test_the_c_locale_takes_and_prints_any_script(server, arguments):
    command = [sys.executable, "-m", "serving.chat", "--server", server.address, *arguments]
    keyboard, terminal = pty.openpty()
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, env=C_LOCALE) as process:
        os.close(terminal)
        os.write(keyboard, "café 你好\n/quit\n".encode())
        assert process.wait(120) == 0
    shown = b""
    with open(keyboard, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while chunk := screen.read(4096):
            shown += chunk
    assert "one: café 你好".encode() in shown


@pytest.mark.parametrize(("folder", "mark"), [("export", "one"), ("export/9", "two")])
def test_model_dir_may_be_an_export_or_a_version(run_folder, capsys, folder, mark):
    chat.main(["--model_dir", str(run_folder / folder), "hi", "there"])
    assert capsys.readouterr().out == f"{mark}: hi there\n"


def test_a_run_without_an_export_is_told_how_to_make_one(tmp_path):
    with pytest.raises(ServingError, match="--mode export"):
        chat.main(["--model_dir", str(tmp_path), "hi"])


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "one: glass"),
        ("--temperature 0", "one: glass t=0.0 seed=0 max=0 topic=-1 first="),
        ("--topic 0 --seed 7", "one: glass t=0.5 seed=7 max=0 topic=0 first="),
        ("--first_word no --max_words 3", "one: glass t=0.5 seed=0 max=3 topic=-1 first=no"),
        ("--suggest", "glass.\tglass!\tglass?"),
        ("--list_topics", "  0  tea, cup, milk\n  1  <i>rain</i>, cloud"),
    ],
)
def test_flags_reach_the_graph(say, flags, expected):
    assert say("glass", *flags.split()) == expected + "\n"


@pytest.mark.parametrize("steering", [[], ["--temperature=1"]])
def test_facts_follow_the_same_reply(say, steering):
    reply, facts = say("--facts", "glass", *steering).split("\t")
    assert reply + "\n" == say("glass", *steering)
    assert facts == "glass, HasProperty, fragile; glass, MadeOf, <b>sand</b>\n"


def test_an_older_export_gives_facts_only_for_its_own_reply(older):
    replies = older.explain(["glass", "same glass"])
    assert [(r.text, r.triples) for r in replies] == [
        ("two: glass", ()),
        ("two: same glass", FACTS),
    ]


def test_an_older_export_has_no_confidence(older, talk):
    assert older.card().min_confidence == 0
    session = ChatSession(older, Steering(), confidence=True)
    assert session.answer(["unsure"]) == [["two: unsure", "", "false"]]
    assert talk(session, "unsure") == ["bot> two: unsure\n"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["unsure"], ""),
        (["unsure", "--suggest"], ""),
        (["lost"], "Sorry. Ask a person."),
        (["lost", "--facts", "--confidence"], "Sorry. Ask a person.\t\t0.0000\ttrue"),
        (["hi", "--confidence"], "one: hi\t0.7500\tfalse"),
        (["a\tb\u2028c", "--suggest"], "a b c.\ta b c!\ta b c?"),
    ],
)
def test_any_reply_keeps_to_its_line_and_column(say, arguments, expected):
    assert say(*arguments) == expected + "\n"


def test_a_terminal_shows_declined_posts_and_leaves_them_out_of_the_conversation(model, talk):
    session = ChatSession(model, Steering())
    assert talk(session, "hi", "unsure", "lost") == [
        "bot> one: hi\n     confidence: 0.75\n",
        "bot> (declined)\n     confidence: 0.00\n",
        "bot> (declined) Sorry.\r\n     Ask\ta person.\n     confidence: 0.00\n",
    ]
    session.suggest = True
    assert talk(session, "unsure", "a") == ["bot> (no suggestion)\n", "bot> a.\n     a!\n     a?\n"]
    assert session.conversation == ["hi", "one: hi", "a", "a."]


def test_suggestions_have_no_confidence(say, capsys):
    with pytest.raises(SystemExit, match="2"):
        say("--suggest", "--confidence", "hi")
    assert "drop --suggest or --confidence" in capsys.readouterr().err


def test_empty_suggestions_are_skipped(say):
    assert say("--suggest", "thanks") == "thanks.\n"


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--topic=2", "no topic 2: this model has topics 0 to 1"), ("--first_word=zzz", "'zzz'")],
)
def test_steering_that_does_not_exist_is_refused(say, flag, message):
    with pytest.raises(ServingError, match=message):
        say(flag, "hi")


def test_seeds_do_not_depend_on_how_input_is_batched(model):
    whole, pieces = (ChatSession(model, Steering(seed=5)) for _ in range(2))
    posts = ["hi"] * 40
    replies = whole.answer(posts)
    assert replies == pieces.answer(posts[:3]) + pieces.answer(posts[3:])
    assert len({reply for [reply] in replies}) == 40


def test_a_conversation_survives_mistakes_and_keeps_settings(model, monkeypatch, capsys):
    typed = ["hi", "/topic 9", "/topic x", "/topic 1", "/facts", "glass", "/topic", "/facts", "bye"]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(typed)))
    ChatSession(model, Steering()).talk()
    out = capsys.readouterr().out
    assert out.count("error:") == 2
    assert "bot> one: hi\n" in out
    assert "topic=1 first=\n     facts: glass, HasProperty, fragile" in out
    assert "bot> one: bye\n" in out


def test_a_line_may_span_many_reads():
    long = "好" * 10**5
    batches = waiting_posts(io.BytesIO(f"a\n{long}\nb\nc".encode()))
    assert list(batches) == [["a"], [long, "b"], ["c"]]


def test_input_that_is_not_utf8_is_refused():
    with pytest.raises(ServingError, match="not UTF-8"):
        list(waiting_posts(io.BytesIO("café\n".encode("latin-1"))))


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("serving.chat --help", 0, "--first_word"),
        ("serving.chat --model_dir missing hi", 2, "missing is not a folder"),
        ("serving.chat --model_dir . --temperature nan", 2, "--temperature"),
        ("serving.server --help", 0, "--model_base_path"),
        ("serving.server --model_base_path missing", 2, "missing is not a folder"),
        ("tools.load --model_base_path missing", 2, "missing is not a folder"),
    ],
)
def test_help_and_flag_errors_come_before_tensorflow(command, status, message):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", *command.split()], capture_output=True, text=True
    )
    assert done.returncode == status
    assert message in done.stdout + done.stderr
    assert "tensorflow.python" not in done.stderr
    assert "Traceback" not in done.stderr
