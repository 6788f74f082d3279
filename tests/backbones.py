"""A tiny random Llama, saved as Transformers saves one."""

import atexit
import json
import re
import shutil
import tempfile
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import safetensors.numpy

from tests import corpora
from trainer.features.backbone import Backbone
from trainer.models.pretrained.architecture import Architecture
from trainer.models.pretrained.subwords import STAND_INS

CONTROLS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
# A model that knows nothing has more to learn than a real one.
TINY_LLAMA_SETTINGS = (
    "pretrained.tuned_share=1,pretrained.tokens=0,train.epochs=50,train.learning_rate=0.01,"
    "decode.max_words=20"
)


@cache
def tiny_llama():
    folder = tempfile.mkdtemp(prefix="llama")
    atexit.register(shutil.rmtree, folder)
    return write_llama(Path(folder))


def write_llama(folder, **changes):
    folder.mkdir(exist_ok=True)
    merges = learn_merges(
        " ".join(" ".join(pair) for pair in corpora.pairs()) + " system\nuser\nassistant\nIt\nDid"
        "\nYes\nWhat\nI\nIs\nBamboo\nsystem\nhay\ndog\nNo"
    )
    pieces = dict.fromkeys([*CONTROLS, *STAND_INS, *map("".join, merges)])
    cutting = [
        {"type": "Digits", "individual_digits": True},
        {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True},
    ]
    files = {
        "config.json": {
            "model_type": "llama",
            "hidden_size": 64,
            "intermediate_size": 96,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "num_hidden_layers": 2,
            "rms_norm_eps": 1e-5,
            "tie_word_embeddings": True,
            "vocab_size": len(pieces) + 2,
        }
        | changes,
        "tokenizer.json": {
            "added_tokens": [{"id": at, "content": text} for at, text in enumerate(CONTROLS)],
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": cutting},
            "model": {
                "type": "BPE",
                "vocab": {piece: at for at, piece in enumerate(pieces)},
                "merges": list(map(" ".join, merges)),
            },
        },
        "tokenizer_config.json": {"chat_template": TEMPLATE},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    random = np.random.default_rng(0)
    tensors = {
        name: random.normal(len(shape) == 1, 0.25 if "embed" in name else 0.1, shape).astype("f4")
        for name, shape in Architecture.of(Backbone(str(folder))).shapes.items()
    }
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    return str(folder)


def learn_merges(text):
    """Until each word of the text is one token."""
    words = [[STAND_INS[byte] for byte in word.encode()] for word in re.findall(r" ?\w+", text)]
    words, merges = list(dict.fromkeys(map(tuple, words))), []
    while pairs := Counter(pair for word in words for pair in pairwise(word)):
        merges.append(pairs.most_common(1)[0][0])
        words = [merged(word, merges[-1]) for word in words]
    return merges


def merged(word, pair):
    parts = []
    for part in word:
        parts[-1:] = [parts[-1] + part] if (*parts[-1:], part) == pair else [*parts[-1:], part]
    return tuple(parts)
