"""Downloads SmolLM2-135M-Instruct (270 MB) once. The values are from Transformers 5.27."""

import numpy as np
import pytest
import tensorflow as tf

from trainer.config.schema import Config
from trainer.errors import InputError
from trainer.models.pretrained.architecture import Architecture
from trainer.models.pretrained.family import Pretrained
from trainer.models.pretrained.llama import Llama
from trainer.models.pretrained.prompts import Prompts
from trainer.models.pretrained.subwords import SHIFT, Subwords
from trainer.models.pretrained.template import Template

TURNS = [
    "Hi! I'd like 2 tickets for Zoë, at $1,020.50 each.",
    "Sure — which day? 你好 👍",
    "March 11th, please: it's https://example.com/a?b=1",
]
IDS = """1 9690 198 2 198 1 4093 198 26843 17 339 6737 702 216 34 22830 327 26336 26547 28 418 1885
33 28 32 34 32 30 37 32 971 30 2 198 1 520 9531 198 34355 1841 527 1194 47 216 18645 250 48392 138
15107 235 231 2 198 1 4093 198 16242 216 33 33 373 28 5361 42 357 506 5141 1742 7434 30 824 31 81 47
82 45 33 2 198 1 520 9531 198"""
HIGHEST_LOGITS = {15635: 30.4717, 34355: 30.2926, 1589: 29.5819, 5195: 29.2728, 42686: 29.0931}


def test_tokens_and_logits_are_those_of_transformers():
    config = Config(pretrained={"model": "HuggingFaceTB/SmolLM2-135M-Instruct"})
    try:
        backbone = Pretrained.backbone(config)
    except InputError as error:
        if "does not deliver" in str(error):
            pytest.skip("The Hugging Face hub cannot be reached.")
        raise
    sizes = Architecture.of(backbone)
    subwords = Subwords(backbone, sizes.vocabulary_size)
    prompts = Prompts(subwords, Template.of(backbone, subwords), config, tokenised=False)
    ids = prompts(tf.constant(["\x1e".join(TURNS)])) - SHIFT
    assert ids[0].numpy().tolist() == list(map(int, IDS.split()))
    network = Llama(sizes, backbone.tensors())
    logits, tokens = tf.math.top_k(network.logits(network(ids, ids >= 0)[0][:, -1])[0], 5)
    assert list(tokens) == list(HIGHEST_LOGITS)
    np.testing.assert_allclose(logits, list(HIGHEST_LOGITS.values()), atol=1e-3)
