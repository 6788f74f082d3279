"""Reply tokens trained on in a second, beside OpenNMT-tf."""

from functools import cache
from itertools import product

from tools.benchmark import machine
from tools.benchmark.bench import Bench
from tools.benchmark.processes import Failed, Result
from tools.benchmark.report import Part, Row

_TARGETS = {"gru": 6, "transformer": None}


def training(bench: Bench) -> Part:
    trials = {name: peer_trials(bench, name) for name in _TARGETS if name in bench.flags.peers}
    ours = {config: bench.trained(config, 1) for config in ("seq2seq", *bench.flags.configs)}
    history = bench.trained("seq2seq", 1, history=True)
    rows = training_rows(ours, trials) + history_rows(ours["seq2seq"], history)
    return Part(rows, {"rejoinder": ours, "with_history": history, "peers": trials})


def history_rows(one_post: Result, history: Result) -> list[Row]:
    """Both epochs are over the same replies, so their times are as their rates."""
    slowdown = one_post["tokens_per_second"] / history["tokens_per_second"]
    return [
        _speed("Rejoinder seq2seq with history", history),
        Row("An epoch with history, over one without", slowdown, "×", at_most=2),
    ]


def training_rows(ours: dict[str, Result], trials: dict[str, list[Result]]) -> list[Row]:
    rate = ours["seq2seq"]["tokens_per_second"]
    rows = [_speed(f"Rejoinder {config}", logged) for config, logged in ours.items()]
    for config in list(ours)[1:]:
        slowdown = rate / ours[config]["tokens_per_second"]
        rows.append(Row(f"An epoch of {config}, over seq2seq's", slowdown, "×"))
    for name, tried in trials.items():
        best = fastest(tried)
        ratio, size = rate / best["tokens_per_second"], f"it has {best['parameters']:,} weights"
        rows.append(_speed(f"OpenNMT-tf {name} ({best['setting']})", best))
        rows.append(Row(f"Training, over the {name} peer", ratio, "×", size, _TARGETS[name]))
    return rows


@cache
def peer_trials(bench: Bench, name: str) -> list[Result]:
    """The peer's speed under each of its settings."""
    flags, trials = bench.flags, []
    precisions = ["bfloat16"] * ("avx512_bf16" in machine.vector_flags()) + ["float32"]
    for precision, threads in product(flags.peer_precisions or precisions, flags.peer_threads):
        inter, intra = threads.split("x")
        env = {"TF_NUM_INTEROP_THREADS": inter, "TF_NUM_INTRAOP_THREADS": intra}
        env["TF_ENABLE_ONEDNN_OPTS"] = "1"
        job = {"name": name, "precision": precision, "seconds": flags.seconds}
        timed = bench.measure_peer("opennmt_speed", f"{name}-{precision}-{threads}", env, **job)
        trials.append(timed | job | {"setting": f"{precision}, {threads} threads", "env": env})
    return trials


def fastest(trials: list[Result]) -> Result:
    """The fastest setting under which the peer learns."""
    learning = [trial for trial in trials if trial["last_loss"] < trial["first_loss"]]
    if not learning:
        raise Failed("A peer's loss did not fall, so its speed means nothing. Raise --seconds.")
    return max(learning, key=lambda trial: trial["tokens_per_second"])


def _speed(name: str, timed: Result) -> Row:
    note = f"loss {timed['first_loss']:.2f} to {timed['last_loss']:.2f}"
    return Row(f"Training, {name}", timed["tokens_per_second"], "tokens/s", note)
