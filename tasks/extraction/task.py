"""The Prefect task that extracts documents."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from chartlake.errors import DocumentError, ErrorCode, Stage
from chartlake.records.ledger import Document
from chartlake.tasks.extraction.requests import ExtractionRequest, extraction_result
from chartlake.tasks.landing.jobs import DocumentJob
from chartlake.tasks.landing.staging import Staging
from chartlake.tasks.prefect_task import pipeline_task
from chartlake.tasks.workers.groups import Group
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.process import Call
from chartlake.tasks.workers.retries import RETRIED_CODES
from chartlake.tasks.workers.work_queue import WorkItem


@dataclass(slots=True, repr=False, eq=False)
class ReadDocument:
    """A document whose pages are all read or failed."""

    job: DocumentJob
    document: Document
    failed_pages: dict[int, ErrorCode]
    is_staged: bool = False
    error_code: ErrorCode | None = None
    """Why it could not be extracted."""


@pipeline_task("extract", "{group.label}")
def extract(group: Group[ReadDocument], pool: WorkerPool | None = None) -> Group[ReadDocument]:
    """Finds the documents' structure, clinical fields, codes and chunks, and stages their rows for the gate."""
    return group.attempt(_extract, pool)


def _extract(group: Group[ReadDocument], pool: WorkerPool) -> None:
    run = group.run

    def submit(request: ExtractionRequest) -> Future[Any]:
        arguments = Staging(run.staging, run.run_id), request
        pages, size, subject = request.document.page_count, request.stored.info.size, request.document_id[:8]
        call = Call("extract", arguments, Stage.STRUCTURE, pages, size, f"Document {subject}", group.log)
        return pool.submit(WorkItem(call))

    requests = {
        each: ExtractionRequest(
            each.job.document_id,
            each.document,
            run.stored(pool, each.job, each.document.content_sha256),
            each.failed_pages,
        )
        for each in group.items
        if not each.is_staged and (each.error_code is None or each.error_code in RETRIED_CODES)
    }
    copies = [request.stored.path for request in requests.values()]
    with pool.copies.in_use(copies):
        answers = [submit(request) for request in requests.values()]
        for (each, request), answer in zip(requests.items(), answers, strict=True):
            try:
                each.document = extraction_result(answer, request, submit)
                each.is_staged, each.error_code = True, None
            except DocumentError as error:
                each.error_code = group.note_fault(each.job, error)
    pool.copies.discard(copies)
