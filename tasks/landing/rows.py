"""Turns what the stages found in one document into its rows."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from chartlake.errors import ErrorCode
from chartlake.records.clinical import Assertion, ClinicalContent, DocType, PageRole
from chartlake.records.ledger import Document, DocumentStatus, Page
from chartlake.records.page import PageReading, PageStatus
from chartlake.records.reasons import Reason
from chartlake.records.structure import Chunk, Structure
from chartlake.tables import DOCUMENT_TABLES, EXTRACTED_TABLES, Tables, to_arrow
from chartlake.tasks.landing.versions import assign_row_ids

UNEXPLAINED_REASON = f"{Reason.UNEXPLAINED_MENTION.english.capitalize()}."
_PLACES = pa.list_(pa.struct([("page_number", pa.int64()), ("bbox", pa.list_(pa.float64()))]))


def document_rows(
    document_id: str,
    document: Document,
    readings: Sequence[PageReading],
    structure: Structure,
    content: ClinicalContent,
    chunks: Sequence[Chunk],
) -> Tables:
    status, code = status_by_pages([reading.error_code for reading in readings])
    if content.quarantine:
        status, code = DocumentStatus.QUARANTINED, content.quarantine
    clinical = {table: getattr(content, table) for table in EXTRACTED_TABLES}
    for table, rows in clinical.items():
        assign_row_ids(document.content_sha256 or "", table, rows)
    document = replace(document, doc_type=content.doc_type, language=content.language, page_count=len(readings))
    unexplained = {mention.page_number for mention in content.mentions if mention.assertion is Assertion.UNEXPLAINED}
    pages = [
        _page(
            r, content.pages[r.page_number], structure.page_texts.get(r.page_number, ""), r.page_number in unexplained
        )
        for r in readings
    ]
    return _as_tables(
        document_id,
        documents=[_with_status(document, status, code)],
        pages=pages,
        blocks=structure.blocks,
        chunks=chunks,
        **clinical,
    )


def failed_rows(document_id: str, document: Document, code: ErrorCode, page_count: int = 0) -> Tables:
    """Where the pages were counted, each still has its row."""
    unread = [PageReading(page_number=n + 1, status=PageStatus.FAILED, error_code=code) for n in range(page_count)]
    return _as_tables(
        document_id,
        documents=[replace(document, page_count=page_count).failed(code)],
        pages=[_page(reading, PageRole(part=1, doc_type=DocType.OTHER), "") for reading in unread],
    )


def status_by_pages(faults: Sequence[ErrorCode | None]) -> tuple[DocumentStatus, ErrorCode | None]:
    """`faults` has an item for each page. A passing fault is named first, so that the next run tries again."""
    codes = sorted(filter(None, faults), key=lambda code: not code.is_transient)
    if not codes:
        return DocumentStatus.LANDED, None
    return DocumentStatus.FAILED if len(codes) == len(faults) else DocumentStatus.PARTIAL, codes[0]


def _with_status(document: Document, status: DocumentStatus, code: ErrorCode | None) -> Document:
    return replace(document, status=status, error_code=code, remedy=code.remedy if code else None)


def _page(reading: PageReading, role: PageRole, text: str, has_unexplained: bool = False) -> Page:
    reasons = [*reading.review_reasons, *(["The page could not be read."] if reading.error_code else [])]
    codes = [Reason.DOUBTFUL_PAGE.value] if reasons else []
    if has_unexplained:
        reasons.append(UNEXPLAINED_REASON)
        codes.append(Reason.UNEXPLAINED_MENTION.value)
    return Page(
        page_number=reading.page_number,
        status=reading.status,
        error_code=reading.error_code,
        method=reading.method,
        engine=reading.engine,
        part=role.part,
        doc_type=role.doc_type,
        needs_review=bool(reasons),
        reasons=reasons,
        reason_codes=codes,
        text=text,
    )


def _as_tables(document_id: str, chunks: Sequence[Chunk] = (), **records: Sequence[object]) -> Tables:
    records["chunks"] = chunks
    tables = {
        name: to_arrow(name, records.get(name, ()), document_id=document_id, version="") for name in DOCUMENT_TABLES
    }
    # The gate finds a doubtful value's chunk by these.
    places = [[{"page_number": page, "bbox": box} for page, box in chunk.places] for chunk in chunks]
    return {**tables, "chunks": tables["chunks"].append_column("places", pa.array(places, _PLACES))}
