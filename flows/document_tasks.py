"""The order of the tasks that take documents into the lake: read pages, extract, gate, land."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any

from chartlake.errors import ErrorCode, WorkerLost
from chartlake.metrics import QUEUE_LENGTH
from chartlake.on_disk import DiskList
from chartlake.records.ledger import DocumentStatus
from chartlake.runs.batching import Batcher
from chartlake.runs.documents import DocumentTracker
from chartlake.runs.monitoring.counting import count_rows
from chartlake.runs.progress import PageProgress
from chartlake.runs.resources import RunResources
from chartlake.tasks.discover.estimate import PageGuesser
from chartlake.tasks.extraction.task import ReadDocument, extract
from chartlake.tasks.landing.batch import Failure
from chartlake.tasks.landing.catalog import recent_rows
from chartlake.tasks.landing.jobs import Batch, DocumentJob
from chartlake.tasks.landing.staging import Staging
from chartlake.tasks.landing.task import failed_document, land
from chartlake.tasks.pages.ranges import PageRange
from chartlake.tasks.pages.task import read_pages
from chartlake.tasks.prefect_task import PipelineTask
from chartlake.tasks.quality.task import gate
from chartlake.tasks.workers.groups import Group

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
# Reading pauses when so many batches wait, so that a slow lake does not fill memory or the scratch folder.
_MOST_BATCHES_WAITING = 2


@dataclass(frozen=True, slots=True)
class _Submitted:
    task: PipelineTask
    then: Callable[[Future[Any]], None]
    group: Group[Any] | None = None


class DocumentTasks:
    """Submits each task as soon as its input is ready, and keeps a bounded number in flight."""

    def __init__(
        self, run: RunResources, planned: DiskList[DocumentJob], on_progress: Callable[[int, int], None]
    ) -> None:
        self._run = run
        self._on_progress = on_progress
        self.guess_pages = PageGuesser(run.writer.catalog)
        pages = sum(map(self.guess_pages, planned))
        self._most_tasks = run.tasks_in_flight(pages)
        self._documents = DocumentTracker(run.spec, run.source, self.guess_pages, run.pages_per_task, pages)
        self._batches = Batcher(run.spec.settings, Staging(run.spec.staging, run.spec.run_id))
        self._progress = PageProgress(run.record, len(planned))
        self._earlier_checks = recent_rows(run.writer.store, "checks")
        self._gated: list[Batch] = []
        self._under_way: dict[Future[Any], _Submitted] = {}
        self.documents_finished = 0

    @property
    def is_out_of_time(self) -> bool:
        return self._has_begun and self._run.is_past_deadline()

    def work(self, jobs: Iterable[DocumentJob]) -> None:
        """Returns when the jobs have landed, or the run's time is up."""
        self._documents.start(jobs)
        while True:
            self._submit_reading()
            self._submit_batches()
            self._report_progress()
            if not self._under_way:
                return
            self._run.check_cluster()
            done, _ = wait(self._under_way, _TICK_SECONDS, FIRST_COMPLETED)
            for future in [future for future in self._under_way if future in done]:
                self._under_way.pop(future).then(future)

    @property
    def _has_begun(self) -> bool:
        return bool(self._run.record.pages_read or self.documents_finished)

    def _submit_reading(self) -> None:
        while self._count(read_pages, extract) < self._most_tasks and not self.is_out_of_time:
            if len(self._batches.closed) >= _MOST_BATCHES_WAITING or not (group := self._documents.next_ranges()):
                return
            group.items[0].ignores_deadline = not self._has_begun
            self._submit_group(read_pages, group, self._after_reading)

    def _after_reading(self, group: Group[PageRange]) -> None:
        self._progress.add(group.items)
        if documents := self._documents.note_read(group.items):
            self._submit_group(extract, documents, self._after_extraction)
        self._take_finished()

    def _after_extraction(self, group: Group[ReadDocument]) -> None:
        self._documents.note_extracted(group.items)
        self._take_finished()

    def _take_finished(self) -> None:
        while self._documents.finished:
            self._batches.add(self._documents.finished.popleft())
            self.documents_finished += 1

    def _submit_batches(self) -> None:
        """One batch is gated while the one before it lands."""
        run = self._run
        self._batches.close_if_due()
        if not self._count(read_pages, extract) and not self._batches.closed:
            self._batches.close()
        if self._gated and not self._count(land):
            landing = run.runner.submit(land, batch=self._gated.pop(), writer=run.run_writer)
            self._under_way[landing] = _Submitted(land, self._after_landing)
        if self._batches.closed and not self._gated and not self._count(gate):
            batch = self._batches.closed.popleft()
            gating = run.runner.submit(gate, batch=batch, earlier_checks=self._earlier_checks, pool=run.pool)
            self._under_way[gating] = _Submitted(gate, self._after_gating)

    def _after_gating(self, gating: Future[Batch]) -> None:
        self._gated.append(batch := gating.result())
        if batch.tables:
            count_rows(batch.tables)

    def _after_landing(self, landing: Future[list[Failure]]) -> None:
        runner = self._run.runner
        for document_id, status, code in landing.result():
            # A held batch fails the whole run, and is no fault of each of its documents.
            if status != DocumentStatus.HELD:
                logger.info("Document %s is %s: %s.", document_id[:8], status, code)
                if runner.reports_to_prefect:
                    shown = runner.submit(failed_document, document_id=document_id, status=status, code=code.value)
                    self._under_way[shown] = _Submitted(failed_document, lambda future: None)

    def _submit_group(self, task: PipelineTask, group: Group[Any], then: Callable[[Group[Any]], None]) -> None:
        def finish(future: Future[Group[Any]]) -> None:
            try:
                then(self._run.received(future))
            except WorkerLost:
                for item in group.items:
                    item.error_code = ErrorCode.WORKER_LOST
                then(group)

        logger.debug("Submitted %s %s.", task.name, group.label)
        self._under_way[self._run.submit_to_workers(task, group)] = _Submitted(task, finish, group)

    def _count(self, *tasks: PipelineTask) -> int:
        return sum(any(each.task is task for task in tasks) for each in self._under_way.values())

    def _report_progress(self) -> None:
        reading = (each.group for each in self._under_way.values() if each.task is read_pages and each.group)
        done, expected = self._progress.estimate(item for group in reading for item in group.items)
        QUEUE_LENGTH.labels("backlog").set(max(0, expected - done))
        self._on_progress(done, expected)
