"""The body that the ingest and backfill flows share: plan, take the documents in, delete, redact, report."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from chartlake.errors import ChartlakeError, DocumentError, Stage, describe_fault
from chartlake.flows.document_tasks import DocumentTasks
from chartlake.flows.image_tasks import keep_missing_images
from chartlake.lake.layout import REPORTS, SUITES
from chartlake.on_disk import DiskList
from chartlake.records.ledger import Outcome, Run
from chartlake.runs.monitoring.publishing import RunMetrics
from chartlake.runs.request import Request
from chartlake.runs.resources import RunResources
from chartlake.runs.runners import PlainRunner, TaskRunner
from chartlake.runs.summary import Summary, summarise
from chartlake.tables import DOCUMENT_TABLES, LEDGER_TABLES
from chartlake.tasks.discover import task as discover
from chartlake.tasks.discover.moves import refuse_moved_source
from chartlake.tasks.discover.plan import Plan
from chartlake.tasks.discover.site_facts import FactsPlanner
from chartlake.tasks.extraction.checking import check_row_settings
from chartlake.tasks.landing.catalog import recent_rows
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.jobs import DocumentJob
from chartlake.tasks.landing.versions import settings_fingerprint
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.reading.fingerprint import with_served_engine
from chartlake.tasks.pipeline_version import pipeline_version
from chartlake.tasks.report.figures import run_figures
from chartlake.tasks.report.rendering import WrittenReport, store_report
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.process import Call
from chartlake.tasks.workers.retries import with_retries

logger = logging.getLogger(__name__)

PartRunner = Callable[[Iterable[DocumentJob], Callable[[], int]], object]
"""Is given a part's jobs and a function, which it must call. That does them, and counts those that need attention."""


