"""Measures the text-to-text module on the held-out pairs, beside the reference rows."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from trainer.data import text
from trainer.data.dialogues import HeldOut
from trainer.data.prepared import Prepared
from trainer.data.sentences import UNKNOWN
from trainer.evaluation.baselines import reference_replies
from trainer.evaluation.entities import entity_metrics, subsets
from trainer.evaluation.metrics import Scorer
from trainer.evaluation.oracle_gate import oracle_gate_gains
from trainer.evaluation.word_metrics import Texts
from trainer.export.module import TextToText

_ROWS_AT_ONCE = 128

Metrics = dict[str, float]


class Outcome(NamedTuple):
    """What the module made of one split."""

    posts: Texts
    references: Texts
    replies: Texts
    typed: list[str]
    log_probs: np.ndarray  # Of the references.
    tokens: np.ndarray


def evaluate(module: TextToText, data: Prepared) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The content of metrics.json, and the lines of replies.jsonl."""
    dialogues, lexicon = data.dialogues, data.dialogues.lexicon
    scorer = Scorer(lexicon, dialogues.vectors, dialogues.train)

    def scored(outcome: Outcome, replies: Texts) -> Metrics:
        texts = outcome.posts, outcome.references, replies
        return scorer.score(*texts) | (
            entity_metrics(data.graph, lexicon, *texts) if data.graph else {}
        )

    metrics: dict[str, Any] = {}
    for split, held_out in [("valid", dialogues.valid), ("test", dialogues.test)]:
        outcome, ids = _outcome(module, held_out, data), held_out.pairs.replies.ids
        metrics[split] = {
            "perplexity": _perplexity(outcome.log_probs, outcome.tokens),
            "unknown_rate": float(np.mean((ids >= lexicon.size) | (ids == UNKNOWN))),
            **scored(outcome, outcome.replies),
        }
        if data.graph is not None:
            oracle = outcome.log_probs + oracle_gate_gains(module.model, data.examples(split))
            metrics[split]["oracle_gate_sentence_perplexity"] = math.exp(
                -np.mean(oracle / outcome.tokens)
            )
    rows = reference_replies(lexicon, dialogues.train, outcome.posts, outcome.references, seed=0)
    metrics["baselines"] = {name: scored(outcome, replies) for name, replies in rows.items()}
    if data.graph is not None:
        metrics |= {
            "knowledge": data.report["knowledge"]["source"],
            "subsets": _by_subset(outcome, data),
        }
    if module.config.decode.tune_anti_lm:
        metrics["tuned_on_valid"] = module.replier.weights._asdict()
    lines = zip(dialogues.test.posts, dialogues.test.replies, outcome.typed, strict=True)
    return metrics, [
        {"post": post, "reference": reference, "reply": reply} for post, reference, reply in lines
    ]


def in_batches(
    signature: Callable[..., dict[str, tf.Tensor]], lengths: np.ndarray, **texts: Sequence[str]
) -> dict[str, np.ndarray]:
    """Calls a signature on rows of similar `lengths`, and gives its outputs in the rows' order."""
    order = np.argsort(lengths, kind="stable")
    parts = [
        signature(
            **{
                name: text.as_tensor([column[row] for row in rows])
                for name, column in texts.items()
            }
        )
        for rows in np.array_split(order, math.ceil(len(order) / _ROWS_AT_ONCE))
    ]
    return {
        name: np.concatenate([part[name] for part in parts])[np.argsort(order)] for name in parts[0]
    }


def _outcome(module: TextToText, held_out: HeldOut, data: Prepared) -> Outcome:
    posts, replies = held_out.pairs
    answered = in_batches(module.signatures["serving_default"], posts.lengths, post=held_out.posts)
    scored = in_batches(
        module.signatures["score"], replies.lengths, post=held_out.posts, reply=held_out.replies
    )
    typed, decode = [reply.decode() for reply in answered["reply"]], data.dialogues.lexicon.decode
    return Outcome(
        text.words(held_out.posts),
        decode(replies),
        text.words(typed),
        typed,
        scored["log_prob"],
        scored["tokens"],
    )


def _by_subset(outcome: Outcome, data: Prepared) -> dict[str, Metrics]:
    assert data.graph is not None
    lexicon, found = data.dialogues.lexicon, {}
    for name, inside in subsets(data.graph, lexicon, outcome.posts, outcome.references).items():
        if inside.any():
            texts = ([side[row] for row in np.flatnonzero(inside).tolist()] for side in outcome[:3])
            found[name] = {
                "pairs": int(inside.sum()),
                "perplexity": _perplexity(outcome.log_probs[inside], outcome.tokens[inside]),
                **entity_metrics(data.graph, lexicon, *texts),
            }
    return found


def _perplexity(log_probs: np.ndarray, tokens: np.ndarray) -> float:
    return math.exp(-log_probs.sum(dtype=np.float64) / tokens.sum())
