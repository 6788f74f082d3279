"""The command itself, as a process."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from serving.client import Client
from serving.errors import ServingError
from serving.server import check_port
from tests.serving.running import PREDICT, Ports, wait_for
from tools.load import free_ports


def queued(ports):
    return "rejoinder_queued_rows 1.0" in ports.fetch("/monitoring/prometheus/metrics")[1]


def test_it_stays_on_loopback_logs_no_post_and_drains_on_sigterm(base):
    ports = Ports(*free_ports(2))
    flags = [f"--model_base_path={base}", "--enable_batching=false", *ports.flags]
    command = [sys.executable, "-m", "serving.server", *flags]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        wait_for(lambda: ports.listening() or server.poll() is not None)
        sockets = psutil.Process(server.pid).net_connections()
        assert {s.laddr.ip.removeprefix("::ffff:") for s in sockets} == {"127.0.0.1"}
        assert ports.fetch(PREDICT, {"instances": ["secret", "fail"]})[0] == 500
        with socket.create_connection(("127.0.0.1", ports.http)) as raw:
            raw.sendall(b"POST / HTTP/1.1\r\nmy secret\r\n\r\n")
            assert b" 400 " in raw.recv(99)

        with Client(ports.address) as client, ThreadPoolExecutor() as pool:
            by_grpc = pool.submit(client.reply, ["slow"])
            by_rest = pool.submit(ports.fetch, PREDICT, {"instances": ["slow"]})
            # One of the two is now in the model, and the other in the queue.
            wait_for(lambda: queued(ports))
            server.terminate()
            assert by_grpc.result()[0].text == "one: slow"
            assert by_rest.result()[1]["predictions"][0]["reply"] == "one: slow"
        log, _ = server.communicate(timeout=60)
    finally:
        server.kill()
    assert server.returncode == 0
    assert "Serving version 1 of rejoinder" in log
    assert "secret" not in log
    assert "Traceback" not in log


def test_a_taken_port_is_named(server):
    with pytest.raises(ServingError, match=r"in use.*--port"):
        check_port("127.0.0.1", server.grpc, "--port")
