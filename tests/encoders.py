"""A tiny random BERT, saved as Transformers saves one."""

import atexit
import json
import re
import shutil
import string
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from tests import corpora

SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
_CHARACTERS = string.ascii_lowercase + string.digits + string.punctuation
_WORDS = re.findall(r"\w+", " ".join(" ".join(pair) for pair in corpora.pairs()).lower())
PIECES = list(dict.fromkeys([*SPECIALS, *_CHARACTERS, *(f"##{c}" for c in _CHARACTERS), *_WORDS]))


@cache
def tiny_bert():
    folder = tempfile.mkdtemp(prefix="bert")
    atexit.register(shutil.rmtree, folder)
    return write_bert(Path(folder))


def write_bert(folder, **changes):
    folder.mkdir(exist_ok=True)
    config = {
        "model_type": "bert",
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "max_position_embeddings": 128,
        "type_vocab_size": 2,
        "hidden_act": "gelu",
        "layer_norm_eps": 1e-12,
        "pad_token_id": 0,
        "vocab_size": len(PIECES),
    } | changes
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(wordpiece()))
    safetensors.numpy.save_file(random_weights(config), folder / "model.safetensors")
    return str(folder)


def wordpiece(pieces=PIECES, **options):
    """A tokenizer.json. `options` are its normaliser's."""
    defaults = {"clean_text": True, "handle_chinese_chars": True, "lowercase": True}
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {
        "added_tokens": [
            {"id": at, "content": text, "special": True} | flags for at, text in enumerate(SPECIALS)
        ],
        "normalizer": {"type": "BertNormalizer", "strip_accents": None} | defaults | options,
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {piece: at for at, piece in enumerate(pieces)},
        },
    }


def random_weights(config):
    """Under BertModel's names. A kernel is [outputs, inputs]."""
    width, inner = config["hidden_size"], config["intermediate_size"]
    embeddings = {
        "word": config["vocab_size"],
        "position": config["max_position_embeddings"],
        "token_type": config["type_vocab_size"],
    }
    kernels, norms = {"pooler.dense": (width, width)}, ["embeddings"]
    for at in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{at}"
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            kernels[f"{layer}.attention.{part}"] = (width, width)
        kernels[f"{layer}.intermediate.dense"] = (inner, width)
        kernels[f"{layer}.output.dense"] = (width, inner)
        norms += [f"{layer}.attention.output", f"{layer}.output"]
    random, tensors = np.random.default_rng(0), {}
    for name, count in embeddings.items():
        tensors[f"embeddings.{name}_embeddings.weight"] = random.normal(0, 1, (count, width))
    # No bias is zero, so that a test can tell when one is left out.
    for name, shape in kernels.items():
        tensors[f"{name}.weight"] = random.normal(0, 0.1, shape)
        tensors[f"{name}.bias"] = random.normal(0, 0.02, shape[0])
    for name in norms:
        tensors[f"{name}.LayerNorm.weight"] = np.ones(width)
        tensors[f"{name}.LayerNorm.bias"] = random.normal(0, 0.02, width)
    return {name: tensor.astype("f4") for name, tensor in tensors.items()}
