"""Keeps a run's approved answers up to date with their file."""

import glob
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from trainer.config.flags import Flags
from trainer.config.schema import Config
from trainer.data.readers import read_answers
from trainer.data.speakers import answering
from trainer.features.prepared import Prepared
from trainer.run.folder import RunFolder


def current_answers(run: RunFolder, config: Config, flags: Flags) -> tuple[str, ...]:
    """Every job reads the file anew. Where that has gone, the run or its parent has a copy."""
    path = config.answers.path
    if not path:
        return ()
    if not (flags.answers or os.path.exists(path) or glob.glob(path, recursive=True)):
        for folder in (run, RunFolder(config.init_from or run.path)):
            if folder.manifest() and folder.config().answers.path == path:
                print(f"{path} is not there, so the answers are those that {folder.path} has kept.")
                return folder.prepared().answers
    return tuple(
        read_answers(path, config.answers, partial(answering, reply_as=config.data.reply_as))
    )


def with_answers(
    run: RunFolder, answers: tuple[str, ...], data: Prepared, save_settings: Callable[[], None]
) -> tuple[Prepared, Callable[[], None]]:
    """A trained run stores them along with its settings, once the job has something to show."""

    @cache
    def save() -> None:
        run.write_answers(answers)
        save_settings()

    if not run.is_trained:
        save()
    return replace(data, answers=answers), save
