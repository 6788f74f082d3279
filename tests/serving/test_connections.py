"""Connections that go silent. Each test reads until the server closes its end."""

import contextlib
import socket

import pytest

from serving.client import Client
from tests.serving.running import PREDICT, running


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


def headers(fields):
    """As HPACK literals."""
    texts = [(name.encode(), value.encode()) for name, value in fields.items()]
    return b"".join(bytes([0, len(n)]) + n + bytes([len(v)]) + v for n, v in texts)


HTTP2 = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0) + frame(4, 1, 0)
CALL = {
    ":method": "POST",
    ":scheme": "http",
    ":path": "/tensorflow.serving.PredictionService/Predict",
    ":authority": "localhost",
    "content-type": "application/grpc",
    "te": "trailers",
}
POST = f"POST {PREDICT} HTTP/1.1\r\nHost: localhost\r\n".encode()
OPENINGS = {
    "http nothing": b"",
    "http unfinished headers": POST,
    "http unfinished body": POST + b"Content-Length: 9\r\n\r\n{",
    "http idle after an answer": b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "grpc nothing": b"",
    "grpc no call": HTTP2,
    "grpc unfinished headers": HTTP2 + frame(1, 0, 1, headers(CALL)),
    "grpc no message": HTTP2 + frame(1, 4, 1, headers(CALL)),
}


@pytest.fixture(scope="module")
def server(run_folder):
    flags = ["--idle_seconds=1", "--rest_api_timeout_in_ms=1000"]
    with running(f"--model_base_path={run_folder}", *flags) as ports:
        yield ports


@pytest.fixture(scope="module")
def connections(server):
    """Opened together, so that their waits overlap."""
    with contextlib.ExitStack() as stack:
        opened = {}
        for name, opening in OPENINGS.items():
            address = ("127.0.0.1", getattr(server, name.split()[0]))
            opened[name] = stack.enter_context(socket.create_connection(address, timeout=40))
            opened[name].sendall(opening)
        yield opened


@pytest.mark.parametrize("name", OPENINGS)
def test_a_silent_connection_is_closed(connections, name):
    with contextlib.suppress(ConnectionResetError):
        while connections[name].recv(4096):
            pass


def test_a_client_outlives_its_idle_connection(server):
    with Client(server.address) as client:
        assert client.reply(["hi"])[0].text == "one: hi"
        for _ in range(2):
            with socket.create_connection(("127.0.0.1", server.http), timeout=40) as later:
                assert later.recv(1) == b""
        assert client.reply(["slow"])[0].text == "one: slow"
