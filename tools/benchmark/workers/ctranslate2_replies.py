"""CTranslate2's speed from text to text, under the decoding rules of Rejoinder's default."""

import math
import re
from typing import Any

import ctranslate2

from .timing import BATCH, time_replies, tokenise

_SPACED_MARK = re.compile(r" ([.,!?;:])")


def work(
    model: str, options: dict, steps: int, post_words: int, pairs: str, seconds: float
) -> dict[str, Any]:
    """Every reply takes exactly `steps` steps, since a shorter one would take less time."""
    translator = ctranslate2.Translator(model, **options)

    def reply(posts: list[str]) -> list[str]:
        results = translator.translate_batch(
            [tokenise(post)[-post_words:] for post in posts],
            max_batch_size=math.ceil(BATCH / options["inter_threads"]),
            beam_size=1,
            min_decoding_length=steps,
            max_decoding_length=steps,
            no_repeat_ngram_size=3,
            disable_unk=True,
        )
        # The last step stands for the end mark.
        words = (" ".join(result.hypotheses[0][:-1]) for result in results)
        return [_SPACED_MARK.sub(r"\1", text).capitalize() for text in words]

    return time_replies(reply, pairs, seconds) | {"version": ctranslate2.__version__}
