"""Talk to a trained model: one post as an argument, a post a line on standard input, or,
in a terminal, a conversation."""

import argparse
import io
import signal
import sys

from serving import load
from serving.chat_session import ChatSession, list_topics, waiting_posts
from serving.client import Client, Tls
from serving.errors import run_command
from serving.model import Model, Steering
from serving.startup import number, require_folder, start_tensorflow


def parse_flags(argv: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m serving.chat", description=__doc__)
    parser.add_argument("post", nargs="*", type=_text, help="reply to this, and exit")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--model_dir", help="a run folder, its export/, or one version in that")
    source.add_argument("--server", metavar="HOST:PORT", help="a server's gRPC port")

    add = parser.add_argument_group("steering (default: as the model's config says)").add_argument
    add("--temperature", type=number(float, 0), help="0 is greedy; more gives more variety")
    add("--seed", type=number(int, 0), help="another seed gives another draw")
    add("--max_words", type=number(int, 1), help="the longest reply")
    add("--topic", type=number(int, 0), help="a number from --list_topics")
    add("--first_word", type=_text, help="start each reply with this word")

    add = parser.add_argument_group("output").add_argument
    add("--facts", action="store_true", help="add the triples that a reply copied from")
    add("--confidence", action="store_true", help="add the confidence, and whether it declined")
    add("--suggest", action="store_true", help="give up to three different replies")
    add("--list_topics", action="store_true", help="list the model's topics, and exit")

    add = parser.add_argument_group("with --server").add_argument
    add("--model_name", default="rejoinder", help="default: %(default)s")
    add("--timeout", type=number(float, 0.001, 86400), default=30, help="seconds; default: 30")
    add("--tls", action="store_true", help="use TLS; any of the next three implies it")
    add("--ca_file", help="the PEM certificates to trust, in place of the public roots")
    add("--key_file", help="this client's PEM key, for mutual TLS")
    add("--cert_file", help="this client's PEM certificate, for mutual TLS")

    flags = parser.parse_intermixed_args(argv)
    flags.steering = Steering(*(getattr(flags, name) for name in Steering._fields))
    if flags.suggest and (flags.facts or flags.steering != Steering()):
        parser.error("--suggest makes its own choices: drop --facts and the steering flags")
    if flags.suggest and flags.confidence:
        parser.error("suggestions have no confidence: drop --suggest or --confidence")
    return flags


def _text(argument: str) -> str:
    """Reads as UTF-8 the bytes that the locale could not decode, which Python has escaped."""
    return argument.encode(errors="surrogateescape").decode()


def _allow_any_script() -> None:
    """The C locale claims ASCII, whatever the terminal is. Other locales are believed."""
    for stream, errors in ((sys.stdin, "surrogateescape"), (sys.stdout, "replace")):
        if isinstance(stream, io.TextIOWrapper):
            encoding = "utf-8" if stream.encoding == "ascii" else stream.encoding
            stream.reconfigure(encoding=encoding, errors=errors)


def open_model(flags: argparse.Namespace) -> Model:
    if flags.server is None:
        require_folder(flags.model_dir)
        start_tensorflow(flags.model_dir)
        return load(_text(flags.model_dir))
    files = Tls(flags.ca_file, flags.key_file, flags.cert_file)
    tls = files if flags.tls or any(files) else None
    return Client(flags.server, flags.model_name, timeout=flags.timeout, tls=tls)


def main(argv: list[str] | None = None) -> None:
    flags = parse_flags(argv)
    model = open_model(flags)
    if flags.steering != Steering():
        model.check(flags.steering)
    session = ChatSession(model, flags.steering, flags.facts, flags.suggest, flags.confidence)
    if flags.list_topics:
        print(list_topics(model))
    elif flags.post:
        session.print_lines([" ".join(flags.post)])
    elif sys.stdin.isatty():
        session.talk()
    else:
        for posts in waiting_posts(sys.stdin.buffer):  # type: ignore[arg-type]
            session.print_lines(posts)


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `| head` ends the command quietly.
    _allow_any_script()
    run_command(main)
