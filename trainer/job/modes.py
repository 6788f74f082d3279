"""Runs a job as far as its mode asks: prepare, train, evaluate and export."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import tensorflow as tf

from trainer.config.flags import Flags
from trainer.config.schema import Config
from trainer.data.readers import Corpus, input_files
from trainer.errors import InputError
from trainer.features.prepared import Prepared
from trainer.job import report
from trainer.job.answers import current_answers, with_answers
from trainer.job.preparation import update_prepared, write_topic_report
from trainer.job.recommendation import recommendation
from trainer.job.resolution import other_corpus_config, resolve
from trainer.job.results import Metrics, finish, measure_on_other_corpus
from trainer.job.training import train
from trainer.run.folder import RunFolder
from trainer.run.lock import LOCK, locked
from trainer.runtime import sums_in_order
from trainer.training.cluster import Cluster

_SHOWN_CONVERSATIONS = 3
_ONE_AT_A_TIME = threading.RLock()  # Seeds and Grappler's options belong to the whole process.


def run_job(flags: Flags) -> Metrics | None:
    """The metrics, if this worker measured any."""
    try:
        with _ONE_AT_A_TIME, sums_in_order():
            return _run(flags, Cluster.from_environment(), RunFolder(flags.run_path))
    except (MemoryError, tf.errors.ResourceExhaustedError) as error:
        if not isinstance(error, MemoryError) and "OOM" not in error.message:
            raise  # A full disk.
        raise InputError(
            "This machine has too little memory for these settings. "
            "Lower train.batch_tokens, the model's sizes or data.max_vocabulary."
        ) from None


def _run(flags: Flags, cluster: Cluster, run: RunFolder) -> Metrics | None:
    if flags.mode == "eval" and flags.data and (config := other_corpus_config(flags, run)):
        answers = current_answers(run, config, flags)
        metrics = measure_on_other_corpus(run, config, answers) if cluster.is_chief else None
        cluster.wait()
        return metrics
    metrics = None
    with ExitStack() as held:
        config, data, save_settings = _prepare(flags, run, cluster, held)
        if flags.mode.startswith("train"):
            train(run, config, data, cluster, save_settings)
        if cluster.is_chief and flags.mode not in ("prepare", "train"):
            metrics = finish(run, config, data, flags.mode != "eval", save_settings)
        save_settings()
        cluster.wait()  # To the chief, a worker that leaves early looks like one that failed.
    return metrics


def _prepare(
    flags: Flags, run: RunFolder, cluster: Cluster, held: ExitStack
) -> tuple[Config, Prepared, Callable[[], None]]:
    """The chief prepares, once; the other workers wait, and then read what it wrote."""
    if not cluster.is_chief:
        if not cluster.from_chief(0):
            raise InputError("The chief could not start this job. Its log names the cause.")
        return resolve(flags, run), run.prepared(), lambda: None
    ready = False
    try:
        run.check(trains=flags.mode.startswith("train"), needs_model=not flags.reads_corpus)
        held.enter_context(locked(run.path))
        config = resolve(flags, run)
        run.refuse_inputs(_inputs(flags, config))
        if flags.mode == "prepare":  # First, since they may show why preparing fails.
            corpus = Corpus(config.data.path, config.data)
            print(report.conversations(islice(corpus, _SHOWN_CONVERSATIONS)))
            print(recommendation(corpus, config.data.reply_as), end="\n\n", flush=True)
        answers = current_answers(run, config, flags)
        data, save_settings = with_answers(run, answers, *update_prepared(run, config, flags))
        write_topic_report(run, data)
        ready = True
    finally:
        cluster.from_chief(ready)
    if flags.reads_corpus:
        print(report.preparation(data.report, config.data, flags.mode == "prepare"), flush=True)
    return config, data, save_settings


def _inputs(flags: Flags, config: Config) -> list[Path]:
    paths = [flags.data, flags.vectors, flags.knowledge]
    if flags.reads_corpus:
        paths = [config.data.path, config.data.vectors, config.knowledge.path]
    if flags.answers:
        paths.append(flags.answers)
    files = (file for path in paths if path for file in input_files(path))
    return [file for file in files if file.name != LOCK]
