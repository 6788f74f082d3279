"""Greedy replies from a Hugging Face folder, in Transformers, CTranslate2 or llama.cpp.

Each may stop at the end of its own reply, and must stop at the length of the export's.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ctranslate2
import torch
import transformers

from .llama_cpp import llama_cpp
from .timing import time_conversations

Generate = Callable[[list[list[int]], int], list[list[int]]]  # Prompts and a limit, to replies.


def work(engine: str, model: str, file: str, options: dict[str, Any]) -> dict[str, Any]:
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(model, padding_side="left")
    engines = {"transformers": _transformers, "ctranslate2": _ctranslate2, "llama_cpp": llama_cpp}

    with engines[engine](model, tokenizer, options) as generate:

        def reply(rows: list[dict[str, Any]]) -> list[str]:
            found = generate([row["prompt"] for row in rows], max(row["tokens"] for row in rows))
            return [tokenizer.decode(ids, skip_special_tokens=True).strip() for ids in found]

        return time_conversations(reply, file)


@contextmanager
def _transformers(model: str, tokenizer: Any, options: dict[str, Any]) -> Iterator[Generate]:
    """It can guess from the prompt for one post, though not in a batch."""
    dtype = torch.bfloat16 if options["bfloat16"] else torch.float32
    network: Any = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=dtype)

    def generate(prompts: list[list[int]], limit: int) -> list[list[int]]:
        inputs = tokenizer.pad({"input_ids": prompts}, return_tensors="pt")
        guesses = (
            {"prompt_lookup_num_tokens": 5} if options.get("lookup") and len(prompts) == 1 else {}
        )
        found = network.generate(**inputs, max_new_tokens=limit, do_sample=False, **guesses)
        return found[:, inputs["input_ids"].shape[1] :].tolist()

    yield generate


@contextmanager
def _ctranslate2(model: str, tokenizer: Any, options: dict[str, Any]) -> Iterator[Generate]:
    if not (folder := Path(model, "ctranslate2")).exists():
        ctranslate2.converters.TransformersConverter(model).convert(folder, quantization="int8")
    generator = ctranslate2.Generator(
        str(folder), compute_type="int8", intra_threads=options["threads"]
    )

    def generate(prompts: list[list[int]], limit: int) -> list[list[int]]:
        tokens = list(map(tokenizer.convert_ids_to_tokens, prompts))
        found = generator.generate_batch(tokens, max_length=limit, include_prompt_in_result=False)
        return [result.sequences_ids[0] for result in found]

    yield generate
