"""Measures a text-to-text module on held-out pairs, beside the reference rows."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from trainer.data import text
from trainer.data.dialogues import HeldOut
from trainer.evaluation.baselines import reference_replies
from trainer.evaluation.batching import in_batches
from trainer.evaluation.declining import declining
from trainer.evaluation.entities import entity_metrics, subsets
from trainer.evaluation.metrics import Scorer
from trainer.evaluation.word_metrics import Texts
from trainer.export.signatures import TextToText
from trainer.features.prepared import Prepared

Metrics = dict[str, float]
Arrays = dict[str, np.ndarray]


class Outcome(NamedTuple):
    """What the module made of one split. The first four are in words."""

    posts: Texts  # Their last turns.
    references: Texts
    replies: Texts
    conversations: Texts
    reply_texts: list[str]
    scores: dict[str, np.ndarray]  # The `score` signature's outputs, for the references.
    confidence: np.ndarray
    declined: np.ndarray


def evaluate(
    module: TextToText, data: Prepared, splits: Mapping[str, HeldOut]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The content of metrics.json, and the lines of replies.jsonl. `splits` must hold "test".

    It first calibrates the module, on the run's own validation posts.
    """
    lexicon, train, valid = data.dialogues.lexicon, data.dialogues.train, data.dialogues.valid
    scorer = Scorer(lexicon, data.vectors, train)

    def scored(outcome: Outcome, replies: Texts) -> Metrics:
        texts = outcome.posts, outcome.references, replies
        entities = entity_metrics(data.graph, lexicon, *texts) if data.graph else {}
        return scorer.score(outcome.conversations, *texts[1:]) | entities

    made = {name: _answers_and_scores(module, pairs) for name, pairs in splits.items()}
    if "valid" in made:
        answers = made["valid"][0]
    else:
        answers = in_batches(module.answer, module.batches_by_length, post=valid.posts)
    module.calibrate(answers["signs"])
    outcomes = {name: _outcome(module, pairs, *made[name]) for name, pairs in splits.items()}
    metrics: dict[str, Any] = {
        name: {
            "perplexity": _perplexity(outcome.scores),
            "unknown_rate": module.unknown_rate(splits[name].replies),
            **scored(outcome, outcome.replies),
            "declined": float(outcome.declined.mean()),
            **module.own_metrics(splits[name].posts, splits[name].replies, outcome.scores),
        }
        for name, outcome in outcomes.items()
    }
    test, outcome = splits["test"], outcomes["test"]
    rows = reference_replies(lexicon, train, outcome.posts, outcome.references, seed=0)
    metrics["baselines"] = {name: scored(outcome, replies) for name, replies in rows.items()}
    if "valid" in outcomes:
        undeclined = text.words([reply.decode() for reply in answers["reply"]])
        given = outcomes["valid"].confidence, outcomes["valid"].references, undeclined
        metrics["declining"] = declining(scorer, *given, module.config.decode.min_confidence)
    if data.graph is not None:
        metrics["knowledge"] = data.report["knowledge"]["source"]
        metrics["subsets"] = _by_subset(module, test, outcome, data)
    lines = zip(
        test.posts, test.replies, outcome.reply_texts, outcome.confidence.tolist(), strict=True
    )
    keys = "post", "reference", "reply", "confidence"
    return metrics, [dict(zip(keys, line, strict=True)) for line in lines]


def _answers_and_scores(module: TextToText, pairs: HeldOut) -> tuple[Arrays, Arrays]:
    by_length = module.batches_by_length
    if module.answer_and_score is not None:
        return in_batches(module.answer_and_score, by_length, reply=pairs.replies, post=pairs.posts)
    return (
        in_batches(module.answer, by_length, post=pairs.posts),
        in_batches(module.signatures["score"], by_length, post=pairs.posts, reply=pairs.replies),
    )


def _outcome(module: TextToText, pairs: HeldOut, answers: Arrays, scores: Arrays) -> Outcome:
    served = module.served(answers)
    replies = text.as_strings(served["reply"])
    last_turns = list(map(text.last_turn, pairs.posts))
    words = map(text.words, (last_turns, pairs.replies, replies, pairs.posts))
    return Outcome._make(
        [*words, replies, scores, served["confidence"].numpy(), served["declined"].numpy()]
    )


def _by_subset(
    module: TextToText, test: HeldOut, outcome: Outcome, data: Prepared
) -> dict[str, Metrics]:
    assert data.graph is not None
    lexicon, found = data.dialogues.lexicon, {}
    for name, inside in subsets(data.graph, lexicon, outcome.posts, outcome.references).items():
        if rows := np.flatnonzero(inside).tolist():
            texts = ([side[row] for row in rows] for side in outcome[:3])
            found[name] = {
                "pairs": len(rows),
                "perplexity": _perplexity({key: of[rows] for key, of in outcome.scores.items()}),
                "unknown_rate": module.unknown_rate([test.replies[row] for row in rows]),
                **entity_metrics(data.graph, lexicon, *texts),
            }
    return found


def _perplexity(scores: Mapping[str, np.ndarray]) -> float:
    return math.exp(-scores["log_prob"].sum(dtype=np.float64) / scores["tokens"].sum())
