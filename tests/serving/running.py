"""The real server on free loopback ports, in a thread: a process costs seconds to start."""

import asyncio
import json
import socket
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from typing import NamedTuple

import grpc

from serving.server.lifecycle import serve
from serving.server.settings import read_settings
from tools.load import free_ports

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
PREDICT = "/v1/models/rejoinder:predict"


class Ports(NamedTuple):
    grpc: int
    http: int

    @property
    def address(self):
        return f"localhost:{self.grpc}"

    @property
    def url(self):
        return f"http://127.0.0.1:{self.http}"

    @property
    def flags(self):
        return [f"--port={self.grpc}", f"--rest_api_port={self.http}"]

    def channel(self):
        return grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)])

    def listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.http)) == 0

    def fetch(self, path, body=None, headers=None):
        """The status and the answer, parsed if it is JSON."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        try:
            response = DIRECT.open(urllib.request.Request(self.url + path, data, headers or {}))
        except urllib.error.HTTPError as error:
            response = error
        with response:
            text = response.read().decode()
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, json.loads(text) if is_json else text


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


@contextmanager
def running(*flags):
    ports = Ports(*free_ports(2))
    settings = read_settings([*ports.flags, "--file_system_poll_wait_seconds=0.05", *flags])
    loop, stop = asyncio.new_event_loop(), asyncio.Event()

    def run():
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(serve(settings, stop))

    thread = threading.Thread(target=run)
    thread.start()
    try:
        wait_for(lambda: ports.listening() or not thread.is_alive())
        assert thread.is_alive()
        yield ports
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()
