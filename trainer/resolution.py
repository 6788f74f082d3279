"""Works out a job's config from its flags, its run folder and the run that it starts from."""

import os
from dataclasses import fields
from fnmatch import fnmatchcase
from pathlib import Path

from trainer import overrides
from trainer.config import Config
from trainer.data.readers import Corpus, TripleOptions
from trainer.errors import InputError
from trainer.flags import DEFAULT_CONFIG, Flags
from trainer.run_folder import RunFolder
from trainer.training.checkpoints import latest_progress

_SIZES = ("embedding_size", "encoder_size", "decoder_size", "cutoffs")
_SPLITTING = ("held_out_share", "held_out_pairs")
_DATA_FILES = ("data.path", "data.vectors", "knowledge.path")
# A file may move; its content is checked when the data is prepared.
_SAFE = (*_DATA_FILES, "name", "decode.*", "train.checkpoint_steps", "train.precision")
_SAFE_WHILE_FIRST_STAGE = ("train.epochs", "train.patience", "train.validations")


def resolve(flags: Flags, run: RunFolder) -> Config:
    saved = run.config() if run.is_run or not flags.reads_corpus else None
    config, names = Config(), flags.config
    if saved is not None and (not flags.reads_corpus or (flags.model_dir and not names)):
        config = saved.replace()
    elif flags.init_from:
        # Once trained, a run no longer needs its parent, and holds all that it inherited.
        parent = saved if saved is not None and run.is_trained else _parent(flags.init_from, run)
        same_corpus = (
            parent is saved or not flags.data or _is_corpus_of(flags.init_from, flags.data)
        )
        config = _inherited(parent, same_corpus) if names else parent.replace()
    else:
        names = names or [DEFAULT_CONFIG]
    for name in names:
        overrides.apply_file(config, name)
    if config.name == Config.name and names:
        config.name = Path(names[0]).stem
    for text in flags.params_override:
        overrides.apply_text(config, text)
    given = dict(
        zip(
            [*_DATA_FILES, "init_from"],
            [flags.data, flags.vectors, flags.knowledge, flags.init_from],
            strict=True,
        )
    )
    current = overrides.flatten(config)
    overrides.apply(
        config, {key: _absolute(path or current[key]) for key, path in given.items()}, "flags"
    )
    overrides.check(config)
    if saved is not None and run.is_trained:
        _refuse_unsafe_changes(saved, config, run)
    elif config.init_from:
        parent = _parent(config.init_from, run)
        _refuse_other_sizes(parent, config)
        _refuse_other_splits(parent, config)
    return config


def _parent(path: str, run: RunFolder) -> Config:
    parent = RunFolder(_absolute(path))
    if parent.path == _absolute(run.path):
        raise InputError(
            "--init_from is the run folder itself. Give the new run its own --model_dir."
        )
    config = parent.config()
    if not parent.has("checkpoints/best/checkpoint"):
        raise InputError(f"--init_from {path} has no trained weights yet. Train it first.")
    return config


def _is_corpus_of(run: str, path: str) -> bool:
    """By content: a copy must be split as the parent's was, or it tests on trained pairs."""
    parent = RunFolder(_absolute(run))
    manifest = parent.manifest()
    if manifest is None:
        return True
    try:
        return Corpus(path, parent.config().data).fingerprint() == manifest.digests["data.path"]
    except InputError:  # It needs other reading options than the parent's corpus did.
        return False


def _inherited(parent: Config, same_corpus: bool) -> Config:
    """The parent's sizes and, unless the corpus is another, its files and how they are read."""
    config = Config()
    config.model.override({size: getattr(parent.model, size) for size in _SIZES})
    if same_corpus:
        config.data = parent.data.replace()
        reading = ["path", *(option.name for option in fields(TripleOptions))]
        config.knowledge.override({name: getattr(parent.knowledge, name) for name in reading})
    return config


def _refuse_other_sizes(parent: Config, config: Config) -> None:
    for size in _SIZES:
        own, theirs = getattr(config.model, size), getattr(parent.model, size)
        if own != theirs:
            raise InputError(
                f"model.{size} is {own} here but {theirs} in --init_from {config.init_from}, so "
                "its weights do not fit. Use the same size overlay as that run."
            )


def _refuse_other_splits(parent: Config, config: Config) -> None:
    for key in _SPLITTING:
        theirs = getattr(parent.data, key)
        if getattr(config.data, key) != theirs and _is_corpus_of(
            config.init_from, config.data.path
        ):
            raise InputError(
                f"data.{key} is {theirs} in --init_from {config.init_from}. Keep it for the same "
                "corpus, or this run would be tested on pairs that its parent was trained on."
            )


def _refuse_unsafe_changes(saved: Config, config: Config, run: RunFolder) -> None:
    safe = (
        [*_SAFE, "knowledge.*"]
        if not (saved.trains_with_knowledge or config.trains_with_knowledge)
        else [*_SAFE]
    )
    if not any(
        part.step for name, part in latest_progress(run.checkpoints).items() if name != "likelihood"
    ):
        safe += _SAFE_WHILE_FIRST_STAGE
    before, after = overrides.flatten(saved), overrides.flatten(config)
    changes = [
        f"{key} from {before[key]!r} to {after[key]!r}"
        for key in after
        if before[key] != after[key] and not any(fnmatchcase(key, pattern) for pattern in safe)
    ]
    if changes:
        raise InputError(
            f"{run.path} has been trained already, and cannot change {', '.join(changes)}. "
            "Keep its settings, or choose a new --model_dir (with --init_from to keep the weights)."
        )


def _absolute(path: str) -> str:
    return path if not path or "://" in path else os.path.abspath(os.path.expanduser(path))
