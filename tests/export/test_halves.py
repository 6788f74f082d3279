import numpy as np
import pytest
import tensorflow as tf

from trainer.export.halves import in_halves


def described(post, number):
    size = tf.fill(tf.shape(post), tf.size(post))
    return {"post": post, "twice": tf.stack([number, number], 1), "half_size": size}


@pytest.fixture(scope="module")
def halved():
    specs = [tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)]
    return tf.function(in_halves(described), specs)


@pytest.mark.parametrize("rows", [0, 1, 2, 9, 64, 1000])
def test_every_row_comes_back_in_its_place(halved, rows):
    posts = [b"x" * size for size in np.random.default_rng(rows).integers(0, 400, rows)]
    found = halved(tf.constant(posts, tf.string), tf.range(rows))
    assert list(found["post"].numpy()) == posts
    assert found["twice"].numpy().tolist() == [[row, row] for row in range(rows)]


def test_short_posts_make_the_larger_half_and_a_small_batch_stays_whole(halved):
    sizes = halved(tf.constant(["hi", "x" * 200] * 100), tf.range(200))["half_size"].numpy()
    assert (sizes[0], sizes[1]) == (139, 61)
    assert halved(tf.constant(["hi"] * 5), tf.range(5))["half_size"][0] == 5


def test_a_session_optimises_the_graph_although_it_reads_weights(tmp_path):
    """Left as a function call, it would run as it was traced."""
    root, post = tf.Module(), tf.TensorSpec([None], tf.string, "post")
    root.weight = tf.Variable("!")
    signature = tf.function(in_halves(lambda post: {"post": post + root.weight}), [post])
    tf.saved_model.save(root, str(tmp_path), {"serving_default": signature})
    record = tf.compat.v1.RunMetadata()
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        graph = tf.compat.v1.saved_model.loader.load(session, ["serve"], str(tmp_path))
        named = graph.signature_def["serving_default"]
        session.run(
            named.outputs["post"].name,
            {named.inputs["post"].name: ["hi"]},
            tf.compat.v1.RunOptions(output_partition_graphs=True),
            record,
        )
    assert not [node for node in record.partition_graphs[0].node if "Call" in node.op]
