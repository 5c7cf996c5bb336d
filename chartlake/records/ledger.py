"""The rows that account for documents, pages and runs."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

from chartlake.errors import ErrorCode
from chartlake.records.clinical import DateKind
from chartlake.records.page import Method, PageStatus


class DocumentStatus(StrEnum):
    """What became of a document."""

    LANDED = "landed"
    PARTIAL = "partial"
    HELD = "held"
    QUARANTINED = "quarantined"
    FAILED = "failed"


PUBLISHED_STATUSES = (DocumentStatus.LANDED.value, DocumentStatus.PARTIAL.value)
WITHHELD_STATUSES = (DocumentStatus.HELD.value, DocumentStatus.QUARANTINED.value)


class Severity(StrEnum):
    """How much a failed check matters."""

    NOTICE = "notice"
    WARNING = "warning"
    CRITICAL = "critical"
    BATCH = "batch"


class Operation(StrEnum):
    """The kind of a change to a document."""

    UPSERT = "upsert"
    DELETE = "delete"


class Outcome(StrEnum):
    """How a run ended."""

    UNFINISHED = "unfinished"
    DONE = "done"
    STOPPED = "stopped"
    NEEDS_ATTENTION = "needs_attention"
    HELD = "held"
    FAILED = "failed"


class FactsOrigin(StrEnum):
    """Where the site said what it knows of a file."""

    MANIFEST = "manifest"
    PATTERN = "pattern"
    HEADER = "header"


class SiteFacts(NamedTuple):
    """What the site says of a file, as the columns of `documents` that hold it."""

    site_patient: str | None
    encounter: str | None
    site_date: date | None
    site_doc_type: str | None
    site_columns: str | None
    site_origin: FactsOrigin


@dataclass(slots=True, kw_only=True)
class Document:
    """A file or object of the source, and what became of it."""

    source_uri: str
    content_sha256: str | None = None
    """Null when the object was never downloaded."""
    duplicate_of: str | None = None
    """The `document_id` of the first copy of the same content, or null for that copy. A published copy comes first."""
    status: DocumentStatus
    error_code: ErrorCode | None = None
    remedy: str | None = None
    """What to do about `error_code`."""
    doc_type: str | None = None
    language: str | None = None
    """`zh`, `en` or `mixed`."""
    page_count: int = 0
    patient_pseudonym: str | None = None
    """The same pseudonym as in `chunks`. Null unless every part of a bundle has it."""
    other_pseudonyms: list[str] = field(default_factory=list)
    pipeline_version: str
    """Changes with the release, its rules and vocabularies, and every setting that affects rows."""
    engine_fingerprint: str
    """Names the page checkpoints that the rows were built from."""
    run_id: str
    """The run that landed this version."""
    source_etag: str
    """Tells a changed object from an unchanged one without a download."""
    source_size: int
    source_modified: datetime
    read_at: datetime
    """When a run last processed the object."""
    clinical_date: date | None = None
    """In a bundle, the latest of its parts' dates."""
    clinical_date_kind: DateKind | None = None
    site_patient: str | None = None
    """The patient's id, as the manifest, `patient_pattern` or a DICOM or CDA header gives it."""
    encounter: str | None = None
    """From the manifest or `patient_pattern`, like the next two."""
    site_date: date | None = None
    site_doc_type: str | None = None
    site_columns: str | None = None
    """The manifest's other columns, as a JSON object."""
    site_origin: FactsOrigin | None = None
    """`manifest`, `pattern` or `header`: where these five come from."""
    finished_by: str | None = None
    """The reviewer who went through the whole document. Null again once its accepted values change."""

    def failed(self, code: ErrorCode) -> "Document":
        return replace(self, status=DocumentStatus.FAILED, error_code=code, remedy=code.remedy)


@dataclass(slots=True, kw_only=True)
class Page:
    """A page of a document. Blank and failed pages have a row too."""

    page_number: int
    status: PageStatus
    error_code: ErrorCode | None = None
    method: Method | None = None
    engine: str | None = None
    part: int
    """The number of the document within a bundle, from 1."""
    doc_type: str
    needs_review: bool
    reasons: list[str]
    """Why it needs review, and any remark."""
    text: str
    """The page's whole text, in reading order."""
    reason_codes: list[str] = field(default_factory=list)
    """Why it needs review, as stable codes."""
    reviewer: str | None = None
    """Who checked the page, if it was doubtful."""


@dataclass(slots=True, kw_only=True)
class RunCounts:
    """How many documents, files and pages a run handled, by outcome."""

    documents_landed: int = 0
    """Documents that were new or changed, and were published whole."""
    documents_partial: int = 0
    documents_held: int = 0
    documents_quarantined: int = 0
    documents_failed: int = 0
    documents_unchanged: int = 0
    documents_deleted: int = 0
    documents_forgotten: int = 0
    """Documents that are still in the source, and were skipped because of `chartlake forget`."""
    documents_superseded: int = 0
    """Documents that were read, but of which an overlapping run had landed a newer version."""
    documents_unavailable: int = 0
    """Documents left as they were, because redoing them met a transient fault or their object has left the source."""
    files_skipped: int = 0
    """Files that are plainly not documents."""
    pages_read: int = 0
    """Pages read in this run, by an engine or from a text layer."""
    pages_reused: int = 0
    """Pages taken from a checkpoint."""
    pages_failed: int = 0


@dataclass(slots=True, kw_only=True)
class Run(RunCounts):
    """One run of the pipeline, with its counts."""

    run_id: str
    command: str
    started_at: datetime
    finished_at: datetime | None = None
    engine: str
    pipeline_version: str
    settings_fingerprint: str
    outcome: Outcome = Outcome.UNFINISHED
    """`unfinished` while it goes on, and for good if it was killed; `stopped` at a time limit or by Ctrl-C."""


@dataclass(slots=True, kw_only=True)
class Check:
    """The result of one quality expectation in one run."""

    run_id: str
    table: str
    expectation: str
    severity: Severity
    """A failed `notice` is counted, a `warning` sends a row to review, `critical` quarantines, `batch` holds."""
    success: bool
    rows_checked: int
    rows_failed: int

    def __add__(self, other: "Check") -> "Check":
        """Adds up the results of the same expectation over two batches."""
        return replace(
            self,
            success=self.success and other.success,
            rows_checked=self.rows_checked + other.rows_checked,
            rows_failed=self.rows_failed + other.rows_failed,
        )


@dataclass(slots=True, kw_only=True)
class Change:
    """An upsert or a delete of one document."""

    sequence: int
    """Counts up from 1, without gaps."""
    document_id: str
    version: str | None
    """Null for a delete."""
    operation: Operation
    run_id: str
    changed_at: datetime
