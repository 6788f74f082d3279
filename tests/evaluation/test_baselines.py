from tests.data.corpora import FIVE_PAIRS, prepare, split
from trainer.evaluation import baselines
from trainer.evaluation.baselines import reference_replies

POSTS, REFERENCES = split("is my dog here ?", "guitar", "zebra", ""), split("a", "b", "c", "d")
TRAINING_REPLIES = [reply.split() for _, reply in FIVE_PAIRS]


def test_the_five_rows():
    rows = reference_replies(*prepare(FIVE_PAIRS), POSTS, REFERENCES, seed=0)
    assert list(rows) == ["references", "constant", "random", "echo", "retrieval"]
    assert rows["references"] == REFERENCES and rows["echo"] == POSTS
    assert rows["constant"] == split("yes , i like tea .") * 4
    assert rows["retrieval"][:2] == split("yes , it wants a bone .", "yes , i like music .")
    assert all(reply in TRAINING_REPLIES for reply in rows["random"] + rows["retrieval"])
    assert rows == reference_replies(*prepare(FIVE_PAIRS), POSTS, REFERENCES, seed=0)


def test_a_sample_of_a_large_corpus_keeps_its_pairs_together(monkeypatch):
    monkeypatch.setattr(baselines, "MOST_SEARCHED_PAIRS", 20)
    lexicon, train = prepare(FIVE_PAIRS * 5)
    posts = [post.split() for post, _ in FIVE_PAIRS]
    assert reference_replies(lexicon, train, posts, posts, 0)["retrieval"] == TRAINING_REPLIES


def test_no_posts_get_no_replies():
    assert not any(reference_replies(*prepare(FIVE_PAIRS), [], [], seed=0).values())
