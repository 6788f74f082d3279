"""Downloads all-MiniLM-L6-v2 (90 MB) once. The values are from sentence-transformers 6.3."""

import numpy as np
import pytest
import tensorflow as tf

from trainer.config.schema import Config
from trainer.errors import InputError
from trainer.models.ranker.architecture import Architecture
from trainer.models.ranker.encoder import SHIFT, DualEncoder
from trainer.models.ranker.family import ENGLISH, Ranker
from trainer.models.ranker.subwords import subwords_of
from trainer.models.ranker.tokens import Tokens

TEXTS = ["Hi! I'd like 2 tickets for Zoë, at $1,020.50 each. 你好", "Sure — which day?"]
IDS = """101 7632 999 1045 1005 1040 2066 1016 9735 2005 11199 1010 2012 1002 1015 1010 6185 2692
1012 2753 2169 1012 100 100 102 101 2469 1517 2029 2154 1029 102"""
FIRST_VALUES = [
    [-0.0166, -0.05543, 0.04211, -0.01917, -0.05099],
    [-0.05681, 0.06897, 0.02568, 0.02354, -0.03335],
]


def test_tokens_and_vectors_are_those_of_sentence_transformers():
    config = Config(ranker={"model": ENGLISH})
    try:
        backbone = Ranker.backbone(config)
    except InputError as error:
        if "does not deliver" in str(error):
            pytest.skip("The Hugging Face hub cannot be reached.")
        raise
    sizes = Architecture.of(backbone)
    table = Tokens(subwords_of(backbone), config.data, sizes.positions).table(tf.constant(TEXTS))
    assert (table[table > 0] - SHIFT).numpy().tolist() == list(map(int, IDS.split()))
    vectors = DualEncoder(sizes, backbone.tensors(), 0, 0.0).turns(table)
    np.testing.assert_allclose(vectors[:, :5], FIRST_VALUES, atol=2e-5)
