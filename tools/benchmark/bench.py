"""What the parts share: the flags, the prepared pairs, and ways to run Rejoinder and its peers."""

import argparse
import hashlib
import shutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from tools.benchmark import processes
from tools.benchmark.peers import peer_python


class Bench:
    def __init__(self, flags: argparse.Namespace) -> None:
        self.flags = flags
        self.out: Path = flags.out.resolve()
        self.logs, self.runs = self.out / "logs", self.out / "runs"
        self._pairs = self.out / "pairs"
        self._trained: dict[tuple[str, int], dict[str, Any]] = {}

    @cached_property
    def prepared(self) -> processes.Usage:
        """What it took to prepare the run that the peers' pairs come from."""
        return self.task("prepared", "prepare")

    @cached_property
    def corpus(self) -> dict[str, Any]:
        _ = self.prepared
        counts = self.measure("pairs", "pairs", run=self.runs / "prepared", folder=self._pairs)
        digest = hashlib.sha256()
        for name in ("vocabulary.txt", "train.posts", "train.replies", "valid.replies"):
            digest.update((self._pairs / name).read_bytes())
        return counts | {"digest": digest.hexdigest(), "folder": str(self._pairs)}

    @property
    def pairs(self) -> str:
        """The folder of the pairs, as the workers read them."""
        return self.corpus["folder"]

    def fresh_task(self, name: str, mode: str, config: str = "seq2seq") -> list[str]:
        """The command of a job that finds nothing to resume."""
        shutil.rmtree(self.runs / name, ignore_errors=True)
        given = {"config": config, "mode": mode, "model_dir": self.runs / name}
        given |= {"data": self.flags.data, "vectors": self.flags.vectors}
        if config != "seq2seq":
            given["knowledge"] = self.flags.knowledge
        arguments = [f"--{flag}={value}" for flag, value in given.items() if value]
        return [*processes.module_command("trainer.task"), *arguments]

    def task(self, name: str, mode: str, *more: str, config: str = "seq2seq") -> processes.Usage:
        return processes.run(
            [*self.fresh_task(name, mode, config), *more], self.logs / f"{name}.log"
        )

    def trained(self, config: str, epochs: int) -> dict[str, Any]:
        """The logs of a run whose whole schedule is this many epochs."""
        if (config, epochs) not in self._trained:
            name = f"{Path(config).stem}-{epochs}-epochs"
            usage = self.task(
                name, "train", f"--params_override=train.epochs={epochs}", config=config
            )
            logged = self.measure("run_logs", f"{name}-logs", run=self.runs / name)
            self._trained[config, epochs] = logged | {"command_seconds": usage.seconds}
        return self._trained[config, epochs]

    def measure(
        self,
        worker: str,
        name: str,
        variables: Mapping[str, str] | None = None,
        /,
        **arguments: Any,
    ) -> dict[str, Any]:
        return processes.measure(worker, self.logs / f"{name}.log", arguments, variables=variables)

    def measure_peer(
        self, peer: str, worker: str, name: str, variables: Mapping[str, str], /, **arguments: Any
    ) -> dict[str, Any]:
        python = peer_python(peer, self.flags.peers_dir, self.flags.peer_python, self.logs)
        return processes.measure(worker, self.logs / f"{name}.log", arguments, python, variables)
