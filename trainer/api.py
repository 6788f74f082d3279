"""The Python API. TensorFlow is imported by the first call that needs it."""

from __future__ import annotations  # Or inspect.signature would look up what is not yet imported.

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from trainer.config.flags import MODES, Flags
from trainer.errors import InputError
from trainer.runtime import import_tensorflow

if TYPE_CHECKING:
    from trainer.data.readers import Conversation
    from trainer.run.folder import RunFolder

PathLike = str | os.PathLike[str]
Changes = str | Mapping[str, Any]  # As `--params_override` takes them, or by key.


def read(path: PathLike, **options: Any) -> Iterator[Conversation]:
    """The conversations of a file, folder, archive or glob, as training would read them.

    `options` are the `data.*` keys that say how to read files, such as `encoding="cp1252"`.
    """
    from trainer.data.readers import Corpus, ReadOptions

    known = [option.name for option in fields(ReadOptions)]
    if unknown := set(options) - set(known):
        raise InputError(f"There is no option {min(unknown)}. They are: {', '.join(known)}.")
    return iter(Corpus(_path("path", path), ReadOptions(**options)))


def train(
    config: PathLike | Sequence[PathLike] = (),
    *,
    data: PathLike | None = None,
    knowledge: PathLike | None = None,
    vectors: PathLike | None = None,
    answers: PathLike | None = None,
    model_dir: PathLike | None = None,
    init_from: PathLike | None = None,
    overrides: Changes | Sequence[Changes] = (),
    mode: str = MODES[0],
) -> Run:
    """Does what `python -m trainer.task` does with the flags of these names, and resumes likewise.

    Raises `InputError` for a mistake in the input or settings, and `Interrupted` after a signal.
    """
    if mode not in MODES:
        raise InputError(f"mode must be one of {', '.join(MODES)}, not {mode!r}.")
    paths = {"data": data, "knowledge": knowledge, "vectors": vectors, "answers": answers}
    paths |= {"model_dir": model_dir, "init_from": init_from}
    names = [config] if isinstance(config, str | os.PathLike) else config
    flags = Flags(
        config=[_path("config", name) for name in names], overrides=_listed(overrides), mode=mode
    )
    vars(flags).update({key: _path(key, path) for key, path in paths.items() if path is not None})
    _run_job(flags)
    return Run(flags.run_path)


class Run:
    """A run folder. Each property is read from it anew."""

    def __init__(self, path: PathLike) -> None:
        self.path = _path("path", path)

    def __fspath__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return f"Run({self.path!r})"

    @property
    def config(self) -> dict[str, Any]:
        return self._folder().config().as_dict()

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        folder = self._folder()
        from trainer.run import storage

        if not folder.has("metrics.json"):
            raise InputError(f"{self.path} has no metrics yet. Train it, or call evaluate().")
        return storage.read_json(folder / "metrics.json")

    def evaluate(
        self, data: PathLike | None = None, overrides: Changes | Sequence[Changes] = ()
    ) -> dict[str, Any]:
        """Measures the best weights, as `--mode eval` does. With other conversations as `data`,
        the figures are under "test", and the run's own files stay as they are.
        """
        flags = Flags(model_dir=self.path, overrides=_listed(overrides), mode="eval")
        flags.data = None if data is None else _path("data", data)
        return _run_job(flags) or {}

    def save_pretrained(self, folder: PathLike) -> None:
        """Writes a `pretrained` run's best weights as a folder that Transformers loads."""
        run = self._folder()
        from trainer.job.results import save_pretrained

        save_pretrained(run, _path("folder", folder))

    def _folder(self) -> RunFolder:
        import_tensorflow()
        from trainer.run.folder import RunFolder

        return RunFolder(self.path)


def _run_job(flags: Flags) -> dict[str, Any] | None:
    import_tensorflow()
    from trainer.job.modes import run_job

    return run_job(flags)


def _path(name: str, path: PathLike) -> str:
    if not os.fspath(path):
        raise InputError(f"{name} is empty. Give a path.")
    return os.fspath(path)


def _listed(overrides: Changes | Sequence[Changes]) -> list[Changes]:
    return [overrides] if isinstance(overrides, str | Mapping) else list(overrides)
