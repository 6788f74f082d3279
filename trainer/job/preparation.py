"""Brings a run folder's prepared data up to date. It is keyed by content and settings."""

import json
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from trainer.config import overrides
from trainer.config.flags import Flags
from trainer.config.schema import Config
from trainer.data.lineage import NO_PAIRS
from trainer.data.readers import Corpus, fingerprint
from trainer.errors import InputError
from trainer.evaluation.topic_report import topic_report
from trainer.features.prepared import Prepared, knowledge_graph, prepare
from trainer.job import ancestry
from trainer.models.registry import family_of
from trainer.run import storage
from trainer.run.folder import Manifest, RunFolder, parts_of

_FLAGS = {"data.path": "--data", "data.vectors": "--vectors", "knowledge.path": "--knowledge"}
_SETTINGS = (
    "data.*",
    "knowledge.*",
    "planner.topic*",
    "planner.cosine",
    "planner.first_word",
    "model.sinh_encoder",
    "init_from",
    "family",
    "pretrained.model",
    "ranker.model",
)


def update_prepared(
    run: RunFolder, config: Config, flags: Flags
) -> tuple[Prepared, Callable[[], None]]:
    """The data, and the call that saves the job's settings once it has something to show for them.

    Nothing is written until every input has been read and accepted, and in a trained run nothing
    before that call.
    """
    old = run.manifest()
    digests = _digests(config, run.config() if old and not flags.reads_corpus else None, old)
    settings = _settings(config)
    # A setting that is newer than the folder is as its config.yaml is read.
    same = old and (old.digests, _settings(run.config()) | old.settings) == (digests, settings)
    if old and run.is_trained:
        if same:
            return run.prepared(), cache(lambda: run.write_config(config))
        _refuse_new_content(run, config, old, digests)
        return _with_other_graph(run, config, replace(old, digests=digests, settings=settings))
    # Format 1 held pairs out without regard to a parent's, so such a child is prepared again.
    if same and old and (not config.init_from or "ancestors" in old.parts):
        if ancestry.fits_parent(data := run.prepared(), config):
            run.write_config(config)
            return data, lambda: None
        if flags.mode != "prepare":
            raise InputError(
                f"--init_from {config.init_from} has been trained on other data since {run.path} "
                "was prepared. Prepare it again with --mode prepare, or choose a new --model_dir."
            )
    return _prepare_afresh(run, config, digests), lambda: None


def _prepare_afresh(run: RunFolder, config: Config, digests: dict[str, str]) -> Prepared:
    parent, ancestors, pretrained = None, NO_PAIRS, False
    if config.init_from:
        folder = RunFolder(config.init_from)
        parent = folder.prepared()
        ancestors = ancestry.trained_pairs(folder, parent)
        pretrained = ancestry.is_pretrained(folder, config, digests)
    corpus = Corpus(config.data.path, config.data)
    backbone = parent.backbone if parent else family_of(config).backbone(config)
    data = prepare(corpus, config, parent, ancestors, backbone)
    run.write_prepared(
        data, config, Manifest(digests, _settings(config), parts_of(data), pretrained)
    )
    return data


def write_topic_report(run: RunFolder, data: Prepared) -> None:
    """After new data, or after a job that was stopped before it had written one."""
    if data.topics is None or run.is_trained:
        return
    report = topic_report(data.topics)
    storage.write(run / "topics/report.html", report.html)
    storage.write(run / "topics/topics.md", report.markdown)
    for name, png in report.figures.items():
        storage.write(run / f"topics/{name}.png", png)


def _digests(config: Config, saved: Config | None, old: Manifest | None) -> dict[str, str]:
    """`eval` and `export` pass the saved config, and so read only a file that is newly named."""
    paths, before = overrides.flatten(config), overrides.flatten(saved) if saved else {}

    def digest(key: str) -> str:
        if old is not None and before.get(key) == paths[key]:
            return old.digests[key]
        if key == "data.path":
            return Corpus(config.data.path, config.data).fingerprint()
        return fingerprint(paths[key]) if paths[key] else ""

    return {key: digest(key) for key in _FLAGS}


def _settings(config: Config) -> dict[str, Any]:
    chosen = {
        key: value
        for key, value in overrides.flatten(config).items()
        if key not in _FLAGS and any(fnmatchcase(key, pattern) for pattern in _SETTINGS)
    }
    return json.loads(json.dumps(chosen))


def _refuse_new_content(
    run: RunFolder, config: Config, old: Manifest, digests: dict[str, str]
) -> None:
    for key, flag in _FLAGS.items():
        only_measures = key == "knowledge.path" and not config.trains_with_knowledge
        if digests[key] != old.digests[key] and not only_measures:
            was = overrides.flatten(run.config())[key] or "the default"
            raise InputError(
                f"{flag} ({key}) is not what {run.path} was trained on ({was}, as it was then). "
                f"Choose a new --model_dir, with --init_from {run.path} to fine-tune."
            )


def with_graph(data: Prepared, config: Config) -> Prepared:
    """A model that reads no graph can be measured against any."""
    graph, report = None, {key: value for key, value in data.report.items() if key != "knowledge"}
    if config.knowledge.path:
        graph, report["knowledge"] = knowledge_graph(data.dialogues, config.knowledge)
    return replace(data, graph=graph, report=report)


def _with_other_graph(
    run: RunFolder, config: Config, manifest: Manifest
) -> tuple[Prepared, Callable[[], None]]:
    data = with_graph(run.prepared(), config)
    parts = [name for name in manifest.parts if name != "graph"] + ["graph"] * bool(data.graph)
    return data, cache(lambda: run.write_prepared(data, config, replace(manifest, parts=parts)))
