"""A load test of serving.server on loopback. It starts a server on a copy of the newest export,
compares it with `serving.load`, and stops it. Exit status 1 means that a target is missed."""

import argparse
import asyncio
import itertools
import shutil
import socket
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from statistics import median
from timeit import timeit

import grpc
import psutil

from serving import Model, load
from serving.client import Client, predict_method
from serving.errors import ServingError, run_command
from serving.protos import predict_request
from serving.startup import number, require_folder, start_tensorflow

OPENINGS = ["", "Hello. ", "Excuse me, ", "Good morning! ", "I was wondering, ", "By the way, "]
QUESTIONS = ["do you like", "where can I find", "how much is", "what do you think of"]
THINGS = ["coffee", "the bus", "a room for tonight", "this jacket", "music", "the new job", "tea"]
POSTS = ["{}{} {}?".format(*parts) for parts in itertools.product(OPENINGS, QUESTIONS, THINGS)]
CONVERSATIONS = ["\x1e".join(POSTS[at : at + 13]) for at in range(len(POSTS) - 12)]
AWKWARD = ["1234567a", "I, you? "]  # Repeated, they make one endless word, and many tokens.
OWN_CONNECTION = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]


def send(address: str, clients: int, total: int, replies: dict[str, str]) -> Counter[str]:
    """Counts errors, wrong replies and each version's answers. A client sends one post at a time
    on its own connection. It is a coroutine, as threads take more from the cores being measured."""
    counts: Counter[str] = Counter(errors=total)
    posts = itertools.islice(itertools.cycle(replies), total)

    async def client() -> None:
        async with grpc.aio.insecure_channel(address, OWN_CONNECTION) as channel:
            predict = predict_method(channel)
            with suppress(grpc.RpcError):  # Giving up keeps a hung server from holding the test.
                for post in posts:
                    request = predict_request("rejoinder", "", {"post": [post.encode()]})
                    answer = await predict(request, timeout=30)
                    [[reply]] = [o.value.string_val for o in answer.outputs if o.key == "reply"]
                    counts["errors"] -= 1
                    counts["wrong"] += reply.decode() != replies[post]
                    counts[f"version {answer.model_spec.version.value}"] += 1

    async def everyone() -> None:
        await asyncio.gather(*(client() for _ in range(clients)))

    asyncio.run(everyone())
    return counts


