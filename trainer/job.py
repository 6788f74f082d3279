"""One job: prepare, train, evaluate and export, as far as its mode asks."""

import json
from contextlib import ExitStack, closing

import tensorflow as tf

from trainer import overrides, report, storage
from trainer.assembly import build_generator
from trainer.config import Config
from trainer.data.prepared import Prepared
from trainer.errors import InputError
from trainer.evaluation.evaluate import evaluate
from trainer.evaluation.tuning import tune_anti_lm
from trainer.export.module import TextToText
from trainer.export.saved_model import export
from trainer.flags import Flags
from trainer.lock import locked
from trainer.model.component import named_weights
from trainer.preparation import update_prepared
from trainer.resolution import resolve
from trainer.run_folder import RunFolder
from trainer.training.checkpoints import latest_progress, load_best
from trainer.training.cluster import Cluster
from trainer.training.hardware import set_precision
from trainer.training.summaries import Summaries
from trainer.training.train import train


def run(flags: Flags, cluster: Cluster | None = None) -> None:
    cluster, folder = cluster or Cluster.from_environment(), RunFolder(flags.run_path)
    with ExitStack() as held:
        config, data = _prepare(flags, folder, cluster, held)
        if flags.mode in ("train", "train_and_eval"):
            train(folder, config, data, cluster)
        if cluster.is_chief and flags.mode not in ("prepare", "train"):
            _finish(flags.mode, folder, config, data)
        cluster.wait()  # To the chief, a worker that leaves early looks like one that failed.


def load_module(folder: RunFolder, config: Config, data: Prepared) -> TextToText:
    """The best weights in float32 and without cuDNN, so that the graph runs anywhere."""
    set_precision("float32")
    model = build_generator(config, data, folder.transe())
    # On a GPU, TensorFloat-32 would make the metrics differ from what a CPU serves.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    if missing := load_best(folder.checkpoints, named_weights(model)):
        raise InputError(
            f"{folder.path}: its best checkpoint does not fit config.yaml "
            f"({missing[0]}). Restore that file."
        )
    model.embedding.freeze()
    weights = tune_anti_lm(model, data, config.decode) if config.decode.tune_anti_lm else None
    return TextToText(model, data, config, weights)


def _prepare(
    flags: Flags, folder: RunFolder, cluster: Cluster, held: ExitStack
) -> tuple[Config, Prepared]:
    """The chief prepares, once; the other workers wait, and then read what it wrote."""
    if not cluster.is_chief:
        if not cluster.from_chief(0):
            raise InputError("The chief could not start this job. Its log names the cause.")
        return folder.config(), folder.prepared()
    ready = False
    try:
        folder.check(trains=flags.mode.startswith("train"), needs_model=not flags.reads_corpus)
        held.enter_context(locked(folder.path))
        config = resolve(flags, folder)
        data = update_prepared(folder, config, flags.reads_corpus)
        ready = True
    finally:
        cluster.from_chief(ready)
    if flags.reads_corpus:
        print(report.preparation(data.report, in_full=flags.mode == "prepare"), flush=True)
    return config, data


def _finish(mode: str, folder: RunFolder, config: Config, data: Prepared) -> None:
    module, lines = load_module(folder, config, data), []
    if mode != "export":
        metrics, replies = evaluate(module, data)
        progress = latest_progress(folder.checkpoints)
        metrics["stages"] = {
            name: {"steps": part.step, "best_step": part.best_step, "seconds": part.seconds}
            for name, part in progress.items()
        }
        storage.write(
            folder / "replies.jsonl",
            "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in replies),
        )
        storage.write_json(folder / "metrics.json", metrics)
        with closing(Summaries(folder.logs)) as summaries:
            summaries.hyperparameters(overrides.flatten(config))
            summaries.scalars("test", metrics["test"], sum(part.step for part in progress.values()))
        lines += [report.metrics(metrics), report.samples(replies)]
    if mode != "eval":
        lines += [report.next_steps(folder.path, export(module, folder.exports))]
    print("", *lines, sep="\n\n")
