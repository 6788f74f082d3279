"""Measures every system, the reference rows and the temperature curve."""

import sys
from collections.abc import Hashable
from typing import Literal, NamedTuple

from tools.compare.evaluator import ALL, Evaluator, Figures
from tools.compare.exports import Export, evaluated_export, recorded_perplexity
from tools.compare.intervals import DRAWS, Estimate
from tools.compare.other_corpus import OtherCorpus
from tools.compare.systems import System
from trainer.data import text
from trainer.features.prepared import Prepared
from trainer.run.folder import RunFolder

TEMPERATURES = (0.0, 0.5, 0.7, 1.0)


class Row(NamedTuple):
    name: str
    kind: Literal["system", "curve", "reference"]
    figures: Figures
    vocabulary: int = 0  # From 1, for a run. Perplexities compare only under the same number.


class Comparison(NamedTuple):
    rows: list[Row]  # The first is the first run's.
    subsets: dict[str, int]  # How many pairs each has.
    triples: str  # Where they came from; empty if there are none.
    notes: list[str]

    def of_kind(self, *kinds: str) -> list[Row]:
        return [row for row in self.rows if row.kind in kinds]


def compare(
    systems: list[System], data: Prepared, cache: str, other: OtherCorpus | None = None
) -> Comparison:
    """`data` is the first system's, with the pairs of `other` if that is given."""
    owner, with_graph = _first_with_graph(systems, data)
    evaluator = Evaluator(data, with_graph)
    rows: list[Row] = []
    curve, notes = [], _method(systems[0].name, data, evaluator.blocks)
    if other:
        notes.insert(0, other.note)
    vocabularies: dict[Hashable, int] = {}
    for system in systems:
        print(f"Scoring {system.name!r}", file=sys.stderr)
        figures = evaluator.measure(text.words(system.replies))
        export, number = None, 0
        if run := system.run:
            number = vocabularies.setdefault(_tokens(run), len(vocabularies) + 1)
            if run.config().family == "seq2seq":
                figures |= evaluator.unknown_rates(_vocabulary(run))
            test = data.dialogues.test
            export = other.export(run, cache) if other else evaluated_export(run, test, cache)
        if export:
            figures |= evaluator.perplexities(export.likelihoods())
        elif system.run:
            figures["perplexity", ALL] = Estimate(recorded_perplexity(system.run))
            notes.append(_without_export(system.name, is_first=not rows))
        if export and not rows:
            curve = _curve(export, evaluator)
            notes.append(f"The rows T = … are {system.name}'s export, sampled at that temperature.")
        rows.append(Row(system.name, "system", figures, number))
    references = [
        Row(name, "reference", evaluator.measure(replies))
        for name, replies in evaluator.reference_replies().items()
    ]
    triples = with_graph.report["knowledge"]["source"] if with_graph.graph else ""
    if triples:
        notes.append(f"Entities and linked pairs follow {owner}'s triples, which were {triples}.")
    if len(vocabularies) > 1:
        notes.append(
            "These runs differ in their vocabularies, or in whether they copy other words. So "
            "their perplexities are not comparable, and stand in separate tables."
        )
    sizes = {name: int(inside.sum()) for name, inside in evaluator.subsets.items()}
    return Comparison(rows + curve + references, sizes, triples, notes)


def _first_with_graph(systems: list[System], data: Prepared) -> tuple[str, Prepared]:
    for system in systems:
        if system.run and (manifest := system.run.manifest()) and "graph" in manifest.parts:
            return system.name, data if system is systems[0] else system.run.prepared()
    return systems[0].name, data


def _vocabulary(run: RunFolder) -> frozenset[str]:
    lexicon = run.prepared().dialogues.lexicon
    return frozenset(lexicon.words[: lexicon.size])


def _tokens(run: RunFolder) -> Hashable:
    """Equal for runs whose perplexities are over the same tokens: words, subwords or replies."""
    config = run.config()
    if config.family == "ranker":
        data = run.prepared()
        return frozenset(data.answers or data.dialogues.common_replies)
    if config.family == "pretrained":
        return config.pretrained.model
    # A model that copies scores a rare word itself, where another scores the unknown word.
    return _vocabulary(run), config.model.copy


def _curve(export: Export, evaluator: Evaluator) -> list[Row]:
    print("Sampling the temperature curve", file=sys.stderr)
    return [
        Row(f"T = {level:g}", "curve", evaluator.measure(text.words(export.sample(level))))
        for level in TEMPERATURES
    ]


def _method(first: str, data: Prepared, blocks: int) -> list[str]:
    pairs = len(data.dialogues.test.posts)
    vectors = "given" if data.report["vectors"] == "given" else "computed from the training pairs"
    return [
        f"All replies to the {pairs:,} test pairs are scored afresh, with "
        f"{first}'s word counts and word vectors, which were {vectors}.",
        f"± gives a 95% interval, from {DRAWS:,} bootstrap draws of {blocks} blocks of whole "
        "conversations (for dist_1 and dist_2, of the blocks' jackknife pseudo-values). "
        "It covers the choice of test pairs, not of the training seed.",
    ]


def _without_export(name: str, is_first: bool) -> str:
    return (
        f"{name} has no export of its evaluated weights, so it has only its recorded perplexity"
        f"{', and there is no temperature curve' if is_first else ''}. "
        "Run trainer.task on it with --mode eval and then --mode export."
    )
