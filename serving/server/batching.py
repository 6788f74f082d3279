"""Schedules requests: small ones share batches, and large ones run in slices beside them."""

import asyncio
import contextlib
import logging
import math
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from grpc import StatusCode

from serving.columns import Columns, concatenate, count_rows, reassemble, split_by_length, take
from serving.errors import ServingError
from serving.saved_model import SavedModel
from serving.server import metrics
from serving.server.costs import MOST_BATCH_COST, is_small, row_costs, slices_within_limit
from serving.server.settings import Batching

log = logging.getLogger(__name__)


class Job(NamedTuple):
    model: SavedModel
    signature: str
    inputs: Columns
    rows: int
    row_cost: int
    result: asyncio.Future[Columns]


class Batcher:
    """Spreads concurrent callers over the batch threads. A batch starts when a thread's share of
    the requests that were lately in the server is waiting, so a lone caller never waits for
    company. Waiting can save one run of the model, so it lasts no longer than the last run did,
    nor than `batch_timeout_micros`. All but the model's run happens on the event loop.
    """

    def __init__(self, limits: Batching) -> None:
        self.limits = limits
        self._queue: list[Job] = []
        self._rows: Counter[str] = Counter()  # Accepted and unanswered, in each lane.
        self._running: list[list[Job]] = []
        self._expected = 1
        self._patience = 0.0
        self._arrived = asyncio.Event()
        self._gathered = asyncio.Event()
        self._threads = ThreadPoolExecutor(limits.num_batch_threads, "batch")
        self._slice_threads = ThreadPoolExecutor(max(2, limits.num_batch_threads), "slice")
        self._free_threads = asyncio.Semaphore(limits.num_batch_threads)
        metrics.QUEUED_ROWS.set_function(self._rows.total)

    def check_size(self, rows: int) -> None:
        if not 1 <= rows <= self.limits.max_batch_size:
            raise ServingError(
                f"A request takes 1 to {self.limits.max_batch_size} rows (max_batch_size), "
                f"and this one has {rows}."
            )

    async def predict(self, model: SavedModel, signature: str, inputs: Columns) -> Columns:
        self.check_size(rows := count_rows(inputs))
        costs = row_costs(inputs)
        lane = "small" if is_small(costs) else "large"
        room = self.limits.max_batch_size * self.limits.max_enqueued_batches
        if self._rows[lane] + rows > room:
            message = f"The batch scheduling queue is full ({room} rows). Try again shortly."
            raise ServingError(message, StatusCode.UNAVAILABLE)
        self._rows[lane] += rows
        try:
            if lane == "large":
                return await self._run_in_slices(
                    model, signature, inputs, slices_within_limit(costs)
                )
            parts = split_by_length(inputs, self.limits.num_batch_threads, rows)
            jobs = [self._enqueue(model, signature, take(inputs, p), max(costs)) for p in parts]
            return reassemble(await asyncio.gather(*jobs), parts)
        finally:
            self._rows[lane] -= rows

    async def run(self) -> None:
        """Starts batches of small requests, until it is cancelled."""
        async with asyncio.TaskGroup() as running:
            while True:
                await self._free_threads.acquire()
                await self._gather()
                self._running.append(batch := self._take())
                running.create_task(self._run_batch(batch))

    async def _run_in_slices(
        self, model: SavedModel, signature: str, inputs: Columns, slices: list[list[int]]
    ) -> Columns:
        """Each round of slices joins the back of the pool's queue, so large requests take turns,
        and one whose caller has left starts no other. A round leaves one thread free."""
        outputs: list[Columns] = []
        width = max(1, self.limits.num_batch_threads - 1)
        for start in range(0, len(slices), width):
            parts = [take(inputs, rows) for rows in slices[start : start + width]]
            runs = (_run(self._slice_threads, model, signature, part) for part in parts)
            outputs += await asyncio.gather(*runs)
        return reassemble(outputs, slices)

    def _enqueue(
        self, model: SavedModel, signature: str, inputs: Columns, row_cost: int
    ) -> asyncio.Future[Columns]:
        result = asyncio.get_running_loop().create_future()
        self._queue.append(Job(model, signature, inputs, count_rows(inputs), row_cost, result))
        self._arrived.set()
        if self._is_gathered():
            self._gathered.set()
        return result

    def _is_gathered(self) -> bool:
        return not self.limits.merge or len(self._queue) >= self._expected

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
        """The oldest job and those that can run with it, up to one free thread's share of the
        rows. Jobs whose caller has left are dropped."""
        waiting = [job for job in self._queue if not job.result.done()]
        free = self.limits.num_batch_threads - len(self._running)
        share = math.ceil(sum(job.rows for job in waiting) / free)
        most_rows = min(share, self.limits.max_batch_size) if self.limits.merge else 0
        batch: list[Job] = []
        self._queue, rows, row_cost = [], 0, 0
        for job in waiting:
            room = min(most_rows, MOST_BATCH_COST // max(row_cost, job.row_cost)) - rows
            if not batch or (job[:2] == batch[0][:2] and job.rows <= room):
                batch.append(job)
                rows, row_cost = rows + job.rows, max(row_cost, job.row_cost)
            else:
                self._queue.append(job)
        return batch

    async def _run_batch(self, batch: list[Job]) -> None:
        start = time.perf_counter()
        if batch:
            await self._answer(batch)
        self._patience = min(time.perf_counter() - start, self.limits.batch_timeout_micros / 1e6)
        jobs = len(self._queue) + sum(map(len, self._running))
        self._expected = min(jobs // self.limits.num_batch_threads, MOST_BATCH_COST)
        self._running = [other for other in self._running if other is not batch]
        self._free_threads.release()

    async def _answer(self, batch: list[Job]) -> None:
        """If a merged batch fails, its jobs run one by one, so that only the one at fault fails."""
        inputs = concatenate([job.inputs for job in batch])
        try:
            outputs = await _run(self._threads, batch[0].model, batch[0].signature, inputs)
        except ServingError as error:
            for job in (job for job in batch if not job.result.done()):
                if len(batch) > 1:
                    await self._answer([job])
                else:
                    job.result.set_exception(error)
            return
        start = 0
        for job in batch:
            if not job.result.done():
                job.result.set_result(take(outputs, range(start, start + job.rows)))
            start += job.rows


async def _run(
    threads: ThreadPoolExecutor, model: SavedModel, signature: str, inputs: Columns
) -> Columns:
    metrics.BATCH_ROWS.observe(count_rows(inputs))
    try:
        return await asyncio.wrap_future(threads.submit(model.run, signature, inputs))
    except ServingError as error:
        log.error("%s", error)
        raise
