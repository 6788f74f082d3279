"""Metrics that count words. Each is 0 where there is nothing to count."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from sacrebleu import BLEU

Texts = Sequence[Sequence[str]]


def share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0


def n_grams(words: Sequence[str], order: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(order)), strict=False)


def distinct(replies: Texts, order: int) -> float:
    """Distinct n-grams over all n-grams."""
    grams = [gram for reply in replies for gram in n_grams(reply, order)]
    return share(len(set(grams)), len(grams))


def novelty(replies: Texts, common: Collection[str]) -> float:
    """The share of reply tokens that are not `common`."""
    novel = sum(word not in common for reply in replies for word in reply)
    return share(novel, sum(map(len, replies)))


def echo(posts: Texts, replies: Texts) -> float:
    """The share of reply tokens that their post has too."""
    pairs = zip(map(set, posts), replies, strict=True)
    echoed = sum(word in post for post, reply in pairs for word in reply)
    return share(echoed, sum(map(len, replies)))


def top_reply_share(replies: Texts) -> float:
    """The share of posts that get the commonest reply."""
    return share(max(Counter(map(tuple, replies)).values(), default=0), len(replies))


def bleu(references: Texts, replies: Texts) -> float:
    """Corpus BLEU-4 on the given tokens, from 0 to 100, by sacrebleu."""
    if not any(references) or not any(replies):
        return 0.0
    wanted, given = ([" ".join(tokens) for tokens in side] for side in (references, replies))
    return BLEU(tokenize="none", force=True).corpus_score(given, [wanted]).score
