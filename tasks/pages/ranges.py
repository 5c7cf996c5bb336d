"""Has workers open documents and read ranges of their pages."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, as_completed
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from chartlake.errors import DocumentError, ErrorCode, Stage, Stopped
from chartlake.tasks.landing.jobs import DocumentJob, SkipReason
from chartlake.tasks.pages.checkpoints import PageOutcome
from chartlake.tasks.pages.download import FAULTS_OF_THE_FILE
from chartlake.tasks.workers.groups import Group
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.process import Call
from chartlake.tasks.workers.retries import RETRIED_CODES
from chartlake.tasks.workers.work_queue import READ_PAGES, WorkItem


@dataclass(slots=True, repr=False, eq=False)
class PageRange:
    """Some pages of a document. The range that starts at page 1 also hashes the document and counts its pages."""

    job: DocumentJob
    first: int
    last: int
    """May lie past the document's end."""
    content_sha256: str | None = None
    page_count: int | None = None
    ignores_deadline: bool = False
    """Until a page has been read, so that each run gets something done however short its time."""
    skip_reason: SkipReason | None = None
    error_code: ErrorCode | None = None
    """Of the whole document."""
    pages: dict[int, PageOutcome | ErrorCode] = field(default_factory=dict)
    """What became of each. One that the run's deadline cut off is missing."""

    @property
    def numbers(self) -> range:
        return range(self.first, min(self.last, self.page_count or 0) + 1)

    @property
    def is_readable(self) -> bool:
        return not (self.skip_reason or self.error_code)


def read_ranges(group: Group[PageRange], pool: WorkerPool) -> None:
    """Does what the group's ranges still lack, and notes the results in them."""
    for each in group.items:
        each.error_code = None if each.error_code in RETRIED_CODES else each.error_code
        each.pages = {number: outcome for number, outcome in each.pages.items() if outcome not in RETRIED_CODES}
    copies = {each: group.run.stored(pool, each.job, None).path for each in group.items}
    with pool.copies.in_use(copies.values()):
        reader = _RangeReader(group, pool)
        reader.hash([each for each in group.items if each.is_readable and each.page_count is None])
        reader.open([each for each in group.items if each.is_readable and each.page_count is None])
        reader.read([each for each in group.items if each.is_readable])
    pool.copies.discard(path for each, path in copies.items() if not each.is_readable)


class _RangeReader:
    def __init__(self, group: Group[PageRange], pool: WorkerPool) -> None:
        self._group = group
        self._pool = pool

    def hash(self, ranges: Sequence[PageRange]) -> None:
        for each in ranges:
            if (seen := each.job.seen) and seen.source_etag == each.job.info.etag:
                each.content_sha256 = each.content_sha256 or seen.content_sha256
        unknown = [each for each in ranges if not each.content_sha256]
        answers = [self._submit(each, "download", Stage.STORAGE, self._stored(each)) for each in unknown]
        for each, answer in zip(unknown, answers, strict=True):
            each.content_sha256 = self._result(each, answer)
        for each in (each for each in ranges if each.content_sha256):
            if _has_landed_content(each):
                each.skip_reason = None if each.job.redo else SkipReason.UNCHANGED
            elif each.content_sha256 in self._group.run.forgotten_contents:
                each.skip_reason = SkipReason.FORGOTTEN

    def open(self, ranges: Sequence[PageRange]) -> None:
        answers = []
        for each in (hashed := [each for each in ranges if each.content_sha256]):
            known_pages = each.job.seen.page_count if each.job.seen and _has_landed_content(each) else 0
            answers.append(
                self._submit(each, "open", Stage.PAGE, each.job.document_id, self._stored(each), known_pages)
            )
        for each, answer in zip(hashed, answers, strict=True):
            each.page_count = self._result(each, answer)

    def read(self, ranges: Sequence[PageRange]) -> None:
        # Copies of one file take turns, so that only the first is read.
        firsts = list({each.content_sha256: each for each in reversed(ranges)}.values())[::-1]
        for turn in (firsts, [each for each in ranges if each not in firsts]):
            answers = {
                self._submit(each, READ_PAGES, Stage.PAGE, self._stored(each), number, page=number): (each, number)
                for each in ranges
                if each in turn
                for number in each.numbers
                if number not in each.pages
            }
            for answer in as_completed(answers):
                self._note_page(*answers[answer], answer)

    def _note_page(self, each: PageRange, number: int, answer: Future[Any]) -> None:
        try:
            each.pages[number] = answer.result()
        except DocumentError as error:
            code = self._group.note_fault(each.job, error)
            if code in FAULTS_OF_THE_FILE:
                each.error_code = code
            else:
                each.pages[number] = code
        except Stopped:
            if self._is_wanted(each):
                raise

    def _result(self, each: PageRange, answer: Future[Any]) -> Any:
        try:
            return answer.result()
        except DocumentError as error:
            each.error_code = self._group.note_fault(each.job, error)
        except Stopped:
            if self._is_wanted(each):
                raise
        return None

    def _submit(self, each: PageRange, action: str, stage: Stage, *arguments: Any, page: int = 0) -> Future[Any]:
        subject = f"Document {each.job.document_id[:8]}" + (f", page {page}" if page else "")
        call = Call(action, arguments, stage, size=each.job.info.size, subject=subject, log=self._group.log)
        return self._pool.submit(WorkItem(call, is_wanted=partial(self._is_wanted, each)))

    def _stored(self, each: PageRange) -> Any:
        return self._group.run.stored(self._pool, each.job, each.content_sha256)

    def _is_wanted(self, each: PageRange) -> bool:
        deadline = self._group.run.deadline
        is_exempt = each.ignores_deadline and PageOutcome.READ not in list(each.pages.values())
        return each.is_readable and (deadline is None or is_exempt or time.time() < deadline)


def _has_landed_content(each: PageRange) -> bool:
    return bool(each.job.seen and each.job.seen.content_sha256 == each.content_sha256)
