import numpy as np
import pytest
import tensorflow as tf

from trainer.export.groups import in_groups, unordered


def described(post, number):
    size = tf.fill(tf.shape(post), tf.size(post))
    return {"post": post, "twice": tf.stack([number, number], 1), "group_size": size}


@pytest.fixture(scope="module")
def grouped():
    return unordered(
        lambda post, number: in_groups(described, {"post": post, "number": number}),
        [tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)],
    )


@pytest.mark.parametrize("rows", [0, 1, 2, 9, 64, 1000])
def test_every_row_comes_back_in_its_place(grouped, rows):
    posts = [b"x" * size for size in np.random.default_rng(rows).integers(0, 400, rows)]
    found = grouped(tf.constant(posts, tf.string), tf.range(rows))
    assert list(found["post"].numpy()) == posts
    assert found["twice"].numpy().tolist() == [[row, row] for row in range(rows)]


def test_short_posts_share_larger_groups_than_long_ones(grouped):
    sizes = grouped(tf.constant(["hi", "x" * 200] * 100), tf.range(200))["group_size"].numpy()
    assert np.median(sizes[::2]) > 3 * np.median(sizes[1::2])
    assert grouped(tf.constant(["hi"] * 5), tf.range(5))["group_size"][0] == 5
