import asyncio
import time

import pytest
from grpc import StatusCode

from serving.batching import Batcher
from serving.errors import ServingError
from serving.settings import Batching


class Recorder:
    def __init__(self):
        self.batches = []

    def predict(self, signature, inputs):
        self.batches.append(inputs["post"])
        if "slow" in inputs["post"]:
            time.sleep(0.5)
        if "bad" in inputs["post"]:
            raise ValueError(inputs["post"])
        return {"reply": [f"{signature} {post}" for post in inputs["post"]]}


def run(scenario, **limits):
    """Runs `scenario(ask)`, and returns its result and the batches that the model saw."""
    model = Recorder()

    async def main():
        batcher = Batcher(Batching(**limits))
        worker = asyncio.create_task(batcher.run())

        def ask(*posts, signature="s"):
            return asyncio.create_task(batcher.predict(model, signature, {"post": list(posts)}))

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


def test_a_failing_request_fails_alone_and_its_post_is_not_repeated(caplog):
    (good, bad), _ = run(lambda ask: asyncio.gather(ask("a"), ask("bad"), return_exceptions=True))
    assert good == {"reply": ["s a"]}
    assert bad.code == StatusCode.INTERNAL
    assert "bad" not in str(bad) + caplog.text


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
