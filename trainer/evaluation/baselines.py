"""Replies that need no model. They show what each metric gives away for free."""

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer

from trainer.data.lexicon import Lexicon
from trainer.data.sampling import sample_rows
from trainer.data.sentences import UNKNOWN, Pairs, Sentences
from trainer.evaluation.word_metrics import Texts

CONSTANT_CANDIDATES = 10_000
CONSTANT_JUDGES = 1_000
MOST_SEARCHED_PAIRS = 500_000


def reference_replies(
    lexicon: Lexicon, train: Pairs, posts: Texts, references: Texts, seed: int
) -> dict[str, list[list[str]]]:
    """The five reference rows of every table, each with a reply for each post."""
    words = len(lexicon.words)
    searched = train.take(sample_rows(len(train.posts), MOST_SEARCHED_PAIRS, seed))
    constant = np.full(len(posts), _most_typical(train.replies, words, seed))
    random = np.random.default_rng(seed).integers(len(train.replies), size=len(posts))
    nearest = _nearest(searched.posts, lexicon.encode(posts), words)
    return {
        "references": [list(reference) for reference in references],
        "constant": lexicon.decode(train.replies.take(constant)),
        "random": lexicon.decode(train.replies.take(random)),
        "echo": [list(post) for post in posts],
        "retrieval": lexicon.decode(searched.replies.take(nearest)),
    }


def _most_typical(replies: Sentences, words: int, seed: int) -> int:
    """The row of the reply whose words have the best mean F1 against other replies' words."""
    rows = sample_rows(len(replies), CONSTANT_CANDIDATES, seed)
    candidates = replies.take(rows).counts(words).sign()
    judges = replies.take(sample_rows(len(replies), CONSTANT_JUDGES, seed + 1)).counts(words).sign()
    sizes = candidates.sum(axis=1)[:, None] + judges.sum(axis=1)
    overlaps = (candidates @ judges.T).toarray() / np.maximum(sizes, 1)
    return rows[overlaps.mean(axis=1).argmax()]


def _nearest(known: Sentences, posts: Sentences, words: int) -> np.ndarray:
    """For each post, the row of the known post with the highest TF-IDF cosine."""
    tf_idf = TfidfTransformer(sublinear_tf=True)
    by_word = tf_idf.fit_transform(known.counts(words)).tocsc()
    nearest = np.zeros(len(posts), np.int64)
    if len(posts):
        queries = tf_idf.transform(posts.counts(words))
        queries.data[queries.indices == UNKNOWN] = 0
        for row in range(len(posts)):
            span = slice(*queries.indptr[row : row + 2])
            nearest[row] = (by_word[:, queries.indices[span]] @ queries.data[span]).argmax()
    return nearest
