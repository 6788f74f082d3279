"""The speed of an export's signatures, in a session as servers run it, or as a loaded module."""

import time
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from serving.model import Columns
from serving.saved_model import SavedModel
from tools.benchmark.workers.job import serve
from tools.benchmark.workers.timing import read_texts, time_calls

_FREE = {"temperature": 0.7, "seed": 1, "max_words": 0, "topic": -1, "first_word": ""}
_LONGER = 10


def work(
    export: str, pairs: str, signatures: list[str], seconds: float, session: bool
) -> dict[str, Any]:
    started = time.perf_counter()
    predict = SavedModel(export).predict if session else _loaded(export)
    result: dict[str, Any] = {"load_seconds": time.perf_counter() - started}
    predict("serving_default", {"post": ["hello"]})
    result["first_reply_seconds"] = time.perf_counter() - started
    texts = read_texts(pairs)
    references = dict(texts)

    def serving_default(posts: list[str]) -> list[str]:
        return [reply.decode() for reply in predict("serving_default", {"post": posts})["reply"]]

    def suggest(posts: list[str]) -> list[str]:
        return [three[0].decode() for three in predict("suggest", {"post": posts})["replies"]]

    def generate(posts: list[str]) -> list[str]:
        inputs: Columns = {name: [value] * len(posts) for name, value in _FREE.items()}
        return [reply.decode() for reply in predict("generate", inputs | {"post": posts})["reply"]]

    def score(posts: list[str]) -> list[str]:
        replies = [references[post] for post in posts]
        predict("score", {"post": posts, "reply": replies})
        return replies

    def long_posts(posts: list[str]) -> list[str]:
        return serving_default([" ".join([post] * _LONGER) for post in posts])

    calls = {c.__name__: c for c in (serving_default, suggest, generate, score, long_posts)}
    posts = [post for post, _ in texts]
    return result | {name: time_calls(calls[name], posts, seconds) for name in signatures}


def _loaded(export: str) -> Callable[[str, Columns], Columns]:
    model = tf.saved_model.load(export)

    def predict(signature: str, inputs: Columns) -> Columns:
        tensors = {name: tf.constant(column) for name, column in inputs.items()}
        outputs = model.signatures[signature](**tensors)
        return {name: rows.numpy().tolist() for name, rows in outputs.items()}

    return predict


if __name__ == "__main__":
    serve(work)
