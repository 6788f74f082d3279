"""The speed of an export's signatures, loaded with no project code."""

import time
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401  Registers the tokeniser's ops.

from tools.benchmark.workers.job import serve
from tools.benchmark.workers.timing import read_texts, time_calls

_TEMPERATURE = 0.7
_LONGER = 10


def work(export: str, pairs: str, signatures: list[str], seconds: float) -> dict[str, Any]:
    started = time.perf_counter()
    model = tf.saved_model.load(export)
    result: dict[str, Any] = {"load_seconds": time.perf_counter() - started}
    functions, texts = dict(model.signatures), read_texts(pairs)
    references = dict(texts)
    greedy = functions["serving_default"]
    greedy(post=tf.constant(["hello"]))
    result["first_reply_seconds"] = time.perf_counter() - started

    def serving_default(posts: list[str]) -> list[str]:
        return _texts(greedy(post=tf.constant(posts))["reply"].numpy())

    def suggest(posts: list[str]) -> list[str]:
        return _texts(functions["suggest"](post=tf.constant(posts))["replies"].numpy()[:, 0])

    def generate(posts: list[str]) -> list[str]:
        free = {
            "temperature": _TEMPERATURE,
            "seed": 1,
            "max_words": 0,
            "topic": -1,
            "first_word": "",
        }
        steering = {name: tf.constant([value] * len(posts)) for name, value in free.items()}
        return _texts(functions["generate"](post=tf.constant(posts), **steering)["reply"].numpy())

    def score(posts: list[str]) -> list[str]:
        replies = [references[post] for post in posts]
        functions["score"](post=tf.constant(posts), reply=tf.constant(replies))["log_prob"].numpy()
        return replies

    def long_posts(posts: list[str]) -> list[str]:
        return serving_default([" ".join([post] * _LONGER) for post in posts])

    calls = {
        call.__name__: call for call in (serving_default, suggest, generate, score, long_posts)
    }
    posts = [post for post, _ in texts]
    return result | {name: time_calls(calls[name], posts, seconds) for name in signatures}


def _texts(strings: np.ndarray) -> list[str]:
    return [string.decode() for string in strings]


if __name__ == "__main__":
    serve(work)
