"""Runs stages one after another. It knows no model: a stage says what moves, and why.

Orbit's `Controller` has no stages, early stopping or stopping on a signal, which are most of this.
"""

import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from tqdm import tqdm

from trainer.data.batches import Batch
from trainer.errors import InputError, Interrupted
from trainer.run.checkpoints import Checkpoints, Progress
from trainer.training.cluster import Cluster
from trainer.training.stage import Stage, Update
from trainer.training.steps import Means, Sums, training_step
from trainer.training.summaries import Summaries

_LOG_STEPS, _TIMED_STEPS = 50, 12
_STOP_CHECK_STEPS = 10  # Workers stop together, which takes a round of messages.
_MOST_SKIPPED_STEPS = 20
_SHOWN = (
    "perplexity",
    "right_in_batch",
    "unknown_rate",
    "dist_2",
    "lift",
    "accuracy_real",
    "accuracy_fake",
    "accuracy_mismatched",
)


@dataclass
class Loop:
    cluster: Cluster
    checkpoints: Checkpoints
    summaries: Summaries
    seed: int
    checkpoint_steps: int
    progress: dict[str, Progress] = field(default_factory=dict)
    compiled: dict[Update, Callable[[Batch, int], Sums]] = field(default_factory=dict)
    stop_signal: int = 0

    def run(self, stages: Sequence[Stage]) -> dict[str, Progress]:
        self.progress = self.checkpoints.restore()
        self.summaries.resume(self._total_steps())
        with self._catching_signals():
            for position, stage in enumerate(stages):
                progress = self.progress.setdefault(stage.name, Progress())
                if stage.steps > progress.planned_steps > 0:
                    progress.waited = 0  # More epochs are a request to go on after an early stop.
                progress.planned_steps = stage.steps
                if progress.step == 0:
                    self._begin(
                        stage,
                        progress,
                        from_best=position > 0
                        and stages[position - 1].selection_metric is not None,
                    )
                if not _is_over(stage, progress):
                    self._train(stage, progress)
        return self.progress

    def _begin(self, stage: Stage, progress: Progress, from_best: bool) -> None:
        if from_best:
            self.cluster.wait()
            self.checkpoints.restore_best()
            self.cluster.wait()
        if stage.start_competes:
            self._validate(stage, progress)

    def _train(self, stage: Stage, progress: Progress) -> None:
        for update in stage.updates:
            self.compiled.setdefault(update, training_step(update, self.cluster, self.seed))
        steps = [self.compiled[update] for update in stage.updates]
        meter, skipped, times = Means(), 0, list[float]()
        with _progress_bar(stage, progress, self.cluster.is_chief) as bar:
            while not _is_over(stage, progress):
                started, batch = time.perf_counter(), stage.batches.at(progress.step)
                sums = steps[progress.step % len(steps)](batch, progress.step)
                seconds = time.perf_counter() - started
                progress.step, progress.seconds = progress.step + 1, progress.seconds + seconds
                bar.update()
                times.append(seconds)
                if len(times) == _TIMED_STEPS and self.cluster.is_chief:
                    tqdm.write(_forecast(stage, progress, times))
                skipped = 0 if math.isfinite(sums["gradient_norm"][0]) else skipped + 1
                if skipped >= min(_MOST_SKIPPED_STEPS, max(2, stage.steps // 2)):
                    raise InputError(
                        f"The {stage.name} stage diverged, and its updates were discarded. "
                        "Lower its learning rate, in a new --model_dir."
                    )
                if not skipped:
                    meter.add(
                        sums
                        | {
                            "tokens_per_second": np.array(
                                [np.count_nonzero(batch.replies), seconds]
                            )
                        }
                    )
                if progress.step % _LOG_STEPS == 0 or progress.step == stage.steps:
                    means, meter = meter.result(), Means()
                    self.summaries.scalars(stage.name, means, self._total_steps())
                    bar.set_postfix_str(
                        f"{means.get('tokens_per_second', 0):,.0f} tokens/s", refresh=False
                    )
                self._after_step(stage, progress)

    def _after_step(self, stage: Stage, progress: Progress) -> None:
        validates = progress.step % stage.validate_every == 0 or progress.step == stage.steps
        if validates:
            self._validate(stage, progress)
        stop = self._agreed_stop(progress.step)
        # A new best is recorded at once, so that no resumed run replaces it with a worse one.
        due = progress.step % self.checkpoint_steps == 0 or progress.step == progress.best_step
        if stop or due or _is_over(stage, progress):
            self.checkpoints.save(self.progress)
        if stop:
            self.cluster.wait()
            raise Interrupted(stop)

    def _validate(self, stage: Stage, progress: Progress) -> None:
        validation = stage.validate()
        self.summaries.validation(validation, self._total_steps())
        progress.first = validation.scalars | progress.first
        improved = False
        if stage.selection_metric is not None:
            score = self.cluster.from_chief(
                stage.selection_metric(validation.scalars, progress.first)
            )
            improved = math.isfinite(score) and (
                progress.best_score is None
                or score > progress.best_score
                or (score == progress.best_score and not stage.start_competes)
            )
            progress.waited = 0 if improved else progress.waited + 1
            if improved:
                progress.best_score, progress.best_step = score, progress.step
                self.checkpoints.save_best(self._total_steps())
        if self.cluster.is_chief:
            shown = [
                f"{name} {validation.scalars[name]:.4g}"
                for name in _SHOWN
                if name in validation.scalars
            ]
            tqdm.write(
                f"{stage.name} step {progress.step}, valid: "
                f"{', '.join(shown)}{' (best)' * improved}"
            )

    def _agreed_stop(self, step: int) -> int:
        if self.cluster.workers == 1:
            return self.stop_signal
        asks = step % _STOP_CHECK_STEPS == 0 and self.cluster.anyone(self.stop_signal > 0)
        return (self.stop_signal or signal.SIGTERM) if asks else 0

    def _total_steps(self) -> int:
        return sum(progress.step for progress in self.progress.values())

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        """A signal ends the run after the step in hand, with a checkpoint."""

        def note(number: int, frame: object) -> None:
            self.stop_signal = number

        # Only the main thread may handle signals. In another, they are the program's own affair.
        in_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGTERM, signal.SIGINT) if in_main_thread else ()
        before = {number: signal.signal(number, note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
        if self.cluster.anyone(self.stop_signal > 0):
            raise Interrupted(self.stop_signal or signal.SIGTERM)


def _is_over(stage: Stage, progress: Progress) -> bool:
    return progress.step >= stage.steps or 0 < stage.patience <= progress.waited


def _forecast(stage: Stage, progress: Progress, times: Sequence[float]) -> str:
    """The first steps are left out, since they hold the tracing."""
    minutes = math.ceil((stage.steps - progress.step) * np.mean(times[len(times) // 3 :]) / 60)
    return f"{stage.name}: about {minutes:,} minute(s) of training are left. {stage.note}".strip()


def _progress_bar(stage: Stage, progress: Progress, shown: bool) -> tqdm:
    interval = 0.2 if sys.stderr.isatty() else 20  # A log file needs far fewer redraws.
    return tqdm(
        desc=stage.name,
        initial=progress.step,
        total=stage.steps,
        unit="step",
        disable=not shown,
        mininterval=interval,
        maxinterval=interval,
        smoothing=0.05,
    )
