"""Several drafts of each reply: how they are kept apart, and how one is chosen."""

from typing import TypeVar

import tensorflow as tf

from trainer.config import DecodeConfig
from trainer.data.sentences import UNKNOWN
from trainer.decoding.choosers import Candidates
from trainer.model.component import IMPOSSIBLE

Drafts = TypeVar("Drafts")

_OVERLAP_PENALTY = 3.0  # Nats a word that a suggestion loses if all its words are in a better one.


def by_post(values: tf.Tensor, count: int) -> tf.Tensor:
    """[rows · count, …] -> [rows, count, …]."""
    shape = tf.shape(values)
    return tf.reshape(values, [shape[0] // count, count, *tf.unstack(shape)[1:]])


def distinct_first_words(openings: Candidates, count: int) -> tf.Tensor:
    """[rows · count]: each draft's best first word that no earlier draft of its post has taken."""
    words, scores = (by_post(part, count) for part in openings)
    taken = words[:, 0, :1]
    for draft in range(1, count):
        options = words[:, draft]
        free = tf.reduce_all(options[:, :, None] != taken[:, None], 2)
        first_free = tf.argmax(free & (scores[:, draft] > IMPOSSIBLE / 2), 1)
        taken = tf.concat([taken, tf.gather(options, first_free[:, None], batch_dims=1)], 1)
    return tf.reshape(taken, [-1])


def merits(gains: tf.Tensor, words: tf.Tensor, posts: tf.Tensor, config: DecodeConfig) -> tf.Tensor:
    """Each draft's gain for each token, less a penalty on the share that it echoes of the post."""
    tokens = tf.math.count_nonzero(words, 1, dtype=tf.float32)
    return gains / tokens - config.echo_penalty * _overlap(words, posts)


def best(drafts: Drafts, merit: tf.Tensor) -> Drafts:
    winners = tf.argmax(merit, 1)
    return tf.nest.map_structure(lambda part: tf.gather(part, winners, batch_dims=1), drafts)


def varied(words: tf.Tensor, merit: tf.Tensor, count: int) -> tf.Tensor:
    """[rows, drafts, longest] -> [rows, count, longest]: the best, then good ones unlike it."""
    chosen = []
    for _ in range(count):
        chosen.append(best(words, merit))
        same = tf.reduce_all(words == chosen[-1][:, None], 2)
        merit -= tf.where(same, 1e4, _OVERLAP_PENALTY * _overlap(words, chosen[-1][:, None]))
    return tf.stack(chosen, 1)


def _overlap(words: tf.Tensor, others: tf.Tensor) -> tf.Tensor:
    """The share of `words` […, n] that are among `others` […, m]."""
    real = words > UNKNOWN
    shared = tf.reduce_any(words[..., None] == others[..., None, :], -1) & real
    counts = (tf.math.count_nonzero(part, -1, dtype=tf.float32) for part in (shared, real))
    return tf.math.divide_no_nan(*counts)
