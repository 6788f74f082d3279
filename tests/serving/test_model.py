import threading

import pytest

from serving.model import Model


class TwoCores(Model):
    """A batch returns only once another has started beside it."""

    threads = 2

    def __init__(self, together):
        self.batches, self.barrier = [], threading.Barrier(together, timeout=20)

    def run(self, signature, inputs):
        self.batches.append([len(post) for post in inputs["post"]])
        self.barrier.wait()
        return {"reply": inputs["post"], "log_prob": [0.0] * len(inputs["post"])}

    def close(self):
        pass


@pytest.mark.parametrize(
    ("count", "sizes"), [(1, [1]), (7, [7]), (32, [14, 18]), (64, [26, 38]), (128, [32] * 4)]
)
def test_posts_run_side_by_side_in_batches_of_like_length(count, sizes):
    model, posts = TwoCores(min(2, len(sizes))), ["a" * (5 * n % count) for n in range(count)]
    assert [reply.text for reply in model.reply(posts)] == posts
    longest_first = sorted((sorted(batch, reverse=True) for batch in model.batches), reverse=True)
    assert [len(batch) for batch in longest_first] == sizes
    assert [length for batch in longest_first for length in batch] == [*reversed(range(count))]
