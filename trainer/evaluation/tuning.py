"""Chooses MMI-anti's weights on validation posts."""

from itertools import product

import tensorflow as tf

from trainer.config import DecodeConfig
from trainer.data.prepared import Prepared
from trainer.decoding.replier import Replier, Weights, post_keys
from trainer.evaluation.validation_posts import ValidationPosts
from trainer.model.generator import Generator

_POSTS = 1000
_WEIGHTS, _WORDS, _BONUSES = (0.2, 0.4, 0.6), (1, 3, 5), (0.5, 1.0, 1.5)


def tune_anti_lm(model: Generator, data: Prepared, config: DecodeConfig) -> Weights:
    """Maximises dist_2 × lift: λ and γ on a grid, then β, which only a beam can use."""
    posts = ValidationPosts(data)
    rows = posts.sample(_POSTS)

    @tf.function(reduce_retracing=True, autograph=False)
    def reply(ids: tf.Tensor, weights: Weights) -> tf.Tensor:
        return Replier(model, config, weights).reply(ids, post_keys(ids)).words

    def merit(weights: Weights) -> float:
        tensors = Weights(*map(tf.constant, weights))
        scores = posts.diversity(posts.replies(lambda ids: reply(tf.constant(ids), tensors), rows))
        return scores["dist_2"] * scores["lift"]

    best = max(
        (Weights(*point, config.length_bonus) for point in product(_WEIGHTS, _WORDS)), key=merit
    )
    if config.beam_size == 1:
        return best
    return max((best._replace(length_bonus=bonus) for bonus in _BONUSES), key=merit)
