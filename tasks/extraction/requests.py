"""Asking a worker to extract a document."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from chartlake.errors import DocumentError, ErrorCode, Stage
from chartlake.records.ledger import Document, DocumentStatus
from chartlake.tasks.pages.download import StoredDocument


@dataclass(frozen=True, slots=True, repr=False)
class ExtractionRequest:
    """A document whose pages have checkpoints, apart from those that failed."""

    document_id: str
    document: Document
    stored: StoredDocument
    failed_pages: Mapping[int, ErrorCode]
    may_read_again: bool = True


def extraction_result(
    answer: Future[Any], request: ExtractionRequest, submit: Callable[[ExtractionRequest], Future[Any]]
) -> Any:
    """If a second reading hung or crashed, extracts without new ones. Their values then go to review."""
    try:
        return answer.result()
    except DocumentError as error:
        if error.code not in (Stage.PAGE.timeout, Stage.PAGE.crash):
            raise
    return submit(replace(request, may_read_again=False)).result()


def standalone_document(name: str, content_sha256: str, pipeline_version: str, fingerprint: str) -> Document:
    """The row of a document that belongs to no source and no run."""
    now = datetime.now(UTC)
    return Document(
        source_uri=name,
        content_sha256=content_sha256,
        status=DocumentStatus.FAILED,
        pipeline_version=pipeline_version,
        engine_fingerprint=fingerprint,
        run_id="",
        source_etag="",
        source_size=0,
        source_modified=now,
        read_at=now,
    )
