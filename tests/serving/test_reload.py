"""Hot reload under traffic, with the callers of the load test."""

import pytest

from tests.serving.parrot import publish
from tests.serving.running import running, wait_for
from tools.load import POSTS, Callers, missed_targets

EXPECTED = [f"one: {post}".encode() for post in POSTS]


@pytest.fixture
def channels(base):
    with running(f"--model_base_path={base}") as server, server.channel() as channel:
        yield [channel] * 16


def test_no_request_is_lost_or_mixed_up_across_a_reload(channels, base, parrots):
    callers = Callers(channels, EXPECTED)
    parts = [callers.send(200)]
    publish(parrots / "two", base, 2)
    wait_for(lambda: parts.append(callers.send(200)) or 1 not in parts[-1].versions)
    assert [part.errors for part in parts] == [0] * len(parts)
    # Version 2 words its replies differently, so exactly its answers count as wrong.
    assert [part.wrong for part in parts] == [part.versions[2] for part in parts]
    assert (parts[0].versions, parts[-1].versions) == ({1: 200}, {2: 200})


def test_the_load_test_counts_errors(channels):
    callers = Callers(channels, EXPECTED)
    callers.requests[3].model_spec.name = "other"
    assert callers.send(20).errors == 1


def test_the_load_test_names_what_it_missed():
    figures = {
        "errors": 0,
        "wrong_replies": 0,
        "answers_by_version": {1: 5, 2: 5},
        "memory_mb": [700, 800, 800, 800, 801],
        "throughput_share": 0.8,
        "extra_ms": 1.0,
    }
    assert missed_targets(figures) == []
    assert len(missed_targets(figures | {"memory_mb": [1, 2, 3, 4], "extra_ms": 2.1})) == 2
