"""Tells a real reply to a post from a generated or mismatched one (Xu et al., 2017)."""

import keras
import tensorflow as tf

from trainer.decoding.processors import IMPOSSIBLE
from trainer.models.layers.dense import Dense

_WIDTH = 3


class SentenceCnn(keras.Layer):
    """A = max over positions of tanh(filters of widths 1, 2 and 3), which look only backwards."""

    def __init__(self, name: str, inputs: int, filters: int) -> None:
        super().__init__(name=name)
        self.unigrams = Dense("unigrams", inputs, filters)
        self.bigrams = Dense("bigrams", 2 * inputs, filters)
        self.trigrams = Dense("trigrams", 3 * inputs, filters)
        self.built = True

    def call(self, vectors: tf.Tensor, seen: tf.Tensor) -> tf.Tensor:
        """[rows, words, size] and `seen` [rows, views, words] -> [rows, views, 3 · filters]."""
        words, size = tf.shape(vectors)[1], vectors.shape[-1]
        padded = tf.pad(vectors, [(0, 0), (_WIDTH - 1, 0), (0, 0)])
        windows = tf.concat([vectors, padded[:, 1 : words + 1], padded[:, :words]], -1)
        maps = [
            self.unigrams(vectors),
            self.bigrams(windows[..., : 2 * size]),
            self.trigrams(windows),
        ]
        unseen = tf.where(seen, 0.0, IMPOSSIBLE)[..., None]
        return tf.tanh(tf.reduce_max(tf.cast(tf.concat(maps, -1), tf.float32)[:, None] + unseen, 2))


class Discriminator(keras.Layer):
    """D(r|q) = σ(MLP([A_q; A_r])), with one CNN for posts and one for real and fake replies.

    With `matching`, the logit gains a bilinear term in A_q and A_r, without which a discriminator
    hardly learns whether a reply fits its post.
    """

    def __init__(self, inputs: int, filters: int, matching: bool) -> None:
        super().__init__(autocast=False)
        size = _WIDTH * filters
        self.post_cnn = SentenceCnn("post_cnn", inputs, filters)
        self.reply_cnn = SentenceCnn("reply_cnn", inputs, filters)
        self.from_post = Dense("from_post", size, size, dtype="float32")
        self.from_reply = Dense("from_reply", size, size, use_bias=False, dtype="float32")
        self.out = Dense("out", size, 1, dtype="float32")
        self.match = (
            Dense(
                "match", size, size, use_bias=False, dtype="float32", kernel_initializer="identity"
            )
            if matching
            else None
        )
        self.built = True

    def call(self, post: tf.Tensor, reply: tf.Tensor) -> tf.Tensor:
        """A_q [rows, 1, size] and A_r [rows or 1, views, size] -> logits [rows, views]."""
        logits = self.out(tf.nn.relu(self.from_post(post) + self.from_reply(reply)))[..., 0]
        if self.match is None:
            return logits
        return logits + tf.reduce_sum(self.match(post) * reply, -1) * post.shape[-1] ** -0.5
