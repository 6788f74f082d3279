"""Wins, losses, ties, the sign test and agreement, overall and by frequency subset."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from scipy.stats import binomtest

from tools.compare.markdown import literal, pipe_table
from tools.judge.study import CRITERIA, OUTCOMES, Study

_SUBSETS = ("high", "medium", "low", "out_of_vocabulary")
_HEADINGS = ["wins", "losses", "ties", "win rate", "sign test p", "agreement", "kappa"]


class Tally(NamedTuple):
    wins: int
    losses: int
    ties: int
    win_rate: float | None  # Without ties.
    p_value: float | None
    agreement: float | None
    kappa: float | None


def tally(votes: Sequence[Sequence[int]]) -> Tally:
    """From each pair's votes of 1, 0 or -1.

    A pair counts once, by the sum of its votes: several judges of one pair are not independent
    evidence, and counting each would overstate the sign test.
    """
    wins, losses = sum(sum(pair) > 0 for pair in votes), sum(sum(pair) < 0 for pair in votes)
    decided = wins + losses
    win_rate, p_value = (
        (wins / decided, binomtest(wins, decided).pvalue) if decided else (None, None)
    )
    return Tally(wins, losses, len(votes) - decided, win_rate, p_value, *agreement(votes))


def agreement(votes: Sequence[Sequence[int]]) -> tuple[float | None, float | None]:
    """How often two judges of one thing agree, and Fleiss' kappa."""
    shared = [pair for pair in votes if len(pair) > 1]
    if not shared:
        return None, None
    agreed = [[first == second for first, second in combinations(pair, 2)] for pair in shared]
    observed = sum(sum(pair) / len(pair) for pair in agreed) / len(shared)
    counts = Counter(vote for pair in shared for vote in pair)
    chance = sum((count / counts.total()) ** 2 for count in counts.values())
    return observed, (observed - chance) / (1 - chance) if chance < 1 else None


def summary(study: Study) -> str:
    judgements = study.judgements()
    if not judgements:
        return "Nothing has been judged yet."
    votes: dict[str, dict[int, list[int]]] = {name: defaultdict(list) for name in CRITERIA}
    for question, outcome in judgements.items():
        votes[question.criterion][question.item].append(OUTCOMES[outcome])
    first, second = map(literal, study.systems)
    judges = Counter(question.judge for question in judgements)
    same = sum(item.same for item in study.items)
    return "\n\n".join(
        [
            f"Wins are {first}'s, and losses are wins for {second}.",
            *(_table(study, name, votes[name]) for name in CRITERIA),
            f"Of {len(study.items):,} pairs drawn, {same:,} had the same reply from both systems; "
            "those are neither shown nor counted.\n"
            f"Judgements, of {len(CRITERIA) * (len(study.items) - same):,} each: "
            + ", ".join(f"{literal(judge)} {count:,}" for judge, count in judges.items())
            + ".",
        ]
    )


def _table(study: Study, criterion: str, votes: dict[int, list[int]]) -> str:
    groups = {"all": list(votes.values())}
    for subset in _SUBSETS:
        if inside := [pair for item, pair in votes.items() if study.items[item].band == subset]:
            groups[subset] = inside
    lines = [[name, *_cells(tally(group))] for name, group in groups.items()]
    return pipe_table([criterion, *_HEADINGS], lines)


def _cells(counted: Tally) -> list[str]:
    shapes = ["d", "d", "d", ".1%", ".2g", ".1%", "z.2f"]
    figures = zip(counted, shapes, strict=True)
    return ["" if figure is None else format(figure, shape) for figure, shape in figures]
