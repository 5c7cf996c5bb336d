"""The steps of a run, in order: plan, read and extract, gate and land in batches, delete. Prefect watches it."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

from chartlake.errors import ChartlakeError, Stopped, describe_fault
from chartlake.flows.document_steps import DocumentSteps
from chartlake.flows.redacting import write_redacted_pdfs
from chartlake.lake.layout import REPORTS
from chartlake.metrics import QUEUE_LENGTH
from chartlake.records.ledger import Outcome, Run
from chartlake.runs.batches import Batches
from chartlake.runs.monitoring.publishing import RunMetrics
from chartlake.runs.request import Request
from chartlake.runs.summary import Summary, summarise
from chartlake.scratch import scratch_folder
from chartlake.tasks.discover.estimate import PageGuesser
from chartlake.tasks.discover.plan import Plan, make_plan
from chartlake.tasks.extraction.stages import Extraction
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.jobs import DocumentJob, FinishedJob
from chartlake.tasks.landing.versions import pipeline_version, settings_fingerprint
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.cluster import Cluster
from chartlake.tasks.pages.fan_out import FanOut, PageDoor
from chartlake.tasks.pages.reading.fingerprint import engine_fingerprint, with_served_engine
from chartlake.tasks.pages.tally import PageTally
from chartlake.tasks.quality.gate import Gate
from chartlake.tasks.report.figures import run_figures
from chartlake.tasks.report.rendering import WrittenReport, store_report

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_SPARE_DOCUMENTS = 6


class Pipeline:
    """Making one checks everything that can be checked before a page is read."""

    def __init__(self, request: Request) -> None:
        self.request = request = replace(request, settings=with_served_engine(request.settings))
        self.on_progress: Callable[[int, int], None] = lambda done, expected: None
        self._began = time.monotonic()
        settings = request.settings
        self._source, lake = request.open_places()
        self._extraction = Extraction(settings)
        self._gate = Gate(settings, self._extraction.coder)
        version = pipeline_version(settings)
        create_lake(lake)
        self._writer = LakeWriter(lake)
        self._record = Run(
            run_id=self._writer.run_id,
            command="backfill" if request.selection.backfill else "ingest",
            started_at=datetime.now(UTC),
            engine=settings.engine,
            pipeline_version=version,
            settings_fingerprint=settings_fingerprint(settings),
        )
        self._tally = PageTally(self._record)
        self._batches = Batches(settings, self._source.store, self._writer, self._gate, self._record)
        self._steps: DocumentSteps | None = None
        self._held = ExitStack()
        self._out_of_time = False
        self._documents_finished = 0

    def run(self, work_part: Callable[[Sequence[DocumentJob]], object] | None = None) -> Summary:
        """`work_part` must call `work`; the flows wrap that in what Prefect should show."""
        with RunMetrics(self.request.settings, self._writer.store, self._record.command).published():
            return self._run(work_part or self.work)

    def _run(self, work_part: Callable[[Sequence[DocumentJob]], object]) -> Summary:
        try:
            with self._held:
                plan = make_plan(
                    self._source, self._writer, self.request.selection, self._record.pipeline_version, self._record
                )
                self._tally.documents_planned = len(plan.jobs)
                for part in self._parts(plan.jobs):
                    work_part(part)
            problem = plan.listing_fault or self._delete(plan)
            if (settings := self.request.settings).redacted_pdfs:
                write_redacted_pdfs(settings, self._source, self._writer, self._extraction, self._is_past_limit)
        except BaseException as error:
            self._give_up(Outcome.FAILED if isinstance(error, Exception) else Outcome.STOPPED)
            raise
        self._batches.close(self._outcome(problem))
        documents_left = self._tally.documents_planned - self._documents_finished
        return summarise(
            self._record, self._batches.error_codes, documents_left, self._writer, problem, self._write_report()
        )

    def work(self, jobs: Sequence[DocumentJob], door: PageDoor | None = None) -> None:
        steps = self._steps = self._steps or self._start_workers()
        if door:
            steps.fan_out.door = door
        # More documents than pages in flight, so that workers have pages while others download or are extracted.
        width = steps.fan_out.pages_in_flight + _SPARE_DOCUMENTS
        threads = ThreadPoolExecutor(width, thread_name_prefix="document")
        self._held.callback(threads.shutdown, wait=False, cancel_futures=True)
        waiting = iter(jobs)
        under_way: dict[Future[FinishedJob], DocumentJob] = {}
        while True:
            if not self._is_out_of_time(steps):
                under_way |= {
                    threads.submit(steps.finish, job): job for job in islice(waiting, 3 * width - len(under_way))
                }
            pages_done, pages_expected = self._tally.progress()
            self.on_progress(pages_done, pages_expected)
            QUEUE_LENGTH.labels("backlog").set(max(0, pages_expected - pages_done))
            if not under_way:
                break
            self._gate.warm_up()
            done, _ = wait(under_way, _TICK_SECONDS, FIRST_COMPLETED)
            for future in [future for future in under_way if future in done]:
                self._tally.close(under_way.pop(future).document_id)
                with suppress(Stopped):
                    self._batches.add(future.result())
                    self._documents_finished += 1
            self._batches.land_if_due()
        threads.shutdown()
        self._batches.land()

    def _start_workers(self) -> DocumentSteps:
        settings = self.request.settings
        scratch = self._held.enter_context(scratch_folder(settings.scratch_folder))
        cluster = Cluster(settings, self._source.store.uri, self._writer.store.uri) if settings.dask_scheduler else None
        return DocumentSteps(
            settings=settings,
            source=self._source,
            writer=self._writer,
            run=self._record,
            fingerprint=engine_fingerprint(settings),
            extraction=self._extraction,
            fan_out=self._held.enter_context(closing(FanOut(settings, self._tally, cluster))),
            scratch=scratch,
        )

    def _parts(self, jobs: Iterable[DocumentJob]) -> Iterator[list[DocumentJob]]:
        guess_pages = PageGuesser(self._writer.catalog)
        part: list[DocumentJob] = []
        pages = 0
        for job in jobs:
            part.append(job)
            pages += guess_pages(job)
            if self.request.selection.backfill and pages >= self.request.settings.backfill_part_pages:
                yield part
                part, pages = [], 0
                if self._out_of_time:
                    return
        if part:
            yield part

    def _is_out_of_time(self, steps: DocumentSteps) -> bool:
        """Pages that are with a worker are still finished, and documents that they complete still land."""
        # However short the limit, each run gets something done.
        has_begun = self._record.pages_read or self._documents_finished
        if has_begun and self._is_past_limit():
            self._out_of_time = True
            steps.fan_out.stopping.set()
        return self._out_of_time

    def _is_past_limit(self) -> bool:
        limit = self.request.max_seconds
        return limit is not None and time.monotonic() - self._began > limit

    def _delete(self, plan: Plan) -> ChartlakeError | None:
        if not self.request.delete:
            return None
        try:
            if not self.request.allow_mass_delete:
                plan.require_credible_deletions()
        except ChartlakeError as refusal:
            return refusal
        self._batches.delete(plan.departed)
        return None

    def _outcome(self, problem: ChartlakeError | None) -> Outcome:
        record = self._record
        if problem:
            return Outcome.FAILED
        if record.documents_held:
            return Outcome.HELD
        if record.documents_failed or record.documents_partial or record.documents_quarantined:
            return Outcome.NEEDS_ATTENTION
        return Outcome.STOPPED if self._documents_finished < self._tally.documents_planned else Outcome.DONE

    def _give_up(self, outcome: Outcome) -> None:
        self._source.store.stop_retrying()
        self._writer.store.stop_retrying()
        with suppress(ChartlakeError):
            self._batches.abandon(outcome)
            if outcome is Outcome.FAILED:
                self._write_report()

    def _write_report(self) -> WrittenReport | None:
        """The run is recorded by now, and no fault here changes how it ended."""
        store, run_id = self._writer.store, self._record.run_id
        report = None
        try:
            report = store_report(store, run_id, run_figures(self._writer), self.request.settings.report_language)
            for name, content in self._gate.data_docs().items():
                store.write(f"{REPORTS}/{run_id}/data-docs/{name}", content)
        except Exception as error:
            cause = error if isinstance(error, ChartlakeError) else describe_fault(error)
            logger.warning("Warning: the run's %s could not be written: %s", "Data Docs" if report else "report", cause)
        return report
