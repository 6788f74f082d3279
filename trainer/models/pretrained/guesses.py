"""Guesses how a reply goes on, so that the model can check several tokens in one step."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from trainer.data.sentences import PAD
from trainer.models.pretrained.sequences import TokenSequence

_ORDER = 5  # The most tokens that a guess depends on.
_POWERS = np.array([1_000_003**at % 2**62 for at in range(_ORDER)], np.int64)
# The chance that a reply goes on as the conversation did after the same 0, 1, 2… tokens.
_COPY_CHANCES = (0.0, 0.15, 0.4, 0.55, 0.65, 0.75)
_LEAST_CHANCE = 0.03  # That a guess and all before it are right.
_TOKEN_BITS, _CHANCE_STEPS = 21, 1000


class Guesser:
    """Takes each token from the training replies' n-grams or from the conversation, whichever is
    likelier to be right. It keeps only n-grams that `least` conversations have.
    """

    def __init__(self, sequences: Sequence[TokenSequence], least: int) -> None:
        keys, values = _likeliest_next_tokens(sequences, least)
        pairs = tf.lookup.KeyValueTensorInitializer(np.r_[0, keys], np.r_[0, values])
        self.table = tf.lookup.StaticHashTable(pairs, 0)

    def __call__(self, said: tf.Tensor, most: tf.Tensor) -> tf.Tensor:
        """Up to `most` ids to follow the ids `said`."""
        said = tf.pad(said, [(_ORDER + 1, 0)])
        # before[i, j] is the token j + 1 places before following[i].
        following = said[_ORDER:]
        before = tf.gather(said, tf.range(tf.size(following))[:, None] + tf.range(_ORDER)[::-1])
        recency = tf.range(tf.size(following))

        def guess(guesses: tf.Tensor, tail: tf.Tensor, chance: tf.Tensor) -> tuple[tf.Tensor, ...]:
            best = tf.reduce_max(self.table.lookup(tf.cumsum(tf.cast(tail, tf.int64) * _POWERS)))
            listed = tf.cast(best // 2**_TOKEN_BITS, tf.float32) / _CHANCE_STEPS
            misses = tf.cumsum(tf.cast(before != tail, tf.int32), 1)
            matches = tf.math.count_nonzero(misses == 0, 1, dtype=tf.int32)
            place = tf.argmax(matches * tf.size(following) + recency)
            copied = tf.gather(_COPY_CHANCES, tf.gather(matches, place))
            token = tf.where(
                copied > listed,
                tf.gather(following, place),
                tf.cast(best % 2**_TOKEN_BITS, tf.int32),
            )[None]
            longer = tf.concat([guesses, token], 0), tf.concat([token, tail[:-1]], 0)
            return *longer, chance * tf.maximum(copied, listed)

        return tf.while_loop(
            lambda guesses, _, chance: (tf.size(guesses) < most) & (chance > _LEAST_CHANCE),
            guess,
            (said[: tf.minimum(most, 0)], tf.reshape(said[: -_ORDER - 1 : -1], [_ORDER]), 1.0),
            tuple(map(tf.TensorShape, ([None], [_ORDER], []))),
            parallel_iterations=1,
        )[0]


def _likeliest_next_tokens(
    sequences: Sequence[TokenSequence], least: int
) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each context; and the chance of its likeliest next token, above that token."""
    ids = np.concatenate([np.full(_ORDER, PAD), *(sequence.ids for sequence in sequences)])
    places = _ORDER + np.flatnonzero(np.concatenate([sequence.learnt for sequence in sequences]))
    owners = np.repeat([of.conversation for of in sequences], [of.learnt.sum() for of in sequences])
    keys = np.cumsum(ids[places[:, None] - 1 - np.arange(_ORDER)] * _POWERS, axis=1).ravel()
    contexts, context = np.unique(keys, return_inverse=True)
    grams, gram = np.unique(
        context * 2**_TOKEN_BITS + np.repeat(ids[places], _ORDER), return_inverse=True
    )
    span = owners.max() + 1
    votes = np.bincount(np.unique(gram * span + np.repeat(owners, _ORDER)) // span)
    context, token = np.divmod(grams, 2**_TOKEN_BITS)
    chances = _CHANCE_STEPS * votes // (np.bincount(context, votes).astype(int)[context] + 1)
    best = np.zeros(len(contexts), np.int64)
    np.maximum.at(best, context, (chances * 2**_TOKEN_BITS + token) * (votes >= least))
    return contexts[best > 0], best[best > 0]
