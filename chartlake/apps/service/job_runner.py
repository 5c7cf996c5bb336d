"""Works through the jobs in the background."""

import logging
import threading
import time
from functools import partial

from chartlake.apps.service.jobs import UPLOAD, JobRecord, JobStore
from chartlake.apps.service.reading import UploadReader
from chartlake.apps.service.refusals import for_a_caller
from chartlake.apps.single_document import LocalDocument
from chartlake.errors import ChartlakeError, DocumentError, ErrorCode, Stopped, without_details
from chartlake.metrics import FAILURES
from chartlake.tasks.pages.checkpoints import Checkpoints

logger = logging.getLogger(__name__)

_LOOK_SECONDS, _RETRY_SECONDS = 1, 10
_MOST_STARTS = 3


class JobRunner:
    """Threads that claim jobs and have the workers do them."""

    def __init__(self, job_store: JobStore, reader: UploadReader) -> None:
        self._job_store = job_store
        self._reader = reader
        self._stopping = threading.Event()
        self._arrivals = threading.Semaphore(0)
        # Enough to fill the workers even with jobs of one page.
        count = reader.health.pages_at_once + 1
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(count)]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def wake(self) -> None:
        self._arrivals.release()

    def stop(self) -> None:
        """Pages that are with a worker are finished and kept. The rest wait for the next start."""
        self._stopping.set()
        self._arrivals.release(len(self._threads))

    def join(self, seconds: float) -> None:
        give_up = time.monotonic() + seconds
        for thread in self._threads:
            if thread.is_alive():
                thread.join(max(0, give_up - time.monotonic()))

    def pages_done(self, record: JobRecord) -> int:
        files = self._job_store.files_of(record.job.job_id)
        return Checkpoints(files, record.content_sha256, record.job.fingerprint).count()

    def _work(self) -> None:
        while not self._stopping.is_set():
            try:
                with self._job_store.claim_next() as record:
                    if record:
                        self._run(record)
                if not record:
                    self._arrivals.acquire(timeout=_LOOK_SECONDS)
            except Exception as error:
                logger.error("A job is left for later. %s", without_details(error))
                self._stopping.wait(_RETRY_SECONDS)

    def _run(self, record: JobRecord) -> None:
        job, health = record.job, self._reader.health
        job.engine, job.fingerprint, job.status = health.engine, health.fingerprint, "running"
        pages_done = self.pages_done(record)
        record.starts = 1 if pages_done > job.pages_reused else record.starts + 1
        record.pipeline_version, job.pages_reused = health.pipeline_version, pages_done
        self._job_store.save(record)
        if record.starts > _MOST_STARTS:
            # Whatever ends the service or its attempt each time must not do so for ever.
            self._fail(record, ErrorCode.WORKER_LOST)
            return
        path = self._job_store.files_of(job.job_id).root / UPLOAD
        is_given_up = partial(self._is_given_up, job.job_id)
        upload = LocalDocument(path, record.document_id, record.content_sha256, job.page_count, False, is_given_up)
        try:
            answer = self._reader.read(upload)
            self._job_store.end(record, status="done", pages_done=job.page_count, result=answer)
        except DocumentError as error:
            if error.code is not ErrorCode.STORAGE_UNAVAILABLE:
                self._fail(record, error.code)
                return
            self._forget_start(record)
            raise ChartlakeError("A disk is full or does not answer. Check scratch_folder.") from None
        except Stopped:
            self._forget_start(record)
        except ChartlakeError:
            self._forget_start(record)
            raise

    def _forget_start(self, record: JobRecord) -> None:
        """For an attempt that ended by no fault of the job: a drain, or an outage of a disk or the model server."""
        if not self._job_store.has_ended(record.job.job_id):
            record.starts -= 1
            self._job_store.save(record)

    def _fail(self, record: JobRecord, code: ErrorCode) -> None:
        FAILURES.labels(code).inc()
        self._job_store.end(record, status="failed", error_code=code, remedy=for_a_caller(code.remedy))

    def _is_given_up(self, job_id: str) -> bool:
        return self._stopping.is_set() or self._job_store.has_ended(job_id)