def longest_wait(address: str, seconds: float) -> float:
    """Sends each kind of slowest request, for `seconds` at most, and times another caller's."""
    waits = [0.0]
    with Client(address, timeout=seconds) as heavy, Client(address) as other:
        heavy.batch_size = 256
        calls: list[Callable] = [heavy.reply, heavy.explain, heavy.generate, heavy.suggest]
        for call, rows, unit in itertools.product([*calls, heavy.score], (1, 256), AWKWARD):
            inputs = 2 if call == heavy.score else 1
            texts = [unit * (1_030_000 // (len(unit) * rows * inputs))] * rows
            with ThreadPoolExecutor() as pool:
                running = pool.submit(call, *[texts] * inputs)
                while not running.done():
                    waits.append(timeit(partial(other.reply, POSTS[:1]), number=1))
            error = running.exception()
            if error and getattr(error, "code", None) != grpc.StatusCode.DEADLINE_EXCEEDED:
                raise error
    return max(waits)


def measure(local: Model, server: psutil.Popen, base: Path, flags: argparse.Namespace) -> dict:
    """Local and served runs take turns on the same posts, so a drifting machine moves both."""
    address, memory, counts = flags.address, [], Counter[str]()
    pool = CONVERSATIONS if flags.conversations else POSTS
    # Through `run`, since these posts reach the server whole.
    answers = (local.run("serving_default", {"post": [post.encode()]}) for post in pool)
    replies = {post: out["reply"][0].decode() for post, out in zip(pool, answers, strict=True)}
    with Client(address) as client:
        times = [[timeit(partial(m.reply, [p]), number=1) for m in (local, client)] for p in pool]
    size, rates = -(-flags.requests // 10), []
    before = server.memory_info().rss // 2**20  # A reload would blur this comparison.
    wait = longest_wait(address, flags.slow_seconds)
    around = [before, server.memory_info().rss // 2**20]
    posts = list(itertools.islice(itertools.cycle(pool), size))
    for tenth in range(10):
        if tenth == 2:
            shutil.copytree(base / "1", base / "incoming").rename(base / "2")
        deadline = time.monotonic() + 300  # Traffic goes on, however long version 2 takes to load.
        while tenth == 5 and not counts["version 2"] and time.monotonic() < deadline:
            counts.update(send(address, flags.clients, size, replies))
        start = time.perf_counter()
        for first in range(0, size, flags.clients):
            local.reply(posts[first : first + flags.clients])
        middle = time.perf_counter()
        counts.update(send(address, flags.clients, size, replies))
        rates.append((size / (middle - start), size / (time.perf_counter() - middle)))
        memory.append(server.memory_info().rss // 2**20)
    return dict(counts) | {
        "local_ms": 1000 * median(own for own, _ in times),
        "extra_ms": 1000 * median(served - own for own, served in times),
        "local_per_second": median(own for own, _ in rates),
        "served_per_second": median(served for _, served in rates),
        "throughput_share": median(served / own for own, served in rates),
        "memory_mb": memory,
        "longest_wait_seconds": wait,
        "memory_around_slowest_mb": around,
    }


def missed_targets(figures: dict) -> list[str]:
    memory, (before, after) = figures["memory_mb"], figures["memory_around_slowest_mb"]
    targets = {
        "no error or wrong reply": not figures["errors"] and not figures["wrong"],
        "both versions answered": {"version 1", "version 2"} <= set(figures),
        "memory within 2% over the last 30% of requests": memory[-1] <= 1.02 * memory[-4],
        "throughput of 70% of local batches": figures["throughput_share"] >= 0.7,
        "at most 2 ms over a local call": figures["extra_ms"] <= 2,
        "no wait of 5 s beside the slowest requests": figures["longest_wait_seconds"] < 5,
        "memory within 300 MB after them": after < before + 300,
    }
    return [target for target, met in targets.items() if not met]


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


def wait_until_listening(server: psutil.Popen, port: int) -> None:
    deadline = time.monotonic() + 300
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise ServingError("The server did not start.", grpc.StatusCode.UNAVAILABLE)


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.load", description=__doc__)
    add = parser.add_argument
    add("--model_base_path", required=True, help="a local run or export folder")
    add("--clients", type=number(int, 1, 256), default=32, help="default: 32")
    add("--requests", type=number(int, 10), default=20000, help="default: 20000")
    add("--slow_seconds", type=number(int, 1), default=20, help="a slow call's limit; default: 20")
    add("--conversations", action="store_true", help="send 13 turns in place of each post")
    flags = parser.parse_args()
    require_folder(flags.model_base_path)
    start_tensorflow(flags.model_base_path)
    from serving.saved_model import newest_export

    export, [port] = newest_export(flags.model_base_path), free_ports(1)
    flags.address = f"127.0.0.1:{port}"
    with ExitStack() as stack:
        base = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        shutil.copytree(export, base / "1")
        words = [f"--model_base_path={base}", f"--port={port}", "--rest_api_port=0"]
        server = stack.enter_context(psutil.Popen([sys.executable, "-m", "serving.server", *words]))
        stack.callback(lambda: server.poll() is None and server.terminate())
        wait_until_listening(server, port)
        figures = measure(load(export), server, base, flags)
    for name, value in figures.items():
        print(f"{name:24} {round(value, 2) if isinstance(value, float) else value}")
    if missed := missed_targets(figures):
        sys.exit("Missed: " + "; ".join(missed))
    print("Every target is met.")


if __name__ == "__main__":
    run_command(main)
