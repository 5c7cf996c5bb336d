"""What the service answers. Pages and values have the columns of the lake's tables."""

from collections.abc import Collection
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, get_args, get_type_hints

from pydantic import BaseModel, create_model

from chartlake.apps.overview.document import rows_as_markdown
from chartlake.apps.service.refusals import Cause, for_a_caller
from chartlake.errors import ErrorCode
from chartlake.models.served.wire import Health, Named
from chartlake.records.clinical import DocType, RowStatus
from chartlake.records.ledger import DocumentStatus
from chartlake.tables import CLINICAL_TABLES, ROW_TYPES, Tables, schema_of

_TABLES = ("pages", *CLINICAL_TABLES, "blocks", "chunks")
Extra = Literal["blocks", "chunks"]
"""The tables that an answer has only on request."""


def _row_model(table: str) -> type[BaseModel]:
    record = ROW_TYPES[table]
    columns: dict[str, Any] = {
        name: (hint, ...) for name, hint in get_type_hints(record).items() if name in schema_of(table).names
    }
    return create_model(record.__name__, __doc__=record.__doc__, **columns)


if TYPE_CHECKING:
    from chartlake.records.clinical import Diagnosis, Field, LabResult, Medication
    from chartlake.records.ledger import Page
    from chartlake.records.structure import Block, Chunk
else:
    Page, Field, LabResult, Medication, Diagnosis, Block, Chunk = map(_row_model, _TABLES)


class Answer(Named):
    document_id: str
    """A keyed hash of the upload's content. The audit trail names it."""
    pipeline_version: str
    status: DocumentStatus
    """`landed` if all went well, as in the lake. `partial` has a failed page; `quarantined` failed a critical check."""
    error_code: ErrorCode | None
    remedy: str | None
    doc_type: DocType
    language: str | None
    page_count: int
    needs_review: bool
    """Whether the document, a page or a value is in doubt."""
    markdown: str
    """It opens with a list of the doubtful pages and values, if there are any."""
    pages: list[Page]
    fields: list[Field]
    lab_results: list[LabResult]
    medications: list[Medication]
    diagnoses: list[Diagnosis]
    blocks: list[Block] | None = None
    """With `?include=blocks`."""
    chunks: list[Chunk] | None = None
    """With `?include=chunks`. They are de-identified, and a quarantined document has none."""

    def including(self, wanted: Collection[Extra]) -> "Answer":
        return self.model_copy(update={name: None for name in get_args(Extra) if name not in wanted})


class Problem(Named):
    error_code: ErrorCode | Cause
    remedy: str


class Job(Named):
    job_id: str
    status: Literal["queued", "running", "done", "failed", "cancelled"]
    url: str
    """GET it to poll. DELETE it to cancel the job, or to erase its result."""
    page_count: int
    pages_done: int = 0
    pages_reused: int = 0
    """Finished before a restart, and not read again."""
    created_at: datetime
    expires_at: datetime | None = None
    """Set once it has ended."""
    error_code: ErrorCode | None = None
    remedy: str | None = None
    result: Answer | None = None


def answer_of(tables: Tables, health: Health) -> Answer:
    rows = {name: tables[name].to_pylist() for name in _TABLES}
    [document] = tables["documents"].to_pylist()
    remedy = document["remedy"] and for_a_caller(document["remedy"])
    is_in_doubt = any(page["needs_review"] for page in rows["pages"]) or any(
        row["status"] != RowStatus.ACCEPTED for name in CLINICAL_TABLES for row in rows[name]
    )
    return Answer.model_validate(
        {
            **document,
            **rows,
            "engine": health.engine,
            "fingerprint": health.fingerprint,
            "remedy": remedy,
            "needs_review": is_in_doubt or document["status"] != DocumentStatus.LANDED,
            "markdown": rows_as_markdown(rows | {"documents": []}, [remedy] if remedy else []),
        }
    )
