"""What the parts share: the flags, the prepared pairs, and ways to run Rejoinder and its peers."""

import argparse
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any

from tools.benchmark import processes
from tools.benchmark.processes import Result, Variables
from trainer.errors import InputError


class Bench:
    def __init__(self, flags: argparse.Namespace) -> None:
        self.flags = flags
        self.out: Path = flags.out.resolve()
        self.logs, self.runs = self.out / "logs", self.out / "runs"
        self._trained: dict[tuple[str, int, bool], Result] = {}

    def claim_out(self) -> None:
        """What lies under --out is deleted and made afresh, so none of it may be the user's."""
        flags, mark = self.flags, self.out / ".benchmark"
        given = [flags.data, flags.vectors, flags.knowledge, *filter(_is_file, flags.configs)]
        given += [flags.pretrained_dir, flags.base_model]
        # The default model is trained only when there is no --model_dir, so it can be given.
        given += [run for run in flags.model_dir if run.resolve() != self.runs / "seq2seq"]
        for path in (Path(name).resolve() for name in given if name):
            if path.is_relative_to(self.out) or self.out.is_relative_to(path):
                raise InputError(f"--out {flags.out} overlaps the input {path}. Choose another.")
        if self.out.exists() and any(self.out.iterdir()) and not mark.exists():
            raise InputError(f"--out {flags.out} holds other files. Choose a new or empty folder.")
        self.logs.mkdir(parents=True, exist_ok=True)
        mark.touch()

    @cached_property
    def corpus(self) -> Result:
        """The folder, digest and counts of the pairs that every system gets."""
        run = self.task("prepared", "prepare")
        return self.measure("pairs", "pairs", run=run, folder=self.out / "pairs")

    def task(
        self, name: str, mode: str, *more: str, config: str = "seq2seq", history: bool = False
    ) -> Path:
        """Runs trainer.task in a fresh run folder, and returns the folder.

        The peers read one post, and so does the run unless it is to have its config's `history`.
        """
        shutil.rmtree(self.runs / name, ignore_errors=True)
        given = {"config": config, "mode": mode, "model_dir": self.runs / name}
        given |= {"data": self.flags.data, "vectors": self.flags.vectors}
        if config != "seq2seq":
            given["knowledge"] = self.flags.knowledge
        arguments = [f"--{flag}={value}" for flag, value in given.items() if value]
        if not history:
            arguments.append("--params_override=data.history_turns=0")
        processes.run_module(["trainer.task", *arguments, *more], self.logs / f"{name}.log")
        return self.runs / name

    def trained(self, config: str, epochs: int, history: bool = False) -> Result:
        """The logs of a run whose whole schedule is this many epochs."""
        if (key := (config, epochs, history)) not in self._trained:
            name = f"{Path(config).stem}-{epochs}-epochs" + "-with-history" * history
            run = self.task(
                name,
                "train",
                f"--params_override=train.epochs={epochs}",
                config=config,
                history=history,
            )
            self._trained[key] = self.measure("run_logs", f"{name}-logs", run=run)
        return self._trained[key]

    def measure(self, worker: str, log: str, /, **arguments: Any) -> Result:
        return processes.measure(worker, self.logs / f"{log}.log", arguments)

    def measure_peer(self, worker: str, log: str, env: Variables, /, **arguments: Any) -> Result:
        """A worker's name starts with that of the peer in whose environment it runs."""
        home = self.flags.peers_dir / worker.partition("_")[0]
        python = processes.peer_python(home, self.flags.peer_python, self.logs)
        if home.name != "transformers":  # That one reads conversations, in its own tokens.
            arguments["pairs"] = self.corpus["folder"]
        return processes.measure(worker, self.logs / f"{log}.log", arguments, python, env)


def _is_file(name: str) -> bool:
    return Path(name).is_file()
