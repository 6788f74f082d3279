"""Decides which neighbouring turns are pairs, and in which split."""

from collections import Counter

import numpy as np

from trainer.config.schema import DataConfig
from trainer.data.lineage import TrainedPairs
from trainer.data.near_copies import near_copies
from trainer.data.turns import SPLITS, Turns
from trainer.errors import InputError

_STOCK_PHRASE_WORDS = 5  # Anyone may say a reply this short, so it is no sign of a leak.
_MOST_COPIED = 0.8


def split_pairs(
    turns: Turns, config: DataConfig, trained: TrainedPairs, dropped: Counter[str]
) -> dict[str, np.ndarray]:
    """For each split, the turn that is each pair's post. The next turn is its reply."""
    posts = _usable_pairs(turns, config, dropped)
    seen = _trained_on(turns, posts, trained)
    # With no train split, as when a corpus's sample is named valid.txt, names say nothing.
    named = turns.splits if (turns.splits == 0).any() else np.zeros_like(turns.splits)
    given = [name for at, name in enumerate(SPLITS) if (named == at).any()]
    # The same reply to the same post is another example if the conversation before it differs.
    splits = {name: posts[named[posts] == SPLITS.index(name)] for name in given}
    splits = {
        name: _first(of, turns.history_digests[of + 1], dropped) for name, of in splits.items()
    }
    if not len(splits.get("train", [])):
        raise InputError(_nothing_to_train_on(turns, config, dropped))
    missing = [name for name in SPLITS if name not in given]
    splits |= _cut(turns, splits["train"], missing, config, seen)
    for name in SPLITS[1:]:
        distinct = _first(splits[name], _pair_digests(turns, splits[name]), dropped)
        splits[name] = _without_leaks(turns, distinct, splits["train"], config, dropped)
        splits[name] = _drop(splits[name], seen[splits[name]], "pair_in_ancestor", dropped)
        if not len(splits[name]):
            raise InputError(
                f"{config.path}: no {name} pair is left once those that are empty, too long or "
                f"trained on (here or by an --init_from run) are removed. Give new conversations "
                f"for it, or leave the {name} split out to cut one from train."
            )
    return {name: splits[name] for name in SPLITS}


def new_pairs(
    turns: Turns, config: DataConfig, trained: TrainedPairs, dropped: Counter[str]
) -> np.ndarray:
    """The posts of the pairs that are not among `trained`: of the test split, if one is named."""
    posts, test = _usable_pairs(turns, config, dropped), turns.splits == SPLITS.index("test")
    posts = posts[test[posts]] if test.any() else posts
    posts = _first(posts, _pair_digests(turns, posts), dropped)
    posts = _drop(posts, _trained_on(turns, posts, trained)[posts], "pair_in_train", dropped)
    if not len(posts):
        raise InputError(
            f"{config.path}: no pair to measure on (dropped: {_reasons(dropped)}). "
            "Give conversations that the run was not trained on."
        )
    return posts


def measured(
    turns: Turns, posts: np.ndarray, config: DataConfig, dropped: Counter[str]
) -> np.ndarray:
    """At most `data.measured_pairs` of these pairs, from as many conversations as can be."""
    if not 0 < config.measured_pairs < len(posts):
        return posts
    shuffled = np.random.default_rng(0).permutation(posts)
    by_conversation = np.argsort(turns.conversations[shuffled], kind="stable")
    owners, rounds = turns.conversations[shuffled[by_conversation]], np.zeros(len(posts), int)
    rounds[by_conversation] = np.arange(len(posts)) - np.searchsorted(owners, owners)
    kept = shuffled[np.argsort(rounds, kind="stable")[: config.measured_pairs]]
    return _drop(posts, ~np.isin(posts, kept), "over_measured_pairs", dropped)


def _trained_on(turns: Turns, posts: np.ndarray, trained: TrainedPairs) -> np.ndarray:
    """[turns]: whether the turn and the next one are a pair among `trained`."""
    seen = np.zeros(len(turns.digests), bool)
    if len(trained.digests):
        seen[posts] = trained.holds(turns, posts)
    return seen


def _usable_pairs(turns: Turns, config: DataConfig, dropped: Counter[str]) -> np.ndarray:
    lengths = turns.sentences.lengths
    posts = np.flatnonzero(turns.conversations[:-1] == turns.conversations[1:])
    posts = posts[turns.answers[posts + 1]]
    dropped["no_reply"] += int((np.bincount(turns.conversations) == 1).sum())
    posts = _drop(posts, (lengths[posts] == 0) | (lengths[posts + 1] == 0), "empty", dropped)
    return _drop(posts, lengths[posts + 1] > config.max_reply_words, "long_reply", dropped)


