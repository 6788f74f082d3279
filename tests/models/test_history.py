import numpy as np
import tensorflow as tf

from trainer.data.batches import Batch
from trainer.data.sentences import KIND_STEP
from trainer.models.seq2seq.history import TurnLayout, last_turns
from trainer.models.seq2seq.stages.word_dropout import WordDropout

POSTS = tf.constant([[5, 6, 1, 0, 0, 0, 0, 0], [5, 6, 1, 1, 7, 1, 0, 0], [7, 1, 8, 1, 5, 6, 9, 1]])


def test_a_turn_that_rows_share_is_encoded_once():
    layout = TurnLayout.of(POSTS)
    assert len(layout.turns) == 5
    found = tf.gather(tf.reshape(layout.turns, [-1]), layout.tokens)
    np.testing.assert_equal(np.where(POSTS > 0, found, 0), POSTS.numpy())
    assert layout.ages[1].numpy().tolist() == [2, 2, 2, 1, 0, 0, -1, -1]
    last = [[5, 6, 1, 0], [7, 1, 0, 0], [5, 6, 9, 1]]
    assert tf.gather(layout.turns, layout.last).numpy().tolist() == last
    assert last_turns(POSTS).numpy().tolist() == last


def test_the_oldest_turns_are_still_told_apart_by_speaker():
    classes = TurnLayout.of(tf.ones([1, 11], tf.int32)).age_classes("float32")
    assert np.argmax(classes[0], 1).tolist()[::-1] == [0, 1, 2, 3, 4, 5, 6, 7, 6, 7, 6]


def test_a_hidden_word_is_hidden_in_a_reply_only_where_it_can_be_copied():
    class Same:
        seed = 0

        def at(self, step):
            return Batch(np.array([[3, 4, 1], [4, 1, 0]]), np.array([[3, 4, 1]] * 2), None)

    dropout = WordDropout(Same(), np.array([False, False, False, True, False]), 0.25)
    batches = [dropout.at(step) for step in range(400)]
    hidden = [batch for batch in batches if batch.posts[0, 0] != 3]
    assert 70 < len(hidden) < 130
    other = 3 + KIND_STEP // 2
    assert hidden[0].posts.tolist() == [[other, 4, 1], [4, 1, 0]]
    assert hidden[0].replies.tolist() == [[other, 4, 1], [3, 4, 1]]
