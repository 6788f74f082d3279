"""How the replies that are left get better as more posts are declined."""

import numpy as np

from trainer.evaluation.metrics import Scorer
from trainer.evaluation.word_metrics import Texts, bleu

_THRESHOLDS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75)


def declining(
    scorer: Scorer, confidence: np.ndarray, references: Texts, replies: Texts, chosen: float
) -> list[dict[str, float]]:
    """A row for each of some values of `decode.min_confidence`, and for the `chosen` one."""
    table = []
    for threshold in sorted({*_THRESHOLDS, chosen}):
        if rows := np.flatnonzero(confidence >= np.float32(threshold)).tolist():
            wanted, given = ([side[row] for row in rows] for side in (references, replies))
            table.append(
                {
                    "min_confidence": threshold,
                    "declined": 1 - len(rows) / len(replies),
                    "exact": float(np.mean([a == b for a, b in zip(wanted, given, strict=True)])),
                    "bleu": bleu(wanted, given),
                    "lift": scorer.diversity(wanted, given)["lift"],
                }
            )
    return table
