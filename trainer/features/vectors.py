"""Word vectors: a user's own, or computed from the training text."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from trainer.config.schema import DataConfig
from trainer.data.lexicon import Lexicon
from trainer.data.readers import read_vectors
from trainer.data.sampling import sample_rows
from trainer.data.sentences import MARKS, Pairs
from trainer.errors import InputError

MOST_PAIRS = 400_000
CONTEXT_WORDS = 4_000
_LEAST_VECTOR_COVERAGE = 0.1


def word_vectors(train: Pairs, lexicon: Lexicon, config: DataConfig) -> np.ndarray:
    """[lexicon's words, size]; zero for a word that has none."""
    if not config.vectors:
        # The run's seed stays out of this, so that all runs on a corpus share one yardstick.
        return compute_vectors(train, lexicon, config.vector_size, seed=0)
    vectors = read_vectors(config.vectors, lexicon.words, config.vectors_encoding)
    vectors[: len(MARKS)] = 0
    words = [at for at in range(len(MARKS), lexicon.size) if lexicon.words[at][0].isalpha()]
    covered = int(vectors[words].any(axis=1).sum())
    if covered < _LEAST_VECTOR_COVERAGE * len(words):
        raise InputError(
            f"{config.vectors}: has vectors for only {covered} of the vocabulary's {len(words)} "
            "words. Give vectors in the corpus's language, or leave --vectors out to compute them."
        )
    return vectors


def compute_vectors(pairs: Pairs, lexicon: Lexicon, size: int, seed: int) -> np.ndarray:
    """[lexicon words, size]: the truncated SVD of the PPMI of words that share a pair.

    A whole pair is the context, because the vectors serve to tell what a sentence is about.
    Rows have unit length; those of marks and of words outside the vocabulary are zero.
    """
    vectors = np.zeros((len(lexicon.words), size), np.float32)
    sample = pairs.take(sample_rows(len(pairs.posts), MOST_PAIRS, seed))
    table = _positive_pmi(_co_occurrences(sample, lexicon))
    if table.nnz:
        rank = min(size, *table.shape)
        _, strengths, directions = randomized_svd(table, rank, n_iter=3, random_state=seed)
        # Past the table's true rank, a direction holds only rounding noise.
        rank = np.count_nonzero(strengths > 1e-4 * strengths[0])
        projected = table @ (directions[:rank].T / np.sqrt(strengths[:rank]))
        vectors[len(MARKS) : lexicon.size, :rank] = normalize(projected)
    return vectors


def _co_occurrences(pairs: Pairs, lexicon: Lexicon) -> sparse.coo_array:
    """[vocabulary less marks, its commonest words]: the number of pairs that hold both."""
    words = len(lexicon.words)
    present = (pairs.posts.counts(words) + pairs.replies.counts(words)).sign()
    present = present[:, len(MARKS) : lexicon.size]
    return (present.T @ present[:, :CONTEXT_WORDS]).tocoo()


def _positive_pmi(together: sparse.coo_array) -> sparse.csr_array:
    """max(0, log p(word, context) / (p(word) p(context)))."""
    words, contexts = together.sum(axis=1), together.sum(axis=0)
    expected = words[together.row] * (contexts[together.col] / contexts.sum())
    together.data = np.log(together.data / expected).clip(min=0)
    together.eliminate_zeros()
    return together.tocsr()
