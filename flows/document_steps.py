"""The steps of one document, from its object to its rows. Many documents take them at once, each in a thread."""

import logging
import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from chartlake.errors import ChartlakeError, DocumentError, ErrorCode, Stopped, describe_fault
from chartlake.records.ledger import Document, DocumentStatus, Run
from chartlake.records.page import PageReading
from chartlake.settings import Settings
from chartlake.tables import Tables
from chartlake.tasks.discover.source import Source
from chartlake.tasks.extraction.rows import failed_rows
from chartlake.tasks.extraction.stages import Extraction
from chartlake.tasks.landing.jobs import DocumentJob, FinishedJob, SkipReason
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.checkpoints import Checkpoints, claim
from chartlake.tasks.pages.download import Download
from chartlake.tasks.pages.fan_out import FanOut, OpenDocument

logger = logging.getLogger(__name__)

_VERSIONS_TRIED = 3


@dataclass(kw_only=True)
class DocumentSteps:
    settings: Settings
    source: Source
    writer: LakeWriter
    run: Run
    fingerprint: str
    extraction: Extraction
    fan_out: FanOut
    scratch: Path
    _content_locks: "WeakValueDictionary[str, threading.Lock]" = field(default_factory=WeakValueDictionary)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def finish(self, job: DocumentJob) -> FinishedJob:
        """Whatever is wrong with the document becomes its row. Only faults of the whole run are raised."""
        for tries_left in reversed(range(_VERSIONS_TRIED)):
            if self.fan_out.stopping.is_set():
                raise Stopped
            document = self._blank_row(job)
            with closing(Download(self.source.store, job.info, self.scratch, self.settings.max_file_bytes)) as download:
                try:
                    return self._work_through(job, document, download)
                except DocumentError as error:
                    code = error.code
                except (ChartlakeError, Stopped):
                    raise
                except Exception as error:
                    logger.error("Document %s met a fault in chartlake: %s", job.document_id, describe_fault(error))
                    code = ErrorCode.EXTRACTION_FAILED
            newer = self.source.store.stat(job.info.key) if code is ErrorCode.SOURCE_CHANGED and tries_left else None
            if newer is None:
                break
            job = replace(job, info=newer)
        return self._failed(job, document, code)

    def _work_through(self, job: DocumentJob, document: Document, download: Download) -> FinishedJob:
        seen = job.seen
        known = seen.content_sha256 if seen and seen.source_etag == job.info.etag else None
        content = document.content_sha256 = known or download.sha256()
        same = seen if seen and seen.content_sha256 == content else None
        if same and not job.redo:
            return FinishedJob(job, document.read_at, content, skip_reason=SkipReason.UNCHANGED)
        if not same and content in self.writer.catalog.forgotten_contents:
            return FinishedJob(job, document.read_at, content, skip_reason=SkipReason.FORGOTTEN)
        document.page_count = (same and same.page_count) or self.fan_out.pool.count_pages(download.path())
        claim(self.writer.store, job.document_id, content)
        opened = OpenDocument(job.document_id, download, Checkpoints(self.writer.store, content, self.fingerprint))
        return FinishedJob(job, document.read_at, content, rows=self._read_and_extract(job, document, opened))

    def _read_and_extract(self, job: DocumentJob, document: Document, opened: OpenDocument) -> Tables:
        with self._lock:
            turn = self._content_locks.setdefault(opened.checkpoints.content_sha256, threading.Lock())
        # Copies of one file take turns, so that only the first is read.
        with turn:
            readings = self.fan_out.readings(opened, document.page_count)
            self._judge_passing_faults(job, readings)
            second_reader = partial(self.fan_out.read_again, opened, readings)
            return self.extraction.rows(job.document_id, document, readings, second_reader)

    def _judge_passing_faults(self, job: DocumentJob, readings: Sequence[PageReading]) -> None:
        lost = [reading for reading in readings if reading.error_code is ErrorCode.WORKER_LOST]
        if not (lost and job.seen and job.seen.source_etag == job.info.etag):
            return
        if job.seen.error_code is None:
            raise DocumentError(ErrorCode.WORKER_LOST)
        if job.seen.error_code == ErrorCode.WORKER_LOST:
            # Killed in two runs, most likely for its memory. It must not cost workers every night.
            for reading in lost:
                reading.error_code = ErrorCode.PAGE_CRASHED

    def _failed(self, job: DocumentJob, document: Document, code: ErrorCode) -> FinishedJob:
        if code is ErrorCode.STORAGE_UNAVAILABLE:
            # If the whole source is down, end the run instead of failing every document in turn.
            self.source.check()
        if code.is_transient and _has_good_rows(job, code):
            return FinishedJob(job, document.read_at, skip_reason=SkipReason.UNAVAILABLE)
        rows = failed_rows(job.document_id, document, code, document.page_count)
        return FinishedJob(job, document.read_at, document.content_sha256, rows=rows)

    def _blank_row(self, job: DocumentJob) -> Document:
        return Document(
            source_uri=self.source.uri_of(job.info.key),
            status=DocumentStatus.FAILED,
            pipeline_version=self.run.pipeline_version,
            engine_fingerprint=self.fingerprint,
            run_id=self.run.run_id,
            source_etag=job.info.etag,
            source_size=job.info.size,
            source_modified=job.info.modified,
            read_at=datetime.now(UTC),
        )


def _has_good_rows(job: DocumentJob, fault: ErrorCode) -> bool:
    """Rows of this very version, which a passing fault should not replace."""
    seen, info = job.seen, job.info
    if seen is None or seen.status == DocumentStatus.FAILED:
        return False
    # In a folder, the chmod that closed a file also changed its etag.
    looks_the_same = (seen.source_size, seen.source_modified) == (info.size, info.modified)
    return seen.source_etag == info.etag or (fault is ErrorCode.SOURCE_DENIED and looks_the_same)
