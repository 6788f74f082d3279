"""Runs concurrent requests through the model together."""

import asyncio
import contextlib
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from grpc import StatusCode

from serving import metrics
from serving.errors import ServingError
from serving.model import Columns, Model, count_rows, slice_rows
from serving.settings import Batching

log = logging.getLogger(__name__)


class Job(NamedTuple):
    model: Model
    signature: str
    inputs: Columns
    rows: int
    result: asyncio.Future[Columns]


class Batcher:
    """A batch starts when as many requests wait as were lately in the server at once. So busy
    callers stay in one batch, and a lone caller never waits for company. Waiting can save one run
    of the model, so it lasts no longer than the last run did, nor than `batch_timeout_micros`.

    All but the model's run happens on the event loop.
    """

    def __init__(self, limits: Batching) -> None:
        self.limits = limits
        self._queue: list[Job] = []
        self._queued_rows = 0
        self._expected = 1
        self._patience = 0.0
        self._arrived = asyncio.Event()
        self._gathered = asyncio.Event()
        self._threads = ThreadPoolExecutor(limits.num_batch_threads, "batch")
        self._free_threads = asyncio.Semaphore(limits.num_batch_threads)
        metrics.QUEUED_ROWS.set_function(lambda: self._queued_rows)

    def check_size(self, rows: int) -> None:
        if not 1 <= rows <= self.limits.max_batch_size:
            raise ServingError(
                f"A request takes 1 to {self.limits.max_batch_size} rows (max_batch_size), "
                f"and this one has {rows}."
            )

    async def predict(self, model: Model, signature: str, inputs: Columns) -> Columns:
        rows = count_rows(inputs)
        self.check_size(rows)
        room = self.limits.max_batch_size * self.limits.max_enqueued_batches
        if self._queued_rows + rows > room:
            message = f"The batch scheduling queue is full ({room} rows). Try again shortly."
            raise ServingError(message, StatusCode.UNAVAILABLE)
        job = Job(model, signature, inputs, rows, asyncio.get_running_loop().create_future())
        self._queue.append(job)
        self._queued_rows += rows
        self._arrived.set()
        if self._is_gathered():
            self._gathered.set()
        return await job.result

    async def run(self) -> None:
        async with asyncio.TaskGroup() as running:
            while True:
                await self._free_threads.acquire()
                await self._gather()
                running.create_task(self._run_batch(self._take()))

    def _is_gathered(self) -> bool:
        return (
            not self.limits.merge
            or len(self._queue) >= self._expected
            or self._queued_rows >= self.limits.max_batch_size
        )

    async def _gather(self) -> None:
        if not self._queue:
            self._arrived.clear()
            await self._arrived.wait()
        if not self._is_gathered():
            self._gathered.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._patience):
                    await self._gathered.wait()

    def _take(self) -> list[Job]:
        """The oldest job and those that can run with it. Jobs whose caller has left are dropped."""
        batch: list[Job] = []
        rest: list[Job] = []
        room = self.limits.max_batch_size
        for job in self._queue:
            if job.result.done():
                continue
            if not batch or (self.limits.merge and job[:2] == batch[0][:2] and job.rows <= room):
                batch.append(job)
                room -= job.rows
            else:
                rest.append(job)
        self._queue, self._queued_rows = rest, sum(job.rows for job in rest)
        return batch

    async def _run_batch(self, batch: list[Job]) -> None:
        start = time.perf_counter()
        if batch:
            await self._answer(batch)
        self._patience = min(time.perf_counter() - start, self.limits.batch_timeout_micros / 1e6)
        self._expected = len(batch) + len(self._queue)
        self._free_threads.release()

    async def _answer(self, batch: list[Job]) -> None:
        model, signature, first, *_ = batch[0]
        inputs = {name: [row for job in batch for row in job.inputs[name]] for name in first}
        metrics.BATCH_ROWS.observe(count_rows(inputs))
        try:
            outputs = await asyncio.get_running_loop().run_in_executor(
                self._threads, model.predict, signature, inputs
            )
        except Exception as error:
            await self._fail(batch, type(error).__name__)
            return
        start = 0
        for job in batch:
            if not job.result.done():
                job.result.set_result(slice_rows(outputs, start, start + job.rows))
            start += job.rows

    async def _fail(self, batch: list[Job], kind: str) -> None:
        """Only the request at fault fails. TensorFlow's message may quote a post, so it is lost."""
        if len(batch) > 1:
            for job in batch:
                await self._answer([job])
        elif not batch[0].result.done():
            message = f"The model failed in {batch[0].signature} with {kind}."
            log.error(message)
            batch[0].result.set_exception(ServingError(message, StatusCode.INTERNAL))
