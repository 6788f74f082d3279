"""Replies from text to text, in batches and one post at a time, beside CTranslate2."""

from collections.abc import Callable
from functools import partial
from itertools import product
from statistics import median

from tools.benchmark import machine
from tools.benchmark.bench import Bench
from tools.benchmark.convergence import trained_peer
from tools.benchmark.processes import Result
from tools.benchmark.report import Part, Row

# CTranslate2 picks its matrix library by the CPU's maker, which is not always the faster one.
_LIBRARIES = {"oneDNN": {"CT2_USE_MKL": "0"}, "MKL": {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "1"}}
_SHARE_OF_SECONDS = 0.2  # Calls are short, and there are many settings to time.
_MEASURES = {"batch_ms": "in batches", "single_ms": "one at a time"}  # Milliseconds a post.
_OVER_PEER = {"batch_ms": 2, "single_ms": 1.5}
_MOST_SLOWDOWN = {"conditional": 1.4, "ccm": 1.4}

Timers = dict[str, Callable[[], Result]]


def replying(bench: Bench) -> Part:
    if "ctranslate2" in bench.flags.peers:
        trained_peer(bench, any_schedule=True)  # First, since it may need what is not installed.
    greedy = "--params_override=decode.beam_size=1"
    runs = bench.flags.model_dir or [bench.task("seq2seq", "train_and_eval", greedy)]
    job = {"pairs": bench.corpus["folder"], "seconds": bench.flags.seconds * _SHARE_OF_SECONDS}
    timers: Timers = {
        str(run): partial(bench.measure, "export_replies", f"export-{at}", run=run, **job)
        for at, run in enumerate(runs)
    }
    ours, tried = list(timers), {}
    if "ctranslate2" in bench.flags.peers:
        # One step for each word and one for the end mark, rounded in the peer's favour.
        settings = _peer_timers(bench, steps=int(timers[ours[0]]()["length"]) + 1)
        tried = {name: timer() for name, timer in settings.items()}
        for measure in _MEASURES:
            best = min(tried, key=lambda name: tried[name][measure])
            timers[best] = settings[best]
    turns, medians = take_turns(timers, bench.flags.repeats)
    return Part(replying_rows(medians, ours), {"turns": turns, "ctranslate2": tried})


def take_turns(timers: Timers, repeats: int) -> tuple[list[dict[str, Result]], dict[str, Result]]:
    """Every turn, and each system's medians. A slow spell of the machine falls on all of them."""
    turns = [{name: timer() for name, timer in timers.items()} for _ in range(repeats)]
    return turns, {
        name: timed | {key: median(turn[name][key] for turn in turns) for key in _MEASURES}
        for name, timed in turns[0].items()
    }


def replying_rows(timed: dict[str, Result], ours: list[str]) -> list[Row]:
    """Whatever is not `ours` is a setting of the peer. Each figure meets the one best at it."""
    rows, first = [], timed[ours[0]]
    for key, how in _MEASURES.items():
        for name, result in timed.items():
            note = f"{result['length']:.1f} tokens a reply"
            rows.append(Row(f"Replying {how}, {name}", 1000 / result[key], "posts/s", note))
        if peers := [result[key] for name, result in timed.items() if name not in ours]:
            ratio = min(peers) / first[key]
            rows.append(Row(f"Speed {how}, over CTranslate2's", ratio, "×", "", _OVER_PEER[key]))
        for name in ours[1:]:
            ratio, most = timed[name][key] / first[key], _MOST_SLOWDOWN.get(timed[name]["config"])
            rows.append(Row(f"Time {how}, {name} over {ours[0]}", ratio, "×", at_most=most))
    return rows


def _peer_timers(bench: Bench, steps: int) -> Timers:
    layouts = dict.fromkeys([(1, 1), (1, machine.cores()), (machine.cores(), 1)])
    libraries = _LIBRARIES if machine.vector_flags() else {"default": {}}
    return {
        f"CTranslate2 ({precision}, {workers}x{threads} threads, {library})": partial(
            bench.measure_peer,
            "ctranslate2_replies",
            f"ctranslate2-{precision}-{workers}x{threads}-{library}",
            libraries[library],
            model=bench.out / "transformer",
            options={"compute_type": precision, "inter_threads": workers, "intra_threads": threads},
            steps=steps,
            post_words=bench.corpus["post_words"],
            seconds=bench.flags.seconds * _SHARE_OF_SECONDS,
        )
        for precision, (workers, threads), library in product(
            ("float32", "int8"), layouts, libraries
        )
    }
