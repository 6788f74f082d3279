"""Sets any runs side by side on conversations that none of them was trained on."""

import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

from serving.errors import ServingError
from serving.saved_model import newest_export
from tools.compare.command import as_text
from tools.compare.exports import Export, export_digest
from tools.compare.systems import System, file_replies, system_names
from trainer.config import overrides
from trainer.config.schema import DataConfig
from trainer.data.dialogues import read_held_out
from trainer.data.lineage import TrainedPairs
from trainer.data.readers import Conversation, Corpus
from trainer.errors import InputError
from trainer.features.prepared import Prepared
from trainer.job import ancestry
from trainer.run.folder import RunFolder


class OtherCorpus:
    """The pairs that all the systems answer. The runs are only read."""

    def __init__(
        self, paths: Sequence[str], path: str, split: str, changes: Sequence[str] = ()
    ) -> None:
        """`paths` are the systems, and `changes` the texts of `--params_override`."""
        if os.path.isfile(paths[0]):
            raise InputError(f"{paths[0]} is a file. Put a run folder first.")
        self.path = as_text(path)
        self._names = dict(zip(paths, system_names(paths), strict=True))
        self._runs = {at: RunFolder(as_text(at)) for at in paths if not os.path.isfile(at)}
        runs = list(self._runs.values())
        config = _reading(runs, self.path, changes)
        first = runs[0].prepared()
        trained = reduce(
            TrainedPairs.joined,
            (ancestry.trained_pairs(run, run.prepared()) for run in runs[1:]),
            ancestry.trained_pairs(runs[0], first),
        )
        corpus = _Validation(path, config) if split == "valid" else Corpus(path, config)
        self.pairs, self._dropped = read_held_out(corpus, config, first.dialogues.lexicon, trained)
        self._fingerprint = corpus.fingerprint()
        # The first run's words, vectors and training pairs, with these as the test pairs.
        self.data: Prepared = replace(first, dialogues=replace(first.dialogues, test=self.pairs))

    @property
    def note(self) -> str:
        counts = [f"{count:,} {why}" for why, count in self._dropped.items() if count > 0]
        return (
            f"The {len(self.pairs.posts):,} pairs are from {self.path}, and each run answers "
            "through its newest export. No run or ancestor was trained on any of them. "
            f"Left out: {', '.join(counts) or 'nothing'}."
        )

    def systems(self, cache: str) -> list[System]:
        systems = []
        for path, name in self._names.items():
            if run := self._runs.get(path):
                print(f"Asking {name!r}", file=sys.stderr)
                replies = self.export(run, cache).replies()
                systems.append(System(name, replies, run, self.digest(run)))
            else:
                systems.append(System(name, self.file_replies(path), None))
        return systems

    def file_replies(self, path: str) -> list[str]:
        return file_replies(Path(path), self.pairs, self.path, "new")

    def export(self, run: RunFolder, cache: str) -> Export:
        return Export(_newest_export(run), self.pairs, cache)

    def digest(self, run: RunFolder) -> str:
        """Tells a run by its export and this corpus, so that a study need not ask every pair."""
        both = export_digest(_newest_export(run)) + self._fingerprint
        return hashlib.sha256(both.encode()).hexdigest()


class _Validation(Corpus):
    """A corpus with its validation split in place of its test split, which is the one measured."""

    def __iter__(self) -> Iterator[Conversation]:
        found = False
        for conversation in super().__iter__():
            if conversation.split != "test":
                found = True
                named = conversation.split == "valid"
                yield Conversation(conversation.turns, "test") if named else conversation
        if not found:
            raise InputError("--data has only a test split. Add --split test.")


def _reading(runs: list[RunFolder], path: str, changes: Sequence[str]) -> DataConfig:
    """The first run's settings, with room for the longest reply that any run learnt."""
    configs = [run.config() for run in runs]  # Refuses whatever is not a run folder.
    config = configs[0]
    config.data.max_reply_words = max(own.data.max_reply_words for own in configs)
    limits = (own.data.measured_pairs for own in configs)  # Those of the slowest to answer.
    config.data.measured_pairs = min(filter(None, limits), default=0)
    # A run of format 1 learnt every speaker's turns because it knew no other way.
    config.data.reply_as = next(
        (own.data.reply_as for own in configs if own.data.tokenizer != "format_1"),
        DataConfig.reply_as,
    )
    before = overrides.flatten(config)
    for change in changes:
        overrides.apply_text(config, change)
    for key, value in overrides.flatten(config).items():
        if value != before[key] and not key.startswith("data."):
            raise InputError(f"--params_override {key}: only data.* keys say how to read --data.")
    config.data.path = path
    return config.data


def _newest_export(run: RunFolder) -> str:
    try:
        return newest_export(run.path)
    except ServingError as error:
        raise InputError(str(error)) from None
