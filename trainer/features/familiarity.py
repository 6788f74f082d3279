"""How like the training posts a post is. A generator replies as fluently to any other."""

import numpy as np
import tensorflow as tf

from trainer.data.dialogues import Dialogues
from trainer.data.sampling import sample_rows
from trainer.data.sentences import END, PAD, UNKNOWN

_MOST_POSTS = 200_000


class Familiarity:
    """The mean log-probability of a post's words under a bigram model of the training posts.

    P(w | v) = (n(v, w) + (n'(v) + 1) P(w)) / (n(v) + 1), where n(v, w) is 0 unless `least`
    different posts and conversations have the bigram, and n'(v) counts those that are left out.
    A word outside the vocabulary is as likely as one that was seen once.
    """

    def __init__(self, dialogues: Dialogues, least: int) -> None:
        store = dialogues.training.take(sample_rows(len(dialogues.training), _MOST_POSTS, seed=0))
        self._size = size = dialogues.lexicon.size
        posts = store.turns.take(store.posts, last=store.post_words)
        words = np.insert(np.where(posts.ids < size, posts.ids, UNKNOWN), posts.offsets[1:], END)
        keys, places, counts = np.unique(
            np.roll(words, 1).astype(np.int64) * size + words,
            return_inverse=True,
            return_counts=True,
        )

        def votes(owners: np.ndarray) -> np.ndarray:
            each = np.repeat(owners.astype(np.int64), posts.lengths + 1)
            return np.bincount(np.unique(each * len(keys) + places) % len(keys))

        firsts: dict[bytes, int] = {}
        texts = np.array([firsts.setdefault(posts[at].tobytes(), at) for at in range(len(posts))])
        common = np.minimum(votes(store.posts - store.depths), votes(texts)) >= least
        before, after = np.divmod(keys, size)
        kept = common & (after != UNKNOWN)
        totals = np.bincount(words, minlength=size) + 1
        spare = np.bincount(before, counts * ~kept, size) + 1
        shares = np.where(np.arange(size) == UNKNOWN, 1, totals) / totals.sum()
        gains = np.log1p(counts / (spare[before] * shares[after]))[kept]
        self._unigrams, self._back_offs = (
            np.log(values).astype(np.float32) for values in (shares, spare / totals)
        )
        pairs = np.r_[-1, keys[kept]], np.r_[0, gains].astype(np.float32)
        self.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(*pairs), 0.0)

    def __call__(self, posts: tf.Tensor) -> tf.Tensor:
        """[rows, words] -> [rows]. A row is one turn's ids and its end mark, among padding."""
        words = tf.where(posts < self._size, posts, UNKNOWN)
        before = tf.maximum(tf.pad(words, [(0, 0), (1, 0)])[:, :-1], END)
        log_probs = (
            tf.gather(self._unigrams, words)
            + tf.gather(self._back_offs, before)
            + self.table.lookup(tf.cast(before, tf.int64) * self._size + tf.cast(words, tf.int64))
        )
        real = tf.cast(posts != PAD, tf.float32)
        return tf.reduce_sum(log_probs * real, 1) / tf.reduce_sum(real, 1)
