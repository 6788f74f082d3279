"""Times text-to-text calls, in the same way for Rejoinder and for its peer."""

import json
import re
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

BATCH = 64
_SINGLES = 128
_LEAST_REPEATS = 3
_PATIENCE = 3.0  # Seconds, after which a slow setting is not repeated.
_WARM_CALLS = 3

_CONTRACTION = re.compile(r"(?<=[a-z]) ?' ?(?=(?:s|m|d|t|re|ve|ll|clock|am)\b)")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[^\W{_UNSPACED}]+"
_TOKEN = re.compile(rf"\d+(?:[.,:]\d+)+|{_WORD}(?:['-]{_WORD})*|\.{{2,3}}|--|\S")

Call = Callable[[list[str]], list[str]]


def tokenise(text: str) -> list[str]:
    """Near enough to Rejoinder's tokens, and cheap, so that the peer pays little for it."""
    return _TOKEN.findall(_CONTRACTION.sub("'", text.lower().replace("’", "'")))


def read_texts(pairs: str) -> list[tuple[str, str]]:
    """Validation posts, each with its real reply."""
    return [(post, reply) for post, reply in json.loads(Path(pairs, "texts.json").read_text())]


def time_calls(call: Call, posts: list[str], seconds: float) -> dict[str, Any]:
    """Every repeat is a whole pass over the same posts, however fast the model is."""
    batches = [posts[at : at + BATCH] for at in range(0, len(posts), BATCH)]
    batch_passes, replies = _passes(call, batches, seconds / 2)
    single_passes, _ = _passes(call, [[post] for post in posts[:_SINGLES]], seconds / 2)
    rate = len(posts) / statistics.median(map(sum, batch_passes))
    length = statistics.mean(len(tokenise(reply)) for reply in replies)
    return {
        "replies_per_second": rate,
        "single_ms": 1000 * statistics.median(map(statistics.median, single_passes)),
        "length": length,
        "tokens_per_second": rate * (length + 1),
        "examples": list(zip(posts[:5], replies, strict=False)),
    }


def _passes(
    call: Call, batches: Sequence[list[str]], seconds: float
) -> tuple[list[list[float]], list[str]]:
    """The seconds of each call in each pass, and one pass's replies."""
    for batch in batches[:_WARM_CALLS]:
        call(batch)
    passes: list[list[float]] = []
    spent = 0.0
    while spent < seconds or (len(passes) < _LEAST_REPEATS and spent < _PATIENCE):
        times, replies = [], []
        for batch in batches:
            started = time.perf_counter()
            replies += call(batch)
            times.append(time.perf_counter() - started)
        passes.append(times)
        spent += sum(times)
    return passes, replies
