"""A load test of serving.server on loopback. It starts a server on a copy of the newest export,
compares it with direct calls, and stops it. Exit status 1 means that a target is missed."""

import argparse
import asyncio
import itertools
import json
import shutil
import socket
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import grpc
import psutil

from serving.errors import ServingError, run_command
from serving.startup import number, require_folder, start_tensorflow

OPENINGS = ["", "Hello. ", "Excuse me, ", "Good morning! ", "I was wondering, ", "By the way, "]
QUESTIONS = ["do you like", "where can I find", "how much is", "what do you think of"]
THINGS = ["coffee", "the bus", "a room for tonight", "this jacket", "music", "the new job", "tea"]
POSTS = ["{}{} {}?".format(*parts) for parts in itertools.product(OPENINGS, QUESTIONS, THINGS)]
ROUNDS = 5
OWN_CONNECTION = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]


class Traffic(NamedTuple):
    per_second: float
    errors: int
    wrong: int
    versions: Counter[int]


class Callers:
    """Each has its own connection, and sends one post as soon as its last one is answered.

    They are coroutines: threads take twice the processor time, from the cores being measured.
    """

    def __init__(self, address: str, count: int, expected: list[bytes]) -> None:
        from serving.client import predict_request

        self.address = address
        self.count = count
        self.expected = expected
        self.requests = [
            predict_request("rejoinder", "serving_default", {"post": [post.encode()]})
            for post in POSTS
        ]

    def send(self, total: int) -> Traffic:
        answers: list[tuple[int, Any]] = []
        numbers = iter(range(total))

        async def everyone() -> None:
            await asyncio.gather(*(self._call(numbers, answers) for _ in range(self.count)))

        start = time.perf_counter()
        asyncio.run(everyone())
        seconds = time.perf_counter() - start
        wrong = sum(
            answer.outputs["reply"].string_val != [self.expected[n % len(POSTS)]]
            for n, answer in answers
        )
        versions = Counter(answer.model_spec.version.value for _, answer in answers)
        return Traffic(len(answers) / seconds, total - len(answers), wrong, versions)

    async def _call(self, numbers: Iterator[int], answers: list[tuple[int, Any]]) -> None:
        from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

        async with grpc.aio.insecure_channel(self.address, OWN_CONNECTION) as channel:
            predict = PredictionServiceStub(channel).Predict
            for n in numbers:
                try:
                    answers.append((n, await predict(self.requests[n % len(POSTS)], timeout=30)))
                except grpc.RpcError as error:
                    if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                        return  # A server that hangs must not keep the test running.


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


@contextmanager
def started_server(base: Path, port: int) -> Iterator[psutil.Popen]:
    flags = [f"--model_base_path={base}", f"--port={port}", "--rest_api_port=0"]
    server = psutil.Popen([sys.executable, "-m", "serving.server", *flags])
    try:
        yield server
    finally:
        if server.poll() is None:
            server.terminate()
        server.wait()


def wait_until_listening(server: psutil.Popen, port: int) -> None:
    deadline = time.monotonic() + 300
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise ServingError("The server did not start.", grpc.StatusCode.UNAVAILABLE)


def seconds_for(call: Callable[..., Any], argument: Any) -> float:
    start = time.perf_counter()
    call(argument)
    return time.perf_counter() - start


def measure_throughput(direct: Callable[[list[str]], Any], callers: Callers, rows: int) -> dict:
    """Direct and served runs take turns on the same posts, so a drifting machine moves both."""
    posts = list(itertools.islice(itertools.cycle(POSTS), rows))
    batches = [posts[start : start + callers.count] for start in range(0, rows, callers.count)]
    rates = [
        (rows / sum(seconds_for(direct, batch) for batch in batches), callers.send(rows).per_second)
        for _ in range(ROUNDS)
    ]
    return {
        "direct_per_second": median(own for own, _ in rates),
        "served_per_second": median(served for _, served in rates),
        "throughput_share": median(served / own for own, served in rates),
    }


def measure_latency(direct: Callable[[list[str]], Any], address: str) -> dict:
    from serving.client import Client

    times: list[tuple[float, float]] = []
    with Client(address) as client:
        for start in range(0, len(POSTS), 12):
            posts = POSTS[start : start + 12]
            own = [seconds_for(direct, [post]) for post in posts]
            times += zip(own, [seconds_for(client.reply, [post]) for post in posts], strict=True)
    return {
        "direct_ms": 1000 * median(own for own, _ in times),
        "extra_ms": 1000 * median(served - own for own, served in times),
    }


def measure_reload(callers: Callers, server: psutil.Process, base: Path, requests: int) -> dict:
    """Sends the requests in tenths, publishes version 2 after the second, and reads memory."""
    parts, memory = [], []
    for tenth in range(10):
        if tenth == 2:
            shutil.copytree(base / "1", base / "incoming").rename(base / "2")
        parts.append(callers.send(-(-requests // 10)))
        memory.append(round(server.memory_info().rss / 2**20))
    return {
        "errors": sum(part.errors for part in parts),
        "wrong_replies": sum(part.wrong for part in parts),
        "answers_by_version": sum((part.versions for part in parts), Counter()),
        "memory_mb": memory,
    }


def measure(export: str, clients: int, requests: int) -> dict:
    import tensorflow as tf

    with tempfile.TemporaryDirectory() as folder:
        base = Path(folder)
        shutil.copytree(export, base / "1")
        [port] = free_ports(1)
        with started_server(base, port) as server:
            loaded = tf.saved_model.load(export)

            def direct(posts: list[str]) -> list[bytes]:
                outputs = loaded.signatures["serving_default"](post=tf.constant(posts))
                return outputs["reply"].numpy().tolist()

            callers = Callers(f"127.0.0.1:{port}", clients, [direct([post])[0] for post in POSTS])
            wait_until_listening(server, port)
            return (
                measure_latency(direct, callers.address)
                | measure_throughput(direct, callers, clients * max(1, requests // 20 // clients))
                | measure_reload(callers, server, base, requests)
            )


def missed_targets(figures: dict) -> list[str]:
    memory = figures["memory_mb"]
    targets = {
        "no error": figures["errors"] == 0,
        "no wrong reply": figures["wrong_replies"] == 0,
        "both versions answered": len(figures["answers_by_version"]) == 2,
        "memory within 2% over the last 30% of requests": memory[-1] <= 1.02 * memory[-4],
        "throughput of 70% of direct batches": figures["throughput_share"] >= 0.7,
        "at most 2 ms over a direct call": figures["extra_ms"] <= 2,
    }
    return [target for target, met in targets.items() if not met]


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.load", description=__doc__)
    parser.add_argument("--model_base_path", required=True, help="a local run or export folder")
    parser.add_argument("--clients", type=number(int, 1, 256), default=32, help="default: 32")
    parser.add_argument("--requests", type=number(int, 10), default=20000, help="default: 20000")
    flags = parser.parse_args()
    require_folder(flags.model_base_path)
    start_tensorflow()
    from serving.saved_model import newest_export

    figures = measure(newest_export(flags.model_base_path), flags.clients, flags.requests)
    for name, value in figures.items():
        print(f"{name:20} {round(value, 2) if isinstance(value, float) else json.dumps(value)}")
    if missed := missed_targets(figures):
        sys.exit("Missed: " + "; ".join(missed))
    print("Every target is met.")


if __name__ == "__main__":
    run_command(main)
