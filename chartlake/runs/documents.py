"""Follows documents from their jobs to the gate: groups them for tasks, and gathers what the tasks bring back."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from chartlake.errors import ErrorCode
from chartlake.records.ledger import Document, DocumentStatus
from chartlake.runs.failed_files import with_patient_of_header
from chartlake.tasks.discover.source import Source
from chartlake.tasks.extraction.task import ReadDocument
from chartlake.tasks.landing.jobs import DocumentJob, FinishedJob, SkipReason
from chartlake.tasks.pages.checkpoints import PageOutcome
from chartlake.tasks.pages.ranges import PageRange
from chartlake.tasks.workers.groups import Group, label_of
from chartlake.tasks.workers.run_spec import RunSpec

_VERSIONS_TRIED = 3


@dataclass(slots=True)
class _OpenDocument:
    job: DocumentJob
    document: Document
    versions_tried: int
    ranges_out: int = 1
    pages: dict[int, PageOutcome | ErrorCode] = field(default_factory=dict)
    error_code: ErrorCode | None = None


class DocumentTracker:
    """The documents of a run that are between planning and the gate. For one thread."""

    def __init__(
        self,
        run: RunSpec,
        source: Source,
        guess_pages: Callable[[DocumentJob], int],
        pages_per_task: Callable[[int], int],
        pages: int,
    ) -> None:
        """`pages_per_task` gives the size of a task for so many pages in all, and the run has about `pages`."""
        self._run = run
        self._source = source
        self._guess_pages = guess_pages
        self._size_for = pages_per_task
        self._pages_per_task = pages_per_task(pages)
        self._waiting: Iterator[DocumentJob] = iter(())
        self._starting_again: list[tuple[DocumentJob, int]] = []
        self._later_ranges: deque[PageRange] = deque()
        self._open: dict[str, _OpenDocument] = {}
        self.finished: deque[FinishedJob] = deque()
        """Those that are ready for the gate, for the caller to take."""

    def start(self, jobs: Iterable[DocumentJob]) -> None:
        """Each is taken from `jobs` when its turn comes. Any earlier jobs that still wait are dropped."""
        self._waiting = iter(jobs)

    def next_ranges(self) -> Group[PageRange] | None:
        """The next task's pages: more of a long document, or else some new documents."""
        if self._later_ranges:
            each = self._later_ranges.popleft()
            return Group(self._run, [each], f"{label_of([each.job])} pages {each.first}-{each.numbers[-1]}")
        ranges: list[PageRange] = []
        pages = 0
        while pages < self._pages_per_task:
            job, versions_tried = self._starting_again.pop() if self._starting_again else (next(self._waiting, None), 1)
            if job is None:
                break
            self._open[job.document_id] = _OpenDocument(job, self._blank_row(job), versions_tried)
            ranges.append(PageRange(job, 1, self._pages_per_task))
            pages += max(1, self._guess_pages(job))
        return Group(self._run, ranges, label_of([each.job for each in ranges])) if ranges else None

    def note_read(self, ranges: Sequence[PageRange]) -> Group[ReadDocument] | None:
        """Returns the documents that can now be extracted."""
        read = [document for each in ranges if (document := self._note_range(each))]
        return Group(self._run, read, label_of([each.job for each in read])) if read else None

    def note_extracted(self, documents: Sequence[ReadDocument]) -> None:
        for each in documents:
            opened = self._open.pop(each.job.document_id)
            if each.is_staged:
                self.finished.append(FinishedJob(each.job, each.document, is_staged=True))
            else:
                self._fail(opened, each.error_code or ErrorCode.WORKER_LOST)

    def _note_range(self, each: PageRange) -> ReadDocument | None:
        job, opened = each.job, self._open[each.job.document_id]
        opened.ranges_out -= 1
        opened.pages |= each.pages
        opened.error_code = opened.error_code or each.error_code
        if each.first == 1:
            opened.document.content_sha256, opened.document.page_count = each.content_sha256, each.page_count or 0
            if not opened.error_code:
                self._queue_later_ranges(opened)
        elif each.error_code:
            dropped = [later for later in self._later_ranges if later.job.document_id == job.document_id]
            self._later_ranges = deque(later for later in self._later_ranges if later not in set(dropped))
            opened.ranges_out -= len(dropped)
        if opened.ranges_out:
            return None
        failed = {number: code for number, code in opened.pages.items() if isinstance(code, ErrorCode)}
        if each.skip_reason:
            self.finished.append(FinishedJob(job, opened.document, skip_reason=each.skip_reason))
        elif opened.error_code:
            self._fail(opened, opened.error_code)
        elif ErrorCode.WORKER_LOST in failed.values() and _has_landed_whole(job):
            self._fail(opened, ErrorCode.WORKER_LOST)
        elif each.page_count is not None and len(opened.pages) == each.page_count:
            document = self._unread(opened) if len(failed) == each.page_count else opened.document
            return ReadDocument(job, document, failed)
        # Otherwise the deadline cut it off, and it is left to the next run.
        del self._open[job.document_id]
        return None

    def _queue_later_ranges(self, opened: _OpenDocument) -> None:
        document = opened.document
        # It may be much longer than its file's size suggested.
        size = max(self._pages_per_task, self._size_for(document.page_count))
        for first in range(self._pages_per_task + 1, document.page_count + 1, size):
            later = PageRange(opened.job, first, first + size - 1, document.content_sha256, document.page_count)
            self._later_ranges.append(later)
            opened.ranges_out += 1

    def _fail(self, opened: _OpenDocument, code: ErrorCode) -> None:
        job = opened.job
        may_start_again = code is ErrorCode.SOURCE_CHANGED and opened.versions_tried < _VERSIONS_TRIED
        if may_start_again and (newer := self._source.store.stat(job.info.key)):
            self._starting_again.append((replace(job, info=newer), opened.versions_tried + 1))
            return
        if code is ErrorCode.STORAGE_UNAVAILABLE:
            # If the whole source is down, end the run instead of failing every document in turn.
            self._source.check()
        keeps_its_rows = code.keeps_rows and _has_good_rows(job, code)
        reason = SkipReason.UNAVAILABLE if keeps_its_rows else None
        self.finished.append(FinishedJob(job, self._unread(opened).failed(code), skip_reason=reason))

    def _unread(self, opened: _OpenDocument) -> Document:
        return with_patient_of_header(opened.document, self._source.store, opened.job.info.key)

    def _blank_row(self, job: DocumentJob) -> Document:
        return Document(
            source_uri=self._source.uri_of(job.info.key),
            status=DocumentStatus.FAILED,
            pipeline_version=self._run.pipeline_version,
            engine_fingerprint=self._run.fingerprint,
            run_id=self._run.run_id,
            source_etag=job.info.etag,
            source_size=job.info.size,
            source_modified=job.info.modified,
            read_at=datetime.now(UTC),
            **(job.facts._asdict() if job.facts else {}),
        )


def _has_landed_whole(job: DocumentJob) -> bool:
    return bool(job.seen and job.seen.source_etag == job.info.etag and job.seen.error_code is None)


def _has_good_rows(job: DocumentJob, fault: ErrorCode) -> bool:
    """Whether the lake has rows of this very version, which a transient fault should not replace."""
    seen, info = job.seen, job.info
    if seen is None or seen.status == DocumentStatus.FAILED:
        return False
    # In a folder, the chmod that closed a file also changed its etag.
    looks_the_same = (seen.source_size, seen.source_modified) == (info.size, info.modified)
    return seen.source_etag == info.etag or (fault is ErrorCode.SOURCE_DENIED and looks_the_same)
