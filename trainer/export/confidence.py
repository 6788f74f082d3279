"""Confidence: the share of validation posts on which the model was less sure."""

import re

import numpy as np
import tensorflow as tf

from trainer.data.details import PLACEHOLDERS
from trainer.decoding.reranking import per_token

GENERATOR_SIGNS = 3
_PLACEHOLDER = f"(?s).*(?:{'|'.join(map(re.escape, PLACEHOLDERS[1:]))}).*"


class Calibration:
    """A model gives a few signs for each reply, each higher where it is surer.

    Signs have no common unit, so each becomes its rank among the validation posts' signs. The
    ranks are multiplied (Fisher's method), so that one very low sign is enough for doubt.
    """

    def __init__(self, signs: np.ndarray) -> None:
        """`signs` [posts, signs] are those of the validation posts."""
        self._signs = np.sort(signs.T.astype(np.float32), 1)
        self._sureness = np.sort(self._combined(tf.constant(signs, tf.float32)).numpy())

    def __call__(self, signs: tf.Tensor) -> tf.Tensor:
        """[n, signs] -> [n], from 0 to 1."""
        less_sure = tf.searchsorted(self._sureness, self._combined(signs))
        return tf.cast(less_sure, tf.float32) / len(self._sureness)

    def _combined(self, signs: tf.Tensor) -> tf.Tensor:
        ranks = tf.searchsorted(self._signs, tf.transpose(signs), "right")
        return tf.reduce_prod(tf.cast(ranks, tf.float32) + 0.5, 0)


def generator_signs(
    familiarity: tf.Tensor, texts: tf.Tensor, ids: tf.Tensor, log_probs: tf.Tensor
) -> tf.Tensor:
    """[rows, 3]: how like the training posts each post is, how likely its reply's tokens are, and
    whether the reply is whole, with no placeholder for a person to fill in.
    """
    whole = tf.cast(~tf.strings.regex_full_match(texts, _PLACEHOLDER), tf.float32)
    return tf.stack([familiarity, per_token(log_probs, ids), whole], 1)
