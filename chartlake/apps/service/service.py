"""What the routes ask for. Its methods block, and are called from many threads."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from chartlake.apps.service.admission import AdmissionLimit, RateLimit
from chartlake.apps.service.answers import Answer, Extra, Job
from chartlake.apps.service.job_runner import JobRunner
from chartlake.apps.service.jobs import UPLOAD, JobRecord, JobStore
from chartlake.apps.service.reading import UploadReader
from chartlake.apps.service.refusals import Cause, Refusal
from chartlake.apps.service.trail import RequestTrail
from chartlake.apps.single_document import LocalDocument
from chartlake.errors import without_details
from chartlake.metrics import QUEUE_LENGTH
from chartlake.models.served.wire import Readings
from chartlake.scratch import scratch_folder
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tasks.workers.pool import WorkerPool

logger = logging.getLogger(__name__)

_QUEUE_PAGES_PER_WORKER = 8
_CHORES_SECONDS = 2
_SWEEP_SECONDS = 60


class Service:
    """The OCR service without its HTTP: workers, jobs, limits and the audit trail."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        folder = settings.service_folder or _usual_folder()
        with ExitStack() as held:
            self.scratch = held.enter_context(scratch_folder(settings.scratch_folder))
            self._pool = held.enter_context(closing(WorkerPool(settings, settings.worker_count)))
            self._reader = UploadReader(settings, self._pool)
            self.health = self._reader.health
            self._job_store = held.enter_context(
                closing(JobStore(folder / "jobs", settings, self.health.pipeline_version))
            )
            self.lake = open_store(settings.lake or folder / "audit", settings)
            self.trail = RequestTrail(self.lake)
            self._held = held.pop_all()
        self.queue_pages = settings.service_queue_pages or _QUEUE_PAGES_PER_WORKER * self._pool.capacity
        self.interactive, self.bulk = AdmissionLimit(self.queue_pages), AdmissionLimit(self.queue_pages)
        self.rate_limit = RateLimit(settings.service_requests_per_minute)
        self._jobs = JobRunner(self._job_store, self._reader)
        self._adding = threading.Lock()
        self._draining = threading.Event()

    def warm_up(self) -> None:
        self._pool.warm_up()
        if not self._draining.is_set():
            self._jobs.start()
            self._repeat(self._pool.warm_up, _CHORES_SECONDS)
            self._repeat(self.trail.flush, _CHORES_SECONDS)
            self._repeat(self._measure_backlog, _CHORES_SECONDS)
            self._repeat(self._job_store.sweep, min(_SWEEP_SECONDS, 3600 * self.settings.service_result_hours))
            self.health.status = "ready"

    def drain(self) -> None:
        self.health.status = "draining"
        self._draining.set()
        self._jobs.stop()

    def close(self) -> None:
        with self._held:
            self.drain()
            self._jobs.join(self.settings.service_base_seconds)
            self.trail.flush()

    def seconds_for(self, pages: int) -> float:
        return self.settings.service_base_seconds + self.settings.service_page_seconds * pages

    def count_pages(self, folder: Path) -> int:
        return self._reader.count_pages(folder / UPLOAD, is_urgent=True)

    def read_now(self, folder: Path, content: str, pages: int, caller: str, given_up: threading.Event) -> Answer:
        document_id = self.trail.document_id(content)
        answer = self._reader.read(LocalDocument(folder / UPLOAD, document_id, content, pages, True, given_up.is_set))
        self.trail.record("ocr", caller, document_id, f"pages: {pages}; {self.health.fingerprint}")
        return answer

    def read_images(self, paths: Sequence[Path], follows: Sequence[bool], caller: str) -> Readings:
        readings = self._reader.read_images(paths, follows)
        self.trail.count("images", caller, self.health.fingerprint)
        return Readings(engine=self.health.engine, fingerprint=self.health.fingerprint, readings=readings)

    def add_job(self, folder: Path, content: str, pages: int, caller: str, include: Sequence[Extra]) -> Job:
        identity = {"caller": caller, "document_id": self.trail.document_id(content), "content_sha256": content}
        with self._adding:
            if len(self._job_store.unfinished()) >= self.settings.service_max_jobs:
                raise Refusal(Cause.QUEUE_FULL, 30)
            self.trail.record("job", caller, identity["document_id"], f"pages: {pages}")
            job = self._job_store.add(folder / UPLOAD, pages, self.health, include=include, **identity).job
        self._jobs.wake()
        return job

    def job(self, job_id: str, caller: str, include: Sequence[Extra] = ()) -> Job:
        record = self._own_job(job_id, caller)
        if record.job.result:
            self.trail.record("result", caller, record.document_id, record.job.fingerprint)
            record.job.result = record.job.result.including([*record.include, *include])
        elif not record.job.expires_at:
            record.job.pages_done = self._jobs.pages_done(record)
        return record.job

    def cancel(self, job_id: str, caller: str) -> Job:
        record = self._own_job(job_id, caller)
        self.trail.record("cancel", caller, record.document_id, "")
        return self._job_store.end(record, status="cancelled", result=None).job

    def _own_job(self, job_id: str, caller: str) -> JobRecord:
        record = self._job_store.find(job_id)
        if record is None or record.caller != caller:
            raise Refusal(Cause.NOT_FOUND)
        return record

    def _measure_backlog(self) -> None:
        left = (record.job.page_count - self._jobs.pages_done(record) for record in self._job_store.unfinished())
        QUEUE_LENGTH.labels("backlog").set(sum(left))

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        def repeat() -> None:
            pause = seconds
            while not self._draining.wait(pause):
                try:
                    chore()
                    pause = seconds
                except Exception as error:
                    if not self._draining.is_set():
                        logger.error("%s", without_details(error))
                    pause = _SWEEP_SECONDS

        threading.Thread(target=repeat, daemon=True).start()


def _usual_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "chartlake" / "service"
