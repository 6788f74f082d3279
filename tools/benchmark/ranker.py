"""`ranker` beside sentence-transformers with NumPy, with the same encoder and the same bank."""

import json
from functools import partial
from itertools import product

import trainer
from tools.benchmark import machine
from tools.benchmark.bench import Bench
from tools.benchmark.processes import Result
from tools.benchmark.replying import Timers, take_turns
from tools.benchmark.report import Part, Row
from trainer.errors import InputError

# A reply takes as long however well the encoder is trained.
_BRIEF = "--params_override=ranker.tokens=5000,train.validations=1,data.measured_pairs=100"
_MEASURES = {"single_ms": "one at a time", "batch_ms": "in batches"}
_LONGEST_ANSWER = 1000


def ranker_replying(bench: Bench) -> Part:
    flags, bank = bench.flags, bench.out / "answers.json"
    bank.write_text(json.dumps(_answers(flags.data, flags.bank_size)))
    run = bench.task("ranker", "train_and_eval", f"--answers={bank}", _BRIEF, config="ranker")
    job = {"pairs": bench.corpus["folder"], "seconds": flags.seconds / 5}
    (vectors := bench.out / "answers.npy").unlink(missing_ok=True)
    precisions = ["float32", *["bfloat16"] * ("avx512_bf16" in machine.vector_flags())]
    settings: Timers = {
        f"sentence-transformers ({precision}, {threads}+{blas} threads)": partial(
            bench.measure_peer,
            "transformers_ranker",
            f"sentence-transformers-{precision}-{threads}-{blas}",
            {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": str(blas)},
            model=run / "prepared/backbone",
            bank=bank,
            vectors=vectors,
            precision=precision,
            **job,
        )
        for precision, (threads, blas) in product(precisions[::-1], _layouts())
    }
    tried = {name: timer() for name, timer in settings.items()}
    timers: Timers = {
        "rejoinder": partial(bench.measure, "export_replies", "ranks", run=run, **job)
    }
    for measure in _MEASURES:
        best = min(tried, key=lambda name: tried[name][measure])
        timers[best] = settings[best]
    turns, medians = take_turns(timers, flags.repeats)
    return Part(ranker_rows(medians), {"turns": turns, "sentence_transformers": tried})


def ranker_rows(timed: dict[str, Result]) -> list[Row]:
    rows = []
    for key, how in _MEASURES.items():
        rows += [Row(f"A reply {how}, {name}", result[key], "ms") for name, result in timed.items()]
        peer = min(result[key] for name, result in timed.items() if name != "rejoinder")
        ratio, target = peer / timed["rejoinder"][key], 2 if key == "single_ms" else None
        rows.append(Row(f"Speed {how}, over sentence-transformers'", ratio, "×", "", target))
    return rows


def _layouts() -> list[tuple[int, int]]:
    """PyTorch's threads and NumPy's. Idle ones spin, so more are not always faster."""
    return list(dict.fromkeys([(machine.cores(),) * 2, (machine.cores(), 1), (1, 1)]))


def _answers(data: str, count: int) -> list[str]:
    """Any turns will do, as long as the ranker takes no two for the same."""
    distinct: dict[str, str] = {}
    for conversation in trainer.read(data):
        for turn in conversation.turns[1:]:
            if key := "".join(filter(str.isalnum, turn.text[:_LONGEST_ANSWER].lower())):
                distinct[key] = turn.text[:_LONGEST_ANSWER]
            if len(distinct) == count:
                return list(distinct.values())
    raise InputError(f"{data} has only {len(distinct):,} different replies. Lower --bank_size.")
