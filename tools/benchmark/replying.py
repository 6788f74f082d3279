"""Replies from text to text, in batches and one post at a time."""

from itertools import product
from pathlib import Path
from typing import Any

from tools.benchmark import machine, targets
from tools.benchmark.bench import Bench
from tools.benchmark.convergence import describe_peer, trained_peer
from tools.benchmark.exports import Export, find_exports
from tools.benchmark.report import Part, Row

_DEFAULT = "serving_default"
_SIGNATURES = [_DEFAULT, "suggest", "generate", "score", "long_posts"]
_AS_SERVED = {"TF_NUM_INTRAOP_THREADS": "1"}
# CTranslate2 picks its matrix library by the CPU's maker, which is not always the faster one.
_LIBRARIES = {
    "oneDNN": {"CT2_USE_MKL": "0"},
    "MKL": {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "1"},
}
_SHARE_OF_SECONDS = 0.2  # Calls are short, and there are many settings to time.

Timed = dict[str, Any]


def replying(bench: Bench) -> Part:
    first, *others = find_exports(bench.flags.model_dir or [_default_run(bench)])
    peers, rows = {}, []
    if "ctranslate2" in bench.flags.peers:
        note = describe_peer(trained_peer(bench, any_schedule=True))
        peers = _time_peer(bench)
        rows = _peer_rows(peers, note)
    ours = _time_export(bench, "export", first, _SIGNATURES)
    untuned = _time_export(bench, "export-loaded", first, [_DEFAULT], served=False)
    rows += _export_rows(first, ours)
    rows.append(
        _speed("`tf.saved_model.load` under TensorFlow's default threads", untuned[_DEFAULT])
    )
    if peers:
        rows += rows_against_peer(ours[_DEFAULT], list(peers.values()))
    further = [
        _time_export(bench, f"export-{at}", other, [_DEFAULT]) for at, other in enumerate(others, 1)
    ]
    for other, timed in zip(others, further, strict=True):
        rows += _slowdown_rows(other.name, timed[_DEFAULT], ours[_DEFAULT], other.most_slowdown)
    return Part(rows, {"ctranslate2": peers, "rejoinder": [ours, untuned, *further]})


def rows_against_peer(ours: Timed, peers: list[Timed]) -> list[Row]:
    """Each figure meets the setting of the peer that is best at it."""
    replies, tokens = (
        ours[key] / max(peer[key] for peer in peers)
        for key in ("replies_per_second", "tokens_per_second")
    )
    single = min(peer["single_ms"] for peer in peers) / ours["single_ms"]
    return [
        Row(
            "Replies/s in batches, over CTranslate2's best",
            replies,
            "×",
            at_least=targets.OVER_BATCH_PEER,
        ),
        Row("Tokens/s in batches, over CTranslate2's best", tokens, "×", "allows for reply length"),
        Row(
            "Speed on one post, over CTranslate2's best",
            single,
            "×",
            at_least=targets.OVER_SINGLE_PEER,
        ),
    ]


def _default_run(bench: Bench) -> Path:
    bench.task("seq2seq", "train_and_eval")
    return bench.runs / "seq2seq"


def _time_export(
    bench: Bench, name: str, export: Export, signatures: list[str], served: bool = True
) -> Timed:
    timed = bench.measure(
        "export_replies",
        name,
        _AS_SERVED if served else {},
        session=served,
        export=export.folder,
        pairs=bench.pairs,
        signatures=signatures,
        seconds=bench.flags.seconds * _SHARE_OF_SECONDS,
    )
    return timed | {"export": str(export.folder)}


def _time_peer(bench: Bench) -> dict[str, Timed]:
    layouts = dict.fromkeys([(1, 1), (1, machine.cores()), (machine.cores(), 1)])
    libraries = _LIBRARIES if machine.vector_flags() else {"default": {}}
    timed = {}
    for precision, (workers, threads), library in product(("float32", "int8"), layouts, libraries):
        timed[f"{precision}, {workers}x{threads} threads, {library}"] = bench.measure_peer(
            "ctranslate2",
            "ctranslate2_replies",
            f"ctranslate2-{precision}-{workers}x{threads}-{library}",
            libraries[library],
            model=bench.out / "transformer",
            pairs=bench.pairs,
            precision=precision,
            workers=workers,
            threads=threads,
            seconds=bench.flags.seconds * _SHARE_OF_SECONDS,
        )
    return timed


def _peer_rows(peers: dict[str, Timed], note: str) -> list[Row]:
    rows = [
        _speed(f"CTranslate2 {timed['version']}, {name}", timed) for name, timed in peers.items()
    ]
    load = min(timed["load_seconds"] for timed in peers.values())
    return [Row("Loading, CTranslate2", load, "s", note), *rows]


def _export_rows(export: Export, timed: Timed) -> list[Row]:
    first_reply = f"{timed['first_reply_seconds']:.1f} s to the first reply"
    rows = [Row(f"Loading, Rejoinder {export.name}", timed["load_seconds"], "s", first_reply)]
    if export.perplexity is not None:
        rows.append(
            Row(
                "Its validation perplexity",
                export.perplexity,
                "",
                "the target is DailyDialog's",
                at_most=targets.PERPLEXITY,
            )
        )
    rows += [_speed(f"Rejoinder `{name}`", timed[name]) for name in _SIGNATURES]
    return rows + _slowdown_rows(
        "`suggest`", timed["suggest"], timed[_DEFAULT], targets.SEARCH_SLOWDOWN
    )


def _speed(name: str, timed: Timed) -> Row:
    note = (
        f"one post {timed['single_ms']:.2f} ms; {timed['length']:.1f} tokens a reply; "
        f"{timed['tokens_per_second']:,.0f} tokens/s"
    )
    return Row(f"Replying, {name}", timed["replies_per_second"], "posts/s", note)


def _slowdown_rows(name: str, timed: Timed, greedy: Timed, most: float | None) -> list[Row]:
    batch = greedy["replies_per_second"] / timed["replies_per_second"]
    single = timed["single_ms"] / greedy["single_ms"]
    lengths = f"{timed['length']:.1f} tokens a reply against {greedy['length']:.1f}"
    return [
        Row(f"Time for a batch, {name} over greedy", batch, "×", lengths, at_most=most),
        Row(f"Time for one post, {name} over greedy", single, "×", at_most=most),
    ]
