"""Random numbers for replying. A row's follow from its own post and seed, never its batch-mates."""

import tensorflow as tf

from trainer.data.sentences import PAD


def post_keys(posts: tf.Tensor, seeds: tf.Tensor | int = 0) -> tf.Tensor:
    """[rows, tokens] -> [rows] int64: a hash of each post and seed. Padding adds nothing."""
    places = tf.range(1, tf.shape(posts, tf.int64)[1] + 1) * 7919
    mixed = tf.where(posts != PAD, (tf.cast(posts, tf.int64) + places) ** 2 % 2_147_483_647, 0)
    return tf.reduce_sum(mixed, 1) * 4099 + tf.cast(seeds, tf.int64) * 1_000_000_007


def uniform_by_key(keys: tf.Tensor, count: int, stream: int) -> tf.Tensor:
    """[rows, count] in (0, 1). Each `stream` gives other numbers for the same keys."""
    counters = keys[:, None] + (tf.range(count, dtype=tf.int64) + (stream << 32))
    digests = tf.bitcast(tf.fingerprint(tf.reshape(counters, [-1, 1])), tf.int64)
    return tf.reshape((tf.cast(digests % 2**23, tf.float32) + 0.5) / 2**23, [-1, count])
