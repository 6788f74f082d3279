"""Brings a run folder's prepared data up to date. It is keyed by content and settings."""

import json
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from trainer import overrides, storage
from trainer.config import Config
from trainer.data.graph import Graph
from trainer.data.prepared import Prepared, knowledge_graph, prepare
from trainer.data.readers import Corpus, fingerprint
from trainer.errors import InputError
from trainer.evaluation.topic_report import topic_report
from trainer.run_folder import Manifest, RunFolder
from trainer.training.transe import TransEVectors, fit_transe

_FLAGS = {"data.path": "--data", "data.vectors": "--vectors", "knowledge.path": "--knowledge"}
_SETTINGS = (
    "data.*",
    "knowledge.*",
    "planner.topic*",
    "planner.cosine",
    "planner.first_word",
    "model.sinh_encoder",
    "init_from",
)


def update_prepared(run: RunFolder, config: Config, reads_corpus: bool) -> Prepared:
    """Writes nothing, the config included, until every input has been read and accepted."""
    old = run.manifest()
    digests = _digests(config, run.config() if old and not reads_corpus else None, old)
    settings = _settings(config)
    # A setting that is newer than the folder counts as having had its default.
    if old is not None and (old.digests, _settings(Config()) | old.settings) == (digests, settings):
        data = run.prepared()
        run.write_config(config)
        return data
    if old is not None and run.is_trained:
        _refuse_new_content(run, config, old, digests)
        return _with_other_graph(run, config, replace(old, digests=digests, settings=settings))
    parent = RunFolder(config.init_from) if config.init_from else None
    data = prepare(
        Corpus(config.data.path, config.data), config, parent.prepared() if parent else None
    )
    transe = (
        transe_of(data.graph, config) if data.graph and config.knowledge.reader != "none" else None
    )
    if transe is not None:
        data.report["knowledge"]["transe"] = {
            "mean_reciprocal_rank": transe.mean_reciprocal_rank,
            "hits_at_10": transe.hits_at_10,
        }
    made = {
        "dialogues": data.dialogues,
        "topics": data.topics,
        "labels": data.labels,
        "graph": data.graph,
        "transe": transe,
    }
    parts = {name: part for name, part in made.items() if part is not None}
    pretrained = parent is not None and _is_pretrained(parent, config, digests)
    run.write_config(config)
    if data.topics is not None:
        _write_topic_report(run, data)
    run.write_prepared(parts, data.report, Manifest(digests, settings, list(parts), pretrained))
    return data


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


def _with_other_graph(run: RunFolder, config: Config, manifest: Manifest) -> Prepared:
    """A model that reads no graph can be measured against any."""
    data, graph = run.prepared(), None
    report = {key: value for key, value in data.report.items() if key != "knowledge"}
    if config.knowledge.path:
        graph, report["knowledge"] = knowledge_graph(data.dialogues, config.knowledge)
    parts = {"graph": graph} if graph else {}
    names = [name for name in manifest.parts if name != "graph"] + list(parts)
    run.write_prepared(parts, report, replace(manifest, parts=names))
    run.write_config(config)
    return replace(data, graph=graph, report=report)


def transe_of(graph: Graph, config: Config) -> TransEVectors:
    size, epochs = config.knowledge.transe_size, config.knowledge.transe_epochs
    return fit_transe(
        graph.triples, graph.size, len(graph.relations), size=size, epochs=epochs, seed=0
    )


def _is_pretrained(parent: RunFolder, config: Config, digests: dict[str, str]) -> bool:
    """Whether an adversarial run starts from this very generator, trained on this very corpus."""
    theirs, manifest = parent.config(), parent.manifest()
    if config.adversarial.method == "none" or manifest is None:
        return False

    def generator(of: Config, content: dict[str, str]) -> list[Any]:
        plans = (
            of.planner.topic,
            of.planner.first_word,
            of.planner.hidden_size,
            of.planner.latent_size,
        )
        reads = (of.knowledge.replace(path="").as_dict(), content["knowledge.path"])
        return [
            content["data.path"],
            of.model.sinh_encoder,
            plans,
            of.knowledge.reader != "none" and reads,
        ]

    knows_blank_posts = theirs.train.blank_posts > 0 or not config.train.blank_posts
    return generator(config, digests) == generator(theirs, manifest.digests) and knows_blank_posts


def _write_topic_report(run: RunFolder, data: Prepared) -> None:
    assert data.topics is not None
    report = topic_report(data.topics)
    storage.write(run / "topics/report.html", report.html)
    storage.write(run / "topics/topics.md", report.markdown)
    for name, png in report.figures.items():
        storage.write(run / f"topics/{name}.png", png)
