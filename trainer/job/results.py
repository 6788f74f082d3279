"""Evaluates a run's best weights, exports them, and records which export the figures are of."""

import hashlib
import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

import tensorflow as tf

from trainer.config import overrides
from trainer.config.schema import Config, DecodeConfig
from trainer.data.dialogues import read_held_out
from trainer.data.readers import Corpus
from trainer.errors import InputError
from trainer.evaluation.evaluate import evaluate
from trainer.export.saved_model import export
from trainer.export.signatures import TextToText
from trainer.features.prepared import Prepared
from trainer.job import ancestry, report
from trainer.job.preparation import with_graph
from trainer.models.family import Model
from trainer.models.registry import family_of
from trainer.run import storage
from trainer.run.checkpoints import latest_progress, load_best
from trainer.run.folder import EXPORT_METRICS, RunFolder
from trainer.training.hardware import precision
from trainer.training.summaries import Summaries

Metrics = dict[str, Any]


def finish(
    run: RunFolder, config: Config, data: Prepared, exports: bool, save_settings: Callable[[], None]
) -> Metrics:
    """The run's own files change only after the evaluation and any export have succeeded."""
    with precision("float32"):
        module, digest = _best_module(run, config, data)
        splits = {"valid": data.dialogues.valid, "test": data.dialogues.test}
        metrics, replies = evaluate(module, data, splits)
        progress = latest_progress(run.checkpoints)
        metrics["stages"] = {
            name: {"steps": part.step, "best_step": part.best_step, "seconds": part.seconds}
            for name, part in progress.items()
        }
        metrics |= {"weights_sha256": digest, "decode": config.decode.as_dict()}
        if data.answers:
            metrics["answers_sha256"] = hashlib.sha256(ascii(data.answers).encode()).hexdigest()
        metrics = json.loads(json.dumps(metrics))  # So that it compares equal to what is stored.
        lines = [report.metrics(metrics), report.declining(metrics), report.samples(replies)]
        if exports:
            metrics["export"] = version = 1 + max(run.export_versions(), default=0)
            lines += [report.next_steps(run.path, export(module, run.exports, version, metrics))]
        else:
            metrics["export"] = _export_of(run, metrics)
    save_settings()
    rows = (json.dumps(row, ensure_ascii=False) + "\n" for row in replies)
    storage.write(run / "replies.jsonl", "".join(rows))
    storage.write_json(run / "metrics.json", metrics)
    with closing(Summaries(run.logs)) as summaries:
        summaries.hyperparameters(overrides.flatten(config))
        summaries.scalars("test", metrics["test"], sum(part.step for part in progress.values()))
    print("", *lines, sep="\n\n")
    return metrics


def measure_on_other_corpus(run: RunFolder, config: Config, answers: tuple[str, ...]) -> Metrics:
    """Writes nothing. Pairs that the run or its ancestors were trained on are left out."""
    data = replace(run.prepared(), answers=answers)
    corpus, trained = Corpus(config.data.path, config.data), ancestry.trained_pairs(run, data)
    pairs, dropped = read_held_out(corpus, config.data, data.dialogues.lexicon, trained)
    if config.knowledge != run.config().knowledge:
        data = with_graph(data, config)
    with precision("float32"):
        metrics, replies = evaluate(_best_module(run, config, data)[0], data, {"test": pairs})
    heading = report.other_corpus(config.data.path, len(replies), dropped)
    print(heading, report.metrics(metrics), report.samples(replies), sep="\n\n")
    return metrics | {"pairs": len(replies), "dropped": dropped}


def save_pretrained(run: RunFolder, folder: str) -> None:
    run.check(trains=False, needs_model=True)
    if tf.io.gfile.exists(folder) and (not tf.io.gfile.isdir(folder) or storage.names(folder)):
        raise InputError(f"{folder} is in use. Give a new or empty folder.")
    _best_model(run, run.config(), run.prepared()).save_pretrained(folder)


def _best_model(run: RunFolder, config: Config, data: Prepared) -> Model:
    model = family_of(config)(config, data)
    load_best(run.checkpoints, model.weights)
    return model


def _best_module(run: RunFolder, config: Config, data: Prepared) -> tuple[TextToText, str]:
    """The module, and a hash of its weights."""
    model, digest = _best_model(run, config, data), hashlib.sha256()
    for weight in model.weights.values():
        digest.update(weight.numpy().tobytes())
    return model.final_module(), digest.hexdigest()


def _export_of(run: RunFolder, metrics: Metrics) -> int | None:
    """The newest export that has the same weights and answers, and decodes in the same way."""
    compared = "weights_sha256", "answers_sha256", "decode"
    for version in reversed(run.export_versions()):
        if run.has(name := f"export/{version}/{EXPORT_METRICS}"):
            theirs = storage.read_json(run / name)
            # An export that is older than a setting behaves as its default does.
            theirs["decode"] = json.loads(json.dumps(DecodeConfig().as_dict())) | theirs["decode"]
            if all(theirs.get(key) == metrics.get(key) for key in compared):
                return version
    return None
