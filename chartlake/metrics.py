"""What operators can watch, in Prometheus form. Labels are fixed words and codes, never anything from a document."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics

from chartlake.errors import ErrorCode
from chartlake.records.clinical import RowStatus

disable_created_metrics()
REGISTRY = CollectorRegistry()
SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 5, 8, 15, 30, 60, 120, 300)

QUEUE_LENGTH = Gauge(
    "chartlake_queue_length",
    "What waits: `pages` for a worker, `model` requests for the large model, `backlog` pages of a run or of jobs.",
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
    "From a page's joining the queue to its reading, for `interactive` and `bulk` pages.",
    ["priority"],
    buckets=SECONDS,
    registry=REGISTRY,
)
PAGES = Counter("chartlake_pages", "Pages `read`, `reused` or `failed`.", ["outcome"], registry=REGISTRY)
DOCUMENTS = Counter("chartlake_documents", "Documents, by their status.", ["status"], registry=REGISTRY)
FAILURES = Counter("chartlake_failures", "Documents and requests, by error code.", ["cause"], registry=REGISTRY)
VALUES = Counter("chartlake_values", "Rows of the clinical tables, by status.", ["status"], registry=REGISTRY)
REVIEW_SHARE = Gauge("chartlake_review_share", "Values in review among all, since the start.", registry=REGISTRY)
WORKERS = Gauge("chartlake_workers", "Page workers.", registry=REGISTRY)
WORKER_BUSY_SECONDS = Counter("chartlake_worker_busy_seconds", "Time that page workers had work.", registry=REGISTRY)
WORKER_STARTS = Counter("chartlake_worker_starts", "Engine processes started or replaced.", registry=REGISTRY)

# Prometheus cannot see the first rise of a series that did not exist before it.
for _metric, _labels in (
    (QUEUE_LENGTH, ("pages", "model", "backlog")),
    (BATCH_SIZE, ("pages", "model")),
    (PAGE_SECONDS, ("interactive", "bulk")),
    (PAGES, ("read", "reused", "failed")),
    (FAILURES, ErrorCode),
    (VALUES, RowStatus),
):
    for _label in _labels:
        _metric.labels(_label)
