import asyncio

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


def test_a_lone_caller_never_waits_for_the_timeout():
    async def alone(ask):
        for post in "abc":
            await ask(post)

    assert run(alone, batch_timeout_micros=10**9)[1] == [["a"], ["b"], ["c"]]


def test_callers_of_one_batch_are_awaited_for_the_next():
    async def staggered(ask):
        await asyncio.gather(ask("a"), ask("b"))
        early = ask("c")
        await asyncio.sleep(0.02)
        await asyncio.gather(early, ask("d"))

    assert run(staggered, batch_timeout_micros=10**9)[1] == [["a", "b"], ["c", "d"]]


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
