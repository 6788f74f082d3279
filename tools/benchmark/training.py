"""Reply tokens trained on in a second."""

from functools import cache
from itertools import product
from typing import Any

from tools.benchmark import machine, targets
from tools.benchmark.bench import Bench
from tools.benchmark.processes import Failed
from tools.benchmark.report import Part, Row

PEERS = {"gru": "OpenNMT-tf GRU", "transformer": "OpenNMT-tf Transformer"}


def training(bench: Bench) -> Part:
    names = [name for name in PEERS if name in bench.flags.peers]
    trials = {name: peer_trials(bench, name) for name in names}
    ours = {config: bench.trained(config, 1) for config in ("seq2seq", *bench.flags.configs)}
    _ = bench.prepared
    products = bench.measure("products", "products", run=bench.runs / "prepared")
    reached = ours["seq2seq"]["tokens_per_second"] * products["per_token"]
    note = f"{reached / 1e9:.0f} of {products['per_second'] / 1e9:.0f} GFLOPS"
    share = Row("Share of the matrix-product rate", reached / products["per_second"], "", note)
    measurements = {"rejoinder": ours, "peers": trials, "products": products}
    return Part([*training_rows(ours, trials), share], measurements)


def training_rows(ours: dict[str, Any], trials: dict[str, list[dict[str, Any]]]) -> list[Row]:
    peers = {name: fastest(tried) for name, tried in trials.items()}
    rows = [_speed(f"{PEERS[name]} ({best['setting']})", best) for name, best in peers.items()]
    rows += [_speed(f"Rejoinder {config}", logged) for config, logged in ours.items()]
    rate = ours["seq2seq"]["tokens_per_second"]
    ratios = {name: rate / best["tokens_per_second"] for name, best in peers.items()}
    if "gru" in ratios:
        rows.append(
            Row("Training, over the GRU peer", ratios["gru"], "×", at_least=targets.OVER_GRU_PEER)
        )
    if len(ratios) == len(PEERS):
        least = min(ratios.values())
        rows.append(
            Row("Training, over the fastest peer", least, "×", at_least=targets.OVER_FASTEST_PEER)
        )
    for config in list(ours)[1:]:
        slowdown, most = rate / ours[config]["tokens_per_second"], targets.SLOWDOWN.get(config)
        rows.append(Row(f"An epoch of {config}, over seq2seq's", slowdown, "×", at_most=most))
    return rows


@cache
def peer_trials(bench: Bench, name: str) -> list[dict[str, Any]]:
    """The peer's speed under each of its settings."""
    precisions = ["bfloat16"] * ("avx512_bf16" in machine.vector_flags()) + ["float32"]
    trials = []
    for precision, threads in product(
        bench.flags.peer_precisions or precisions, bench.flags.peer_threads
    ):
        inter, intra = threads.split("x")
        variables = {
            "TF_ENABLE_ONEDNN_OPTS": "1",
            "TF_NUM_INTEROP_THREADS": inter,
            "TF_NUM_INTRAOP_THREADS": intra,
        }
        job = {
            "name": name,
            "pairs": bench.pairs,
            "precision": precision,
            "seconds": bench.flags.seconds,
        }
        timed = bench.measure_peer(
            "opennmt", "opennmt_speed", f"{name}-{precision}-{threads}", variables, **job
        )
        setting = f"{precision}, {threads} threads"
        trials.append(timed | {"setting": setting, "precision": precision, "variables": variables})
    return trials


def fastest(trials: list[dict[str, Any]]) -> dict[str, Any]:
    """The fastest setting under which the peer learns."""
    learning = [trial for trial in trials if trial["last_loss"] < trial["first_loss"]]
    if not learning:
        raise Failed("A peer's loss did not fall, so its speed means nothing. Raise --seconds.")
    return max(learning, key=lambda trial: trial["tokens_per_second"])


def _speed(name: str, timed: dict[str, Any]) -> Row:
    note = f"loss {timed['first_loss']:.2f} to {timed['last_loss']:.2f}"
    return Row(f"Training, {name}", timed["tokens_per_second"], "tokens/s", note)
