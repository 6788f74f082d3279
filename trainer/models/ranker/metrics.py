"""The figures that only a ranker has."""

from collections.abc import Sequence

import numpy as np

from trainer.data import text
from trainer.evaluation.batching import Signature, in_batches
from trainer.models.ranker.tokens import reply_keys

_RIVALS = 99


def ranking_metrics(
    read_posts: Signature, read_replies: Signature, posts: Sequence[str], replies: Sequence[str]
) -> dict[str, float]:
    """`read_posts` gives "vectors" and the keys of the "best" replies; `read_replies` "vectors"."""
    keys, found = (
        reply_keys(text.as_tensor(replies)).numpy(),
        in_batches(read_posts, False, post=posts),
    )
    right = found["best"] == keys[:, None]
    _, firsts, own = np.unique(keys, return_index=True, return_inverse=True)
    vectors = in_batches(read_replies, reply=[replies[at] for at in firsts])["vectors"]
    random, ranks = np.random.default_rng(0), []
    for post, reply in zip(found["vectors"], own, strict=True):
        rivals = random.choice(len(firsts) - 1, min(_RIVALS, len(firsts) - 1), replace=False)
        rivals += rivals >= reply
        ranks.append(1 + np.sum(vectors[rivals] @ post >= vectors[reply] @ post))
    return {
        "right_at_1": float(right[:, 0].mean()),
        "right_at_3": float(right.any(1).mean()),
        "rank_among_100": float(np.mean(ranks)),
        "first_among_100": float(np.mean(np.equal(ranks, 1))),
    }
