import asyncio
import threading
import time

import pytest
from grpc import StatusCode

from serving.errors import ServingError
from serving.server.batching import Batcher
from serving.server.settings import Batching

# A batch with a post that starts with "held" says that it has started, and waits to proceed.
STARTED, PROCEED = threading.Semaphore(0), threading.Semaphore(0)


def huge(name):
    return name.ljust(40000)


async def started():
    assert await asyncio.to_thread(STARTED.acquire, timeout=20)


class Recorder:
    def __init__(self):
        self.batches = []

    def run(self, signature, inputs):
        self.batches.append(inputs["post"])
        if "slow" in inputs["post"]:
            time.sleep(0.5)
        if any(post.startswith("held") for post in inputs["post"]):
            STARTED.release()
            assert PROCEED.acquire(timeout=20)
        if "bad" in inputs["post"]:
            raise ServingError("The model failed.", StatusCode.INTERNAL)
        return {"reply": [f"{signature} {post}" for post in inputs["post"]]}


def run(scenario, **limits):
    """Runs `scenario(ask)`, and returns its result and the batches that the model saw."""
    model = Recorder()

    async def main():
        batcher = Batcher(Batching(**{"num_batch_threads": 1} | limits))
        worker = asyncio.create_task(batcher.run())

        def ask(*posts, signature="s", **others):
            inputs = {"post": list(posts), **others}
            return asyncio.create_task(batcher.predict(model, signature, inputs))

        try:
            return await asyncio.wait_for(scenario(ask), 20)
        finally:
            worker.cancel()

    return asyncio.run(main()), model.batches


def test_concurrent_requests_share_a_batch_within_its_size_and_signature():
    answers, batches = run(
        lambda ask: asyncio.gather(ask("a", "b"), ask("c", signature="t"), ask("d"), ask("e")),
        max_batch_size=3,
    )
    assert [answer["reply"] for answer in answers] == [["s a", "s b"], ["t c"], ["s d"], ["s e"]]
    assert batches == [["a", "b", "d"], ["c"], ["e"]]


def test_batching_can_be_turned_off():
    _, batches = run(lambda ask: asyncio.gather(ask("a"), ask("b")), merge=False)
    assert batches == [["a"], ["b"]]


@pytest.mark.parametrize(
    ("earlier", "timeout", "expected"),
    [
        pytest.param(["slow", "a"], 10**9, [["b", "c"]], id="callers of a batch are awaited"),
        pytest.param(["slow"], 10**9, [["b"], ["c"]], id="a lone caller does not wait"),
        pytest.param(["slow", "a"], 0, [["b"], ["c"]], id="the timeout ends the wait"),
    ],
)
def test_waiting_for_company(earlier, timeout, expected):
    async def staggered(ask):
        await asyncio.gather(*map(ask, earlier))
        first = ask("b")
        for _ in range(20):
            await asyncio.sleep(0.001)
        await asyncio.gather(first, ask("c"))

    assert run(staggered, batch_timeout_micros=timeout)[1] == [earlier, *expected]


def test_a_failing_request_fails_alone():
    (good, bad), _ = run(lambda ask: asyncio.gather(ask("a"), ask("bad"), return_exceptions=True))
    assert good == {"reply": ["s a"]}
    assert bad.code == StatusCode.INTERNAL


def test_a_full_queue_refuses_and_then_recovers():
    async def flood(ask):
        *accepted, refused = [ask(post) for post in "abcde"]
        with pytest.raises(ServingError, match="queue is full") as caught:
            await refused
        assert caught.value.code == StatusCode.UNAVAILABLE
        await asyncio.gather(*accepted)
        await ask("f")

    _, batches = run(flood, max_batch_size=2, max_enqueued_batches=2)
    assert batches == [["a", "b"], ["c", "d"], ["f"]]


def test_a_request_whose_caller_left_is_not_run():
    async def impatient(ask):
        gone, kept = ask("a"), ask("b")
        await asyncio.sleep(0)
        gone.cancel()
        await kept

    assert run(impatient)[1] == [["b"]]


def test_a_large_request_runs_in_bounded_slices_and_keeps_its_order():
    posts = [huge("x"), *map(str, range(200)), huge("y")]
    answer, batches = run(lambda ask: ask(*posts))
    assert answer["reply"] == [f"s {post}" for post in posts]
    assert [len(batch) for batch in batches] == [64, 64, 64, 8, 1, 1]


@pytest.mark.parametrize(("length", "others"), [(100, 3), (200, 0)])
def test_short_rows_are_not_all_padded_to_a_long_reply(length, others):
    def requests(ask):
        long = ask("long", reply=["!" * length])
        return asyncio.gather(long, *(ask("short", reply=["ok"]) for _ in range(20)))

    assert ["long", *["short"] * others] in run(requests)[1]


def test_large_requests_leave_small_ones_their_threads_and_their_queue():
    async def overtake(ask):
        large = [ask(huge("held"), "a") for _ in range(2)]
        await started()
        await started()
        answer = await ask("quick")
        PROCEED.release(2)
        await asyncio.gather(*large)
        return answer

    assert run(overtake, max_batch_size=2, max_enqueued_batches=2)[0] == {"reply": ["s quick"]}


def test_large_requests_take_turns_and_stop_when_their_callers_leave():
    async def leave(ask):
        long = [ask(*[huge("held")] * 20) for _ in range(2)]
        await started()
        await started()
        late = ask(huge("late"))
        await asyncio.sleep(0.01)
        PROCEED.release()
        await late
        await started()
        for request in long:
            request.cancel()
        await asyncio.wait(long)
        PROCEED.release(2)
        await ask(huge("last"))

    batches = run(leave)[1]
    assert [post.strip() for [post] in batches] == ["held", "held", "late", "held", "last"]


@pytest.mark.parametrize("rows", [1, 16], ids=["many callers", "one request"])
def test_rows_are_spread_over_threads_that_run_side_by_side(rows):
    posts = [f"held {n:02}" for n in range(16)]

    async def together(ask):
        requests = [ask(*posts[start : start + rows]) for start in range(0, 16, rows)]
        await started()
        await started()
        PROCEED.release(2)
        return [reply for answer in await asyncio.gather(*requests) for reply in answer["reply"]]

    replies, batches = run(together, num_batch_threads=2)
    assert replies == [f"s {post}" for post in posts]
    assert sorted(batches) == [posts[:8], posts[8:]]


@pytest.mark.parametrize("rows", [1, 16], ids=["many callers", "two requests"])
def test_32_conversations_of_a_dozen_turns_share_a_batch(rows):
    posts = ["\x1e".join(["a" * length] * 12) for length in (30, 58, 58, 130)] * 8

    def requests(ask):
        return asyncio.gather(*(ask(*posts[at : at + rows]) for at in range(0, 32, rows)))

    assert [len(batch) for batch in run(requests)[1]] == [32]
