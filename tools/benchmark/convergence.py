"""Training time to the perplexity that the Transformer peer reaches in a given time."""

import json
import time
from typing import Any

from tools.benchmark import targets
from tools.benchmark.bench import Bench
from tools.benchmark.processes import Failed
from tools.benchmark.report import Part, Row
from tools.benchmark.training import fastest, peer_trials


def convergence(bench: Bench) -> Part:
    peer = trained_peer(bench)
    runs = []
    for epochs in range(1, bench.flags.max_epochs + 1):
        runs.append(bench.trained("seq2seq", epochs) | {"epochs": epochs})
        if runs[-1]["perplexity"] <= peer["best"]["perplexity"]:
            break
    return Part(convergence_rows(peer, runs[-1]), {"peer": peer, "rejoinder": runs})


def convergence_rows(peer: dict[str, Any], ours: dict[str, Any]) -> list[Row]:
    """The peer is charged only for the time up to its best validation."""
    best = peer["best"]
    sooner = best["seconds"] / ours["seconds"] if ours["perplexity"] <= best["perplexity"] else None
    note = f"perplexity {ours['perplexity']:.2f}; whole command {ours['command_seconds']:.0f} s"
    return [
        Row("Time to its best, OpenNMT-tf Transformer", best["seconds"], "s", describe_peer(peer)),
        Row(f"Time for Rejoinder with train.epochs={ours['epochs']}", ours["seconds"], "s", note),
        Row("Sooner to the peer's perplexity", sooner, "×", at_least=targets.SOONER),
    ]


def describe_peer(peer: dict[str, Any]) -> str:
    return (
        f"perplexity {peer['best']['perplexity']:.2f}; "
        f"trained for {peer['asked']['minutes']:g} min on {peer['date']}"
    )


def trained_peer(bench: Bench, any_schedule: bool = False) -> dict[str, Any]:
    """It is kept under --out, and trained again only if its pairs or its schedule have changed."""
    flags, record = bench.flags, bench.out / "transformer.json"
    asked = {
        "pairs": bench.corpus["digest"],
        "minutes": flags.peer_minutes,
        "rate": flags.peer_rate,
    }
    if record.exists():
        kept = json.loads(record.read_text())
        if kept["asked"] == asked or (any_schedule and kept["asked"]["pairs"] == asked["pairs"]):
            return kept
    record.unlink(missing_ok=True)
    best = fastest(peer_trials(bench, "transformer"))
    peer = bench.measure_peer(
        "opennmt",
        "opennmt_fit",
        "transformer-fit",
        best["variables"],
        pairs=bench.pairs,
        precision=best["precision"],
        seconds=60 * flags.peer_minutes,
        rate=flags.peer_rate,
        folder=bench.out / "transformer",
    )
    if peer["valid_tokens"] != bench.corpus["valid_tokens"]:
        raise Failed("The peer's perplexity is not over the same tokens as Rejoinder's.")
    peer |= {"asked": asked, "setting": best["setting"], "date": time.strftime("%F %R")}
    record.write_text(json.dumps(peer, indent=2))
    return peer
