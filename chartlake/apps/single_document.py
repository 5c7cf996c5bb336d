"""A run's stages for one local file: pages, extraction and the gate, but no Prefect and no landing."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, as_completed, wait
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from chartlake.errors import DocumentError, ErrorCode, Stage
from chartlake.metrics import PAGES
from chartlake.records.ledger import DocumentStatus
from chartlake.settings import Settings
from chartlake.storage.base import ObjectInfo
from chartlake.tables import Tables
from chartlake.tasks.extraction.requests import ExtractionRequest, extraction_result, standalone_document
from chartlake.tasks.pages.download import FAULTS_OF_THE_FILE, StoredDocument
from chartlake.tasks.pages.reading.fingerprint import engine_fingerprint
from chartlake.tasks.pipeline_version import pipeline_version
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.process import Call
from chartlake.tasks.workers.retries import RETRIED_CODES, with_retries
from chartlake.tasks.workers.work_queue import READ_PAGES, WorkItem


@dataclass(frozen=True, slots=True)
class LocalDocument:
    """A file in a private folder, to which its page checkpoints are added."""

    path: Path
    document_id: str
    content_sha256: str
    page_count: int
    is_urgent: bool = False
    is_given_up: Callable[[], bool] = lambda: False


class DocumentReader:
    """Has a pool's workers turn local files into rows. Thread-safe."""

    def __init__(self, settings: Settings, pool: WorkerPool, extract_in_one_worker: bool = False) -> None:
        """With `extract_in_one_worker`, the others need not load the vocabularies and Great Expectations."""
        self.fingerprint, self.pipeline_version = engine_fingerprint(settings), pipeline_version(settings)
        self._pool = pool
        self._in_one_worker = extract_in_one_worker

    def count_pages(self, path: Path, is_urgent: bool = False) -> int:
        return int(with_retries(partial(self._pool.call, Call("count_pages", (path,)), is_urgent)))

    def rows(self, local: LocalDocument, name: str) -> Tables:
        """Raises `DocumentError` if the document fails as a whole, and `Stopped` once it is given up."""
        folder, size = str(local.path.parent), local.path.stat().st_size
        info = ObjectInfo(local.path.name, size, "", datetime.now(UTC))
        stored = StoredDocument(local.path, folder, info, folder, self.fingerprint, local.content_sha256)
        document = standalone_document(name, local.content_sha256, self.pipeline_version, self.fingerprint)
        document.page_count, document.source_size = local.page_count, size
        request = ExtractionRequest(local.document_id, document, stored, self._read_pages(local, stored))
        submit = partial(self._submit_extraction, local)
        tables: dict[str, Any] = with_retries(lambda: extraction_result(submit(request), request, submit))
        [row] = tables["documents"].select(["status", "error_code"]).to_pylist()
        if row["status"] == DocumentStatus.FAILED:
            raise DocumentError(ErrorCode(row["error_code"]))
        if row["status"] == DocumentStatus.QUARANTINED:
            # As in a lake: they may hold an identifier, or two patients.
            tables["chunks"] = tables["chunks"].slice(0, 0)
        return tables

    def _read_pages(self, local: LocalDocument, stored: StoredDocument) -> dict[int, ErrorCode]:
        """Returns the pages that failed."""
        failed: dict[int, ErrorCode] = {}
        numbers: Sequence[int] = range(1, local.page_count + 1)

        def attempt() -> None:
            nonlocal numbers
            answers = {self._submit_page(local, stored, number): number for number in numbers}
            try:
                for answer in as_completed(answers):
                    failed.pop(answers[answer], None)
                    if code := _fault_of(answer):
                        failed[answers[answer]] = code
            finally:
                # The caller removes the folder next.
                wait(answers)
            if numbers := sorted(number for number, code in failed.items() if code in RETRIED_CODES):
                raise DocumentError(failed[numbers[0]])

        with suppress(DocumentError):
            with_retries(attempt)
        if of_the_file := FAULTS_OF_THE_FILE.intersection(failed.values()):
            raise DocumentError(min(of_the_file))
        PAGES.labels("failed").inc(len(failed))
        return failed

    def _submit_page(self, local: LocalDocument, stored: StoredDocument, number: int) -> Future[Any]:
        call = Call(READ_PAGES, (stored, number), subject=f"Document {local.document_id[:8]}, page {number}")
        return self._pool.submit(WorkItem(call, local.is_urgent, lambda: not local.is_given_up()))

    def _submit_extraction(self, local: LocalDocument, request: ExtractionRequest) -> Future[Any]:
        subject = f"Document {local.document_id[:8]}"
        call = Call("convert", (request,), Stage.STRUCTURE, local.page_count, subject=subject)
        return self._pool.submit(WorkItem(call, local.is_urgent, lambda: not local.is_given_up(), self._in_one_worker))


def _fault_of(answer: Future[Any]) -> ErrorCode | None:
    try:
        PAGES.labels(answer.result()).inc()
    except DocumentError as error:
        return error.code
    return None