def _first(posts: np.ndarray, digests: np.ndarray, dropped: Counter[str]) -> np.ndarray:
    repeated = np.ones(len(posts), bool)
    repeated[np.unique(digests, return_index=True)[1]] = False
    return _drop(posts, repeated, "duplicate", dropped)


def _without_leaks(
    turns: Turns, posts: np.ndarray, train: np.ndarray, config: DataConfig, dropped: Counter[str]
) -> np.ndarray:
    seen = np.isin(_pair_digests(turns, posts), _pair_digests(turns, train))
    posts = _drop(posts, seen, "pair_in_train", dropped)
    if len(posts):
        held_out, known = (np.unique(turns.conversations[part]) for part in (posts, train))
        copied = np.isin(turns.conversations[posts], near_copies(turns, held_out, known))
        # Where all are alike, as when they come from a few templates, that is the task itself.
        posts = (
            posts if copied.mean() > _MOST_COPIED else _drop(posts, copied, "near_copy", dropped)
        )
    seen = np.isin(turns.digests[posts + 1], turns.digests[train + 1])
    seen &= turns.sentences.lengths[posts + 1] > _STOCK_PHRASE_WORDS
    seen &= config.drop_seen_replies
    # Where most replies recur, as in a help desk's canned answers, they are the task itself.
    return posts if 2 * seen.sum() > len(posts) else _drop(posts, seen, "reply_in_train", dropped)


def _cut(
    turns: Turns, train: np.ndarray, missing: list[str], config: DataConfig, seen: np.ndarray
) -> dict[str, np.ndarray]:
    """Moves whole conversations out of train, in an order that only their text decides.

    Those with a `seen` pair go last, and only if there is no other for each split.
    """
    _, firsts, owners, sizes = np.unique(
        turns.conversations[train], return_index=True, return_inverse=True, return_counts=True
    )
    if len(sizes) <= len(missing):
        raise InputError(
            f"{config.path}: only {len(sizes)} conversation(s) to train on, too few to cut "
            f"{' and '.join(missing)} from. Add conversations, or give files named valid and test."
        )
    wanted = max(1, min(int(len(train) * config.held_out_share), config.held_out_pairs))
    oversize = np.where(sizes > 2 * wanted, sizes, 0)
    unseen = np.bincount(owners, ~seen[train])
    waiting = np.lexsort(
        [_pair_digests(turns, train[firsts]), oversize, unseen < sizes, unseen == 0]
    )
    spare = len(sizes) - 1  # Conversations that may leave train.
    if missing and (whole := unseen == sizes).sum() >= len(missing):
        spare = min(spare, whole.sum())
        wanted = min(wanted, sizes[whole].sum() // len(missing))
    splits = {}
    for position, name in enumerate(missing):
        enough = int(np.searchsorted(np.cumsum(sizes[waiting]), wanted)) + 1
        count = min(enough, spare - len(missing) + position + 1)
        spare -= count
        splits[name], waiting = train[np.isin(owners, waiting[:count])], waiting[count:]
    return splits | {"train": train[np.isin(owners, waiting)]}


def _pair_digests(turns: Turns, posts: np.ndarray) -> np.ndarray:
    return turns.digests[posts] * np.uint64(0x9E3779B97F4A7C15) + turns.digests[posts + 1]


def _drop(posts: np.ndarray, bad: np.ndarray, reason: str, dropped: Counter[str]) -> np.ndarray:
    dropped[reason] += int(bad.sum())
    return posts[~bad]


def _reasons(dropped: Counter[str]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in (+dropped).items()) or "nothing"


def _nothing_to_train_on(turns: Turns, config: DataConfig, dropped: Counter[str]) -> str:
    if turns.speakers[False] and not turns.speakers[True]:
        names = ", ".join(name for name, _ in turns.speakers[False].most_common(10))
        return (
            f"{config.path}: with data.reply_as={config.reply_as}, nobody's turns are replies. "
            f"Name one of its speakers ({names}), or all."
        )
    return (
        f"{config.path}: no pair to train on (dropped: {_reasons(dropped)}). A pair is two "
        f"neighbouring turns, and its reply has at most data.max_reply_words="
        f"{config.max_reply_words} words."
    )
