"""The work of one task, with its results and its attempts."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Generic, TypeVar

from chartlake.errors import DocumentError, ErrorCode, TransientFault, WorkerLost
from chartlake.tasks.landing.jobs import DocumentJob
from chartlake.tasks.prefect_task import without_page_text
from chartlake.tasks.workers.cluster_host import host_pool
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.process import Call
from chartlake.tasks.workers.retries import RETRIED_CODES, RETRY_SECONDS
from chartlake.tasks.workers.run_spec import RunSpec
from chartlake.tasks.workers.work_queue import WorkItem

logger = logging.getLogger(__name__)

Item = TypeVar("Item")


class Group(Generic[Item]):
    """The items of one task. A task notes its results in them, so that a retry does only what is left.

    It is no dataclass, or Prefect would copy it and search all through it for futures.
    """

    def __init__(self, run: RunSpec, items: Sequence[Item], label: str) -> None:
        self.run = run
        self.items = items
        self.label = label
        """Ids and page numbers, as the task run's name."""
        self.attempts = 0
        self.faults: list[ErrorCode] = []
        """Those of the latest attempt."""
        self.remote_log: list[tuple[int, str]] | None = None
        """On a cluster, its workers' log lines, for the flow to repeat."""

    def log(self, level: int, message: str) -> None:
        if self.remote_log is None:
            logger.log(level, "%s", message)
        elif level > logging.DEBUG or self.run.settings.verbose:
            self.remote_log.append((level, message))

    def note_fault(self, job: DocumentJob, error: DocumentError) -> ErrorCode:
        """Returns the code to record for it."""
        self.faults.append(error.code)
        seen = job.seen
        was_lost_before = seen and seen.source_etag == job.info.etag and seen.error_code == ErrorCode.WORKER_LOST
        if isinstance(error, WorkerLost) and was_lost_before and self.attempts > len(RETRY_SECONDS):
            # Killed in two runs, most likely for its memory. It must not cost workers every night.
            return error.stage.crash
        return error.code

    def for_each_file(
        self, pool: WorkerPool, calls: Sequence[tuple[Item, DocumentJob, Call]], fault: str
    ) -> Iterator[Item]:
        """Makes calls that each begin with a stored document. Gives the items whose call worked, and logs `fault`."""
        copies = [call.arguments[0].path for _, _, call in calls]
        with pool.copies.in_use(copies):
            answers = [pool.submit(WorkItem(call)) for _, _, call in calls]
            for (item, job, call), answer in zip(calls, answers, strict=True):
                try:
                    answer.result()
                except DocumentError as error:
                    code = self.note_fault(job, error)
                    self.log(logging.WARNING, f"{call.subject} {fault}: {code}. The next run tries again.")
                else:
                    yield item
        pool.copies.discard(copies)

    def attempt(self, work: "Callable[[Group[Item], WorkerPool], None]", pool: WorkerPool | None) -> "Group[Item]":
        """Works on the given pool, or with none on this Dask worker's. Raises `TransientFault` to be tried again."""
        self.attempts += 1
        self.faults = []
        self.remote_log = None if pool else self.remote_log or []
        place = nullcontext(pool) if pool else host_pool(self.run)
        with without_page_text(), place as workers:
            work(self, workers)
        if (codes := RETRIED_CODES.intersection(self.faults)) and self.attempts <= len(RETRY_SECONDS):
            raise TransientFault(", ".join(sorted(codes)))
        return self


def label_of(jobs: Sequence[DocumentJob]) -> str:
    first = jobs[0].document_id[:8]
    return first if len(jobs) == 1 else f"{first} and {len(jobs) - 1} more"