class Pipeline:
    """One run. Making it checks everything that can be checked before a page is read."""

    def __init__(self, request: Request) -> None:
        self.request = request = replace(request, settings=with_served_engine(request.settings))
        self.on_progress: Callable[[int, int], None] = lambda done, expected: None
        self._deadline = None if request.max_seconds is None else time.time() + request.max_seconds
        settings = request.settings
        self._source, lake = request.open_places()
        check_row_settings(settings)
        self._site = FactsPlanner(settings, self._source, lake)
        version = pipeline_version(settings)
        create_lake(lake)
        self.writer = LakeWriter(lake)
        self._record = Run(
            run_id=self.writer.run_id,
            command="backfill" if request.selection.backfill else "ingest",
            started_at=datetime.now(UTC),
            engine=settings.engine,
            pipeline_version=version,
            settings_fingerprint=settings_fingerprint(settings),
        )
        self._stopped = threading.Event()

    def run(
        self,
        runner: TaskRunner | None = None,
        run_part: PartRunner = lambda jobs, work: work(),
        pool: WorkerPool | None = None,
    ) -> Summary:
        """Without a runner, Prefect is not involved. Without a pool, the run starts and ends its own workers."""
        settings, record = self.request.settings, self._record
        with RunMetrics(settings, self.writer.store, record.command).published():
            run = RunResources(
                settings, self._source, self.writer, record, self._deadline, runner or PlainRunner(), pool
            )
            try:
                return self._run(run, run_part)
            except BaseException as error:
                self._give_up(run, Outcome.FAILED if isinstance(error, Exception) else Outcome.STOPPED)
                raise
            finally:
                run.close()

    def _run(self, run: RunResources, run_part: PartRunner) -> Summary:
        self.writer.require_whole()
        inputs = {"source": self._source, "writer": self.writer, "selection": self.request.selection}
        plan: Plan = run.runner.submit(
            discover.plan, run=self._record, site=self._site, is_stopped=self._stopped.is_set, **inputs
        ).result()
        if not self.request.settings.allow_copies:
            refuse_moved_source(plan.move)
        logger.info(
            "Run %s: %d documents listed, %d to work on.", run.record.run_id, plan.documents_listed, len(plan.jobs)
        )
        documents_left = self._take_in(run, plan.jobs, run_part) if plan.jobs else 0
        problem = plan.listing_fault or self._delete(run, plan)
        if self.request.settings.keep_page_images and not plan.listing_fault:
            keep_missing_images(run, plan.departed)
        if self.request.settings.redacted_pdfs:
            self._redact(run)
        self._check_ledger(run)
        run.run_writer.end(self._outcome(problem, documents_left))
        report = self._write_report(run, with_data_docs=True)
        return summarise(self._record, run.run_writer.error_codes, documents_left, self.writer, problem, report)

    def _take_in(self, run: RunResources, jobs: DiskList[DocumentJob], run_part: PartRunner) -> int:
        """Returns how many were left at the time limit."""
        tasks = DocumentTasks(run, jobs, self.on_progress)

        def work(part: Iterable[DocumentJob]) -> int:
            before = run.run_writer.error_codes.total()
            tasks.work(part)
            return run.run_writer.error_codes.total() - before

        # For one page, a second worker would cost more than it saves.
        is_one_page = len(jobs) == 1 and tasks.guess_pages(next(iter(jobs))) == 1
        if not is_one_page and any(job.redo or job.seen is None for job in jobs):
            run.pool.load_gate_early()
        for part in self._parts(jobs, tasks.guess_pages) if self.request.selection.backfill else [jobs]:
            run_part(part, partial(work, part))
            if tasks.is_out_of_time:
                break
        return len(jobs) - tasks.documents_finished

    def _parts(
        self, jobs: Iterable[DocumentJob], guess_pages: Callable[[DocumentJob], int]
    ) -> Iterator[Iterable[DocumentJob]]:
        part: list[DocumentJob] = []
        pages = 0
        for job in jobs:
            part.append(job)
            pages += guess_pages(job)
            if pages >= self.request.settings.backfill_part_pages:
                yield part
                part, pages = [], 0
        if part:
            yield part

    def _delete(self, run: RunResources, plan: Plan) -> ChartlakeError | None:
        run.run_writer.delete(plan.unpacked, self.request.settings.batch_documents)
        if not self.request.delete:
            if count := sum(job.is_replaced for job in plan.departed):
                logger.warning(
                    "Warning: page_folders changed, so %d documents are in the lake twice. Use --delete.", count
                )
            return None
        try:
            if not self.request.allow_mass_delete:
                plan.require_credible_deletions()
        except ChartlakeError as refusal:
            return refusal
        run.run_writer.delete(plan.departed, self.request.settings.batch_documents)
        return None

    def _redact(self, run: RunResources) -> None:
        from chartlake.flows.redaction_tasks import write_redacted_pdfs

        write_redacted_pdfs(run)

    def _check_ledger(self, run: RunResources) -> None:
        # A run that gated nothing is spared the start of a worker.
        if run.run_writer.checks:
            ledger = {table: recent_rows(self.writer.store, table) for table in LEDGER_TABLES}
            call = Call("gate_ledger", (ledger, run.record.run_id), Stage.GATE, self.request.settings.batch_pages)
            try:
                run.run_writer.add_checks(with_retries(lambda: run.pool.call_gate_worker(call)))
            except DocumentError as error:
                logger.warning("Warning: the tables of runs and changes were not checked: %s.", error.code)

    def _outcome(self, problem: ChartlakeError | None, documents_left: int) -> Outcome:
        record = self._record
        if problem:
            return Outcome.FAILED
        if record.documents_held:
            return Outcome.HELD
        if record.documents_failed or record.documents_partial or record.documents_quarantined:
            return Outcome.NEEDS_ATTENTION
        return Outcome.STOPPED if documents_left else Outcome.DONE

    def _give_up(self, run: RunResources, outcome: Outcome) -> None:
        self._stopped.set()
        self._source.store.stop_retrying()
        self.writer.store.stop_retrying()
        # First, since a task may still be landing.
        run.close()
        with suppress(ChartlakeError):
            run.run_writer.end(outcome)
            if outcome is Outcome.FAILED:
                self._write_report(run, with_data_docs=False)

    def _write_report(self, run: RunResources, with_data_docs: bool) -> WrittenReport | None:
        """The run is recorded by now, and no fault here changes how it ended."""
        store, run_id, settings = self.writer.store, self._record.run_id, self.request.settings
        report = None
        try:
            report = store_report(store, run_id, run_figures(self.writer, settings), settings.report_language)
            if with_data_docs and (checks := run.run_writer.checks):
                for name, content in run.pool.call_gate_worker(Call("data_docs", (checks,), Stage.GATE)).items():
                    store.write(f"{REPORTS}/{run_id}/data-docs/{name}", content)
                self._store_suites(run)
        except Exception as error:
            cause = error if isinstance(error, ChartlakeError | DocumentError) else describe_fault(error)
            unwritten = "Data Docs or suites" if report else "report"
            logger.warning("Warning: the run's %s could not be written: %s", unwritten, cause)
        return report

    def _store_suites(self, run: RunResources) -> None:
        """Writes them once for each pipeline version."""
        store, folder = self.writer.store, f"{SUITES}/{self._record.pipeline_version}"
        if len(list(store.walk(folder))) < len(DOCUMENT_TABLES):
            for name, content in run.pool.call_gate_worker(Call("suites", (), Stage.GATE)).items():
                store.write(f"{folder}/{name}", content)
