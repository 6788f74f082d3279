"""Training time to the perplexity that the Transformer peer reaches in a given time."""

import json
import shutil
import time

from tools.benchmark.bench import Bench
from tools.benchmark.processes import Failed, Result
from tools.benchmark.report import Part, Row
from tools.benchmark.training import fastest, peer_trials


def convergence(bench: Bench) -> Part:
    """The peer is charged only for the time up to its best validation."""
    peer, runs, sooner = trained_peer(bench), [], None
    for epochs in range(1, bench.flags.max_epochs + 1):
        runs.append(ours := bench.trained("seq2seq", epochs))
        if ours["perplexity"] <= peer["best"]["perplexity"]:
            sooner = peer["best"]["seconds"] / ours["seconds"]
            break
    timed = {
        f"OpenNMT-tf Transformer to its best, on {peer['date']}": peer["best"],
        f"Rejoinder with train.epochs={epochs}": ours,
    }
    rows = [
        Row(f"Time for {name}", run["seconds"], "s", _fit(bench, run))
        for name, run in timed.items()
    ]
    rows.append(Row("Sooner to the peer's perplexity", sooner, "×", at_least=10))
    return Part(rows, {"corpus": bench.corpus, "peer": peer, "rejoinder": runs})


def _fit(bench: Bench, run: Result) -> str:
    return f"perplexity {run['perplexity']:.2f} ({bench.corpus['unknown_rate']:.1%} unknown)"


def trained_peer(bench: Bench, any_schedule: bool = False) -> Result:
    """It is kept under --out, and trained again only if its pairs or its schedule have changed."""
    flags, digest = bench.flags, bench.corpus["digest"]
    record, model = bench.out / "transformer.json", bench.out / "transformer"
    asked = {"pairs": digest, "minutes": flags.peer_minutes, "rate": flags.peer_rate}
    if record.exists():
        kept = json.loads(record.read_text())
        if kept["asked"] == asked or (any_schedule and kept["asked"]["pairs"] == digest):
            return kept
    # The kept peer is replaced only once the new one is whole.
    best, new = fastest(peer_trials(bench, "transformer")), model.with_suffix(".part")
    job = {"precision": best["precision"], "seconds": 60 * flags.peer_minutes, "folder": new}
    peer = bench.measure_peer("opennmt_fit", "peer-fit", best["env"], rate=flags.peer_rate, **job)
    if peer["valid_tokens"] != bench.corpus["valid_tokens"]:
        raise Failed("The peer's perplexity is not over the same tokens as Rejoinder's.")
    peer |= {"asked": asked, "setting": best["setting"], "date": time.strftime("%F %R")}
    record.unlink(missing_ok=True)
    shutil.rmtree(model, ignore_errors=True)
    new.rename(model)
    record.write_text(json.dumps(peer, indent=2))
    return peer
