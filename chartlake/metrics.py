"""What operators can watch, in Prometheus form. Labels are fixed words and codes, never anything from a document."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

REGISTRY = CollectorRegistry()
_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2, 3, 5, 8, 15, 30, 60, 120, 300)

QUEUE_LENGTH = Gauge(
    "chartlake_queue_length",
    "What is waiting: `pages` for a worker, `model` requests for the large model, `backlog` pages in all.",
    ["queue"],
    registry=REGISTRY,
)
BATCH_SIZE = Histogram(
    "chartlake_batch_size",
    "Pages in one call of a worker (`pages`), or requests in one pass of the large model (`model`).",
    ["stage"],
    buckets=(1, 2, 4, 8, 16, 32, 64),
    registry=REGISTRY,
)
PAGE_SECONDS = Histogram(
    "chartlake_page_seconds",
    "From a page's joining the queue to its reading.",
    ["priority"],
    buckets=_SECONDS,
    registry=REGISTRY,
)
WORKERS = Gauge("chartlake_workers", "Page workers.", registry=REGISTRY)
WORKER_BUSY_SECONDS = Counter("chartlake_worker_busy_seconds", "Time that page workers had work.", registry=REGISTRY)
