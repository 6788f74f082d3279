"""The command itself, mostly as one process that the tests use in turn. The last one stops it."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from serving.client import Client
from serving.errors import ServingError
from serving.server.__main__ import check_port
from tests.serving.parrot import publish
from tests.serving.running import PREDICT, Ports, wait_for
from tools.load import POSTS, free_ports, longest_wait, send

EXPECTED = {post: f"one: {post}" for post in POSTS}


class Started(NamedTuple):
    process: subprocess.Popen
    ports: Ports
    base: Path


@contextmanager
def command(base, *flags):
    ports = Ports(*free_ports(2))
    words = [sys.executable, "-m", "serving.server", f"--model_base_path={base}", *ports.flags]
    with subprocess.Popen(
        [*words, *flags], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            wait_for(lambda: ports.listening() or process.poll() is not None)
            yield Started(process, ports, base)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def started(parrots, tmp_path_factory):
    base = tmp_path_factory.mktemp("export")
    publish(parrots / "one", base, 1)
    with command(base) as server:
        yield server


def unanswered_rows(ports):
    lines = ports.fetch("/monitoring/prometheus/metrics")[1].splitlines()
    return next(float(x.split()[1]) for x in lines if x.startswith("rejoinder_queued_rows "))


def test_a_stuck_model_does_not_keep_it_from_stopping(base):
    with (
        ThreadPoolExecutor() as pool,
        command(base, "--drain_seconds=1") as (process, ports, _),
        Client(ports.address, timeout=500) as client,
    ):
        calls = [
            pool.submit(client.reply, ["stuck"]),
            pool.submit(ports.fetch, PREDICT, {"instances": ["stuck"]}),
        ]
        wait_for(lambda: unanswered_rows(ports) == 2)
        process.terminate()
        assert process.wait(60) == 0
        assert all(call.exception() for call in calls)


def test_it_listens_on_loopback_only(started):
    sockets = psutil.Process(started.process.pid).net_connections()
    assert {s.laddr.ip.removeprefix("::ffff:") for s in sockets} == {"127.0.0.1"}


def test_a_taken_port_is_named(started):
    with pytest.raises(ServingError, match=r"in use.*--port"):
        check_port("127.0.0.1", started.ports.grpc, "--port")


def test_the_load_test_counts_errors_and_wrong_replies(started):
    counts = send(started.ports.address, 1, 3, {"a": "one: a", "b": "other", "fail": ""})
    assert counts == {"errors": 1, "wrong": 1, "version 1": 2}


def test_the_load_tests_slowest_requests_are_legal(started, monkeypatch):
    monkeypatch.setattr("tools.load.timeit", lambda call, number: call() and 7.0)
    assert longest_wait(started.ports.address, 1) == 7.0


def test_no_request_is_lost_or_mixed_up_across_a_reload(started, parrots):
    def traffic():
        parts.append(send(started.ports.address, 32, 500, EXPECTED))
        return parts[-1]

    parts = []
    assert traffic()["version 1"] == 500
    publish(parrots / "two", started.base, 2)
    wait_for(lambda: traffic()["version 2"] == 500)
    assert [part["errors"] for part in parts] == [0] * len(parts)
    # Version 2 words its replies differently, so exactly its answers count as wrong.
    assert [part["wrong"] for part in parts] == [part["version 2"] for part in parts]


def test_it_drains_on_sigterm_and_has_logged_no_post(started):
    process, ports, _ = started
    assert ports.fetch(PREDICT, {"instances": ["secret", "fail"]})[0] == 500
    with socket.create_connection(("127.0.0.1", ports.http)) as raw:
        raw.sendall(b"POST / HTTP/1.1\r\nmy secret\r\n\r\n")
        assert b" 400 " in raw.recv(99)

    with Client(ports.address) as client, ThreadPoolExecutor() as pool:
        by_grpc = pool.submit(client.reply, ["slow"])
        by_rest = pool.submit(ports.fetch, PREDICT, {"instances": ["slow"]})
        wait_for(lambda: unanswered_rows(ports) == 2)
        process.terminate()
        assert by_grpc.result()[0].text.endswith(": slow")
        assert by_rest.result()[1]["predictions"][0]["reply"].endswith(": slow")
    log, _ = process.communicate(timeout=60)
    assert process.returncode == 0
    assert "Serving version 1 of rejoinder" in log
    assert "secret" not in log
    assert "Traceback" not in log
