"""CTranslate2's speed from text to text, under the decoding rules of Rejoinder's default."""

import math
import re
import time
from typing import Any

import ctranslate2

from tools.benchmark.workers.job import serve
from tools.benchmark.workers.timing import BATCH, read_texts, time_calls, tokenise

_MOST_WORDS = 40
_SPACED_MARK = re.compile(r" ([.,!?;:])")


def work(
    model: str, pairs: str, precision: str, workers: int, threads: int, seconds: float
) -> dict[str, Any]:
    started = time.perf_counter()
    translator = ctranslate2.Translator(
        model, compute_type=precision, inter_threads=workers, intra_threads=threads
    )
    load_seconds = time.perf_counter() - started

    def reply(posts: list[str]) -> list[str]:
        results = translator.translate_batch(
            [tokenise(post)[-_MOST_WORDS:] for post in posts],
            max_batch_size=math.ceil(BATCH / workers),
            beam_size=1,
            max_decoding_length=_MOST_WORDS,
            no_repeat_ngram_size=3,
            disable_unk=True,
        )
        return [_SPACED_MARK.sub(r"\1", " ".join(r.hypotheses[0])).capitalize() for r in results]

    timed = time_calls(reply, [post for post, _ in read_texts(pairs)], seconds)
    return timed | {"load_seconds": load_seconds, "version": ctranslate2.__version__}


if __name__ == "__main__":
    serve(work)
