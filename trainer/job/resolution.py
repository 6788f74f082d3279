"""Works out a job's config from its flags, its run folder and the run that it starts from."""

import os
from collections.abc import Sequence
from dataclasses import fields
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from trainer.config import overrides
from trainer.config.flags import DEFAULT_CONFIG, Flags
from trainer.config.presets import preset_names
from trainer.config.schema import Config, DataConfig
from trainer.data.readers import Corpus, ReadOptions, TripleOptions
from trainer.errors import InputError
from trainer.run.checkpoints import latest_progress
from trainer.run.folder import RunFolder
from trainer.run.migrations import KEPT_BY_FORMAT_1_RUNS

# A child run takes these from its parent, whose weights would not fit others.
_SIZES = (
    "family",
    *(f"model.{size}" for size in ("embedding_size", "encoder_size", "decoder_size", "cutoffs")),
    *(f"pretrained.{size}" for size in ("model", "rank", "tuned_share")),
    "ranker.model",
)
_DATA_FILES = ("data.path", "data.vectors", "knowledge.path", "answers.path")
# What a trained run may change. A file may move; its content is checked when the data is prepared.
_SAFE = (
    *_DATA_FILES,
    "name",
    "decode.*",
    "answers.*",
    "train.checkpoint_steps",
    "train.precision",
    "pretrained.guesses",
)
_SAFE_WHILE_FIRST_STAGE = ("train.epochs", "train.patience", "train.validations")
_SAFE_FOR_ANOTHER_CORPUS = (
    "data.held_out_pairs",
    "data.measured_pairs",
    "data.max_reply_words",
    "data.reply_as",
    *(f"data.{option.name}" for option in fields(ReadOptions)),
)


def resolve(flags: Flags, run: RunFolder, also_safe: Sequence[str] = ()) -> Config:
    saved = run.config() if run.is_run or not flags.reads_corpus else None
    config, names = Config(), flags.config
    if saved is not None and (not flags.reads_corpus or (flags.model_dir and not names)):
        config = saved.replace()
    elif flags.init_from:
        # Once trained, a run no longer needs its parent, and holds all that it inherited.
        parent = saved if saved is not None and run.is_trained else _parent(flags.init_from, run)
        same_corpus = (
            parent is saved
            or not flags.data
            or _is_corpus_of(RunFolder(_absolute(flags.init_from)), flags.data)
        )
        config = _inherited(parent, same_corpus) if names else parent.replace()
    else:
        names = names or [DEFAULT_CONFIG]
    trained = saved if run.is_trained else None
    if trained is not None:  # Or the first command, run again, would export unapproved replies.
        config.answers = trained.answers.replace()
    trial = config.replace()
    _apply_flags(trial, names, flags, trained)
    if trial.family != config.family:
        _take_defaults(config, trial.family)
    _apply_flags(config, names, flags, trained)
    if saved is not None and run.is_trained:
        _refuse_unsafe_changes(saved, config, run, also_safe)
    elif config.init_from:
        _refuse_other_sizes(_parent(config.init_from, run), config)
    overrides.check(config)
    return config


def other_corpus_config(flags: Flags, run: RunFolder) -> Config | None:
    """For measuring a trained run on `--data`; None if that is the run's own corpus."""
    assert flags.data
    run.check(trains=False, needs_model=True)
    if _is_corpus_of(run, flags.data):
        return None
    return resolve(flags, run, _SAFE_FOR_ANOTHER_CORPUS)


def _apply_flags(
    config: Config, names: Sequence[str], flags: Flags, trained: Config | None
) -> None:
    kept: dict[str, Any] = {}
    if trained is not None and trained.data.tokenizer == "format_1":
        kept = {key: overrides.flatten(trained)[key] for key in KEPT_BY_FORMAT_1_RUNS}
    overrides.apply(config, kept, "config.yaml")
    for name in names:
        overrides.apply_file(config, name)
        if name in preset_names():
            overrides.apply(config, kept, "config.yaml")
    if config.name == Config.name and names:
        config.name = Path(names[0]).stem
    for changes in flags.overrides:
        if isinstance(changes, str):
            overrides.apply_text(config, changes)
        else:
            overrides.apply(config, changes, "overrides")
    current = overrides.flatten(config)
    paths = flags.data, flags.vectors, flags.knowledge, flags.answers
    given = dict(zip(_DATA_FILES, paths, strict=True), init_from=flags.init_from)
    overrides.apply(config, {key: _absolute(given[key] or current[key]) for key in given}, "flags")
    if trained is None:
        config.data.tokenizer = DataConfig.tokenizer  # No new weights are trained on the old one.


def _take_defaults(config: Config, family: str) -> None:
    """The schema's defaults are the first family's. Another's are in the config of its name."""
    if family != Config.family:
        name = config.name
        overrides.apply_file(config, family)
        config.name = name


def _parent(path: str, run: RunFolder) -> Config:
    parent = RunFolder(_absolute(path))
    if parent.path == _absolute(run.path):
        raise InputError(
            "--init_from is the run folder itself. Give the new run its own --model_dir."
        )
    config = parent.config()
    if not parent.is_trained:
        raise InputError(f"--init_from {path} has no trained weights yet. Train it first.")
    return config


def _is_corpus_of(run: RunFolder, path: str) -> bool:
    """By content, so that a copy counts too."""
    manifest = run.manifest()
    if manifest is None:
        return True
    try:
        return Corpus(path, run.config().data).fingerprint() == manifest.digests["data.path"]
    except InputError:  # It needs other reading options than the run's corpus did.
        return False


def _inherited(parent: Config, same_corpus: bool) -> Config:
    """The parent's sizes and answers and, unless the corpus is another, its other files."""
    config, theirs = Config(), overrides.flatten(parent)
    _take_defaults(config, parent.family)
    overrides.apply(config, {key: theirs[key] for key in _SIZES}, "--init_from")
    config.answers = parent.answers.replace()
    if same_corpus:
        config.data, config.model.copy = parent.data.replace(), parent.model.copy
        reading = ["path", *(option.name for option in fields(TripleOptions))]
        config.knowledge.override({name: getattr(parent.knowledge, name) for name in reading})
    return config


def _refuse_other_sizes(parent: Config, config: Config) -> None:
    own, theirs = overrides.flatten(config), overrides.flatten(parent)
    for key in _SIZES:
        if own[key] != theirs[key]:
            raise InputError(
                f"{key} is {own[key]} here but {theirs[key]} in --init_from {config.init_from}, "
                "so its weights do not fit. Use the same size overlay as that run."
            )


def _refuse_unsafe_changes(
    saved: Config, config: Config, run: RunFolder, also_safe: Sequence[str]
) -> None:
    safe = [*_SAFE, *also_safe]
    if not (saved.trains_with_knowledge or config.trains_with_knowledge):
        safe += ["knowledge.*"]
    if not any(later.step for later in list(latest_progress(run.checkpoints).values())[1:]):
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
