"""Prometheus metrics. No label holds anything that a caller chose."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import Counter, Gauge, Histogram

from serving.errors import ServingError

REQUESTS = Counter("rejoinder_requests", "Predict requests, by outcome", ["protocol", "code"])
LATENCY = Histogram("rejoinder_request_seconds", "Time to answer a Predict request")
BATCH_ROWS = Histogram(
    "rejoinder_batch_rows", "Rows in a run of the model", buckets=[2**n for n in range(9)]
)
QUEUED_ROWS = Gauge("rejoinder_queued_rows", "Rows accepted and not yet answered")
VERSION = Gauge("rejoinder_model_version", "The newest version in service", ["model"])
LOAD_FAILURES = Counter("rejoinder_load_failures", "Versions that did not load", ["model"])


@contextmanager
def measured(protocol: str) -> Iterator[None]:
    start, code = time.perf_counter(), "CANCELLED"
    try:
        yield
        code = "OK"
    except ServingError as error:
        code = error.code.name
        raise
    finally:
        REQUESTS.labels(protocol, code).inc()
        LATENCY.observe(time.perf_counter() - start)
