"""A load test of serving.server on loopback. It starts a server on a copy of the newest export,
compares it with direct calls, and stops it. Exit status 1 means that a target is missed."""

import argparse
import itertools
import json
import shutil
import socket
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import grpc
import psutil

from serving.errors import ServingError, run_command
from serving.startup import import_tensorflow_quietly, number, require_folder

OPENINGS = ["", "Hello. ", "Excuse me, ", "Good morning! ", "I was wondering, ", "By the way, "]
QUESTIONS = ["do you like", "where can I find", "how much is", "what do you think of"]
THINGS = ["coffee", "the bus", "a room for tonight", "this jacket", "music", "the new job", "tea"]
POSTS = ["{}{} {}?".format(*parts) for parts in itertools.product(OPENINGS, QUESTIONS, THINGS)]
ROUNDS = 5


class Traffic(NamedTuple):
    per_second: float
    errors: int
    wrong: int
    versions: Counter[int]


class Callers:
    """Each has its own connection, and sends one post as soon as its last one is answered."""

    def __init__(self, channels: list[grpc.Channel], expected: list[bytes]) -> None:
        from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

        from serving.client import predict_request

        self.calls = [PredictionServiceStub(channel).Predict for channel in channels]
        self.expected = expected
        self.requests = [
            predict_request("rejoinder", "serving_default", {"post": [post.encode()]})
            for post in POSTS
        ]

    def send(self, total: int) -> Traffic:
        numbers, answers = iter(range(total)), []

        def keep_calling(call: Callable[..., Any]) -> None:
            for n in numbers:
                try:
                    answers.append((n, call(self.requests[n % len(POSTS)], timeout=30)))
                except grpc.RpcError as error:
                    if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                        return  # A server that hangs must not keep the test running.

        start = time.perf_counter()
        with ThreadPoolExecutor(len(self.calls)) as pool:
            list(pool.map(keep_calling, self.calls))
        seconds = time.perf_counter() - start
        wrong = sum(
            answer.outputs["reply"].string_val != [self.expected[n % len(POSTS)]]
            for n, answer in answers
        )
        versions = Counter(answer.model_spec.version.value for _, answer in answers)
        return Traffic(len(answers) / seconds, total - len(answers), wrong, versions)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


@contextmanager
def started_server(base: Path, clients: int) -> Iterator[tuple[psutil.Process, list[grpc.Channel]]]:
    [port] = free_ports(1)
    flags = [f"--model_base_path={base}", f"--port={port}", "--rest_api_port=0"]
    options = [
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.enable_http_proxy", 0),
        ("grpc.max_reconnect_backoff_ms", 200),
    ]
    with ExitStack() as stack:
        server = psutil.Popen([sys.executable, "-m", "serving.server", *flags])
        stack.callback(server.wait)
        stack.callback(server.terminate)
        channels = [grpc.insecure_channel(f"127.0.0.1:{port}", options) for _ in range(clients)]
        for channel in channels:
            stack.enter_context(channel)
        yield server, channels


def wait_until_ready(channels: list[grpc.Channel]) -> None:
    try:
        for channel in channels:
            grpc.channel_ready_future(channel).result(timeout=120)
    except grpc.FutureTimeoutError:
        raise ServingError("The server did not start.", grpc.StatusCode.UNAVAILABLE) from None


def seconds_for(call: Callable[..., Any], argument: Any) -> float:
    start = time.perf_counter()
    call(argument)
    return time.perf_counter() - start


def measure_speed(direct: Callable[[list[str]], Any], callers: Callers, rows: int) -> dict:
    """Direct and served runs take turns on the same posts, so a drifting machine moves both."""
    size = len(callers.calls)
    posts = list(itertools.islice(itertools.cycle(POSTS), rows))
    batches = [posts[start : start + size] for start in range(0, rows, size)]
    rates = [
        (rows / sum(seconds_for(direct, batch) for batch in batches), callers.send(rows).per_second)
        for _ in range(ROUNDS)
    ]
    singles: list[tuple[float, float]] = []
    for start in range(0, min(rows, len(POSTS)), 12):
        own = [seconds_for(direct, [post]) for post in POSTS[start : start + 12]]
        served = [seconds_for(callers.calls[0], r) for r in callers.requests[start : start + 12]]
        singles += zip(own, served, strict=True)
    median = statistics.median
    return {
        "direct_per_second": median(own for own, _ in rates),
        "served_per_second": median(served for _, served in rates),
        "throughput_share": median(served / own for own, served in rates),
        "direct_ms": 1000 * median(own for own, _ in singles),
        "extra_ms": 1000 * median(served - own for own, served in singles),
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
        with started_server(base, clients) as (server, channels):
            loaded = tf.saved_model.load(export)

            def direct(posts: list[str]) -> list[bytes]:
                outputs = loaded.signatures["serving_default"](post=tf.constant(posts))
                return outputs["reply"].numpy().tolist()

            callers = Callers(channels, [direct([post])[0] for post in POSTS])
            wait_until_ready(channels)
            speed = measure_speed(direct, callers, max(clients, requests // 20))
            return speed | measure_reload(callers, server, base, requests)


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
    import_tensorflow_quietly()
    from serving.saved_model import newest_export

    figures = measure(newest_export(flags.model_base_path), flags.clients, flags.requests)
    for name, value in figures.items():
        print(f"{name:20} {round(value, 2) if isinstance(value, float) else json.dumps(value)}")
    if missed := missed_targets(figures):
        sys.exit("Missed: " + "; ".join(missed))
    print("Every target is met.")


if __name__ == "__main__":
    run_command(main)
