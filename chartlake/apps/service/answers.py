"""What the service answers. Pages and values have the columns of the lake's tables."""

import dataclasses
from collections.abc import Collection
from datetime import datetime
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin, get_type_hints

import pydantic
from pydantic import BaseModel, ConfigDict, create_model

from chartlake.apps.overview.document import rows_as_markdown
from chartlake.apps.service.refusals import Cause, for_a_caller
from chartlake.errors import ErrorCode
from chartlake.models.served.wire import Health, Named
from chartlake.records.clinical import RowStatus
from chartlake.records.ledger import DocumentStatus
from chartlake.tables import CLINICAL_TABLES, EXTRACTED_TABLES, ROW_TYPES, Tables

_TABLES = ("pages", *EXTRACTED_TABLES, "blocks", "chunks")
Extra = Literal["blocks", "chunks"]
"""The tables that an answer has only on request."""


def _row_model(record: type) -> type[BaseModel]:
    """An answer has every column. A result that an earlier release stored gets the defaults of those that it lacks."""
    hints = get_type_hints(record)
    columns: dict[str, Any] = {
        field.name: (_with_models(hints[field.name]), _default_of(field))
        for field in dataclasses.fields(record)
        if field.metadata.get("column", True)
    }
    config = ConfigDict(json_schema_serialization_defaults_required=True)
    return create_model(record.__name__, __doc__=record.__doc__, __config__=config, **columns)


def _with_models(hint: Any) -> Any:
    """A table's cells, too, have only what is stored of them."""
    inner = get_args(hint)[0] if get_origin(hint) is list else None
    return (
        GenericAlias(list, _row_model(inner)) if isinstance(inner, type) and dataclasses.is_dataclass(inner) else hint
    )


def _default_of(field: dataclasses.Field[Any]) -> Any:
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return ... if field.default is dataclasses.MISSING else field.default


if TYPE_CHECKING:
    from chartlake.records.clinical import Diagnosis, Field, LabResult, Medication, Mention
    from chartlake.records.ledger import Page
    from chartlake.records.structure import Block, Chunk
else:
    Page, Field, LabResult, Medication, Diagnosis, Mention, Block, Chunk = (
        _row_model(ROW_TYPES[name]) for name in _TABLES
    )


class Answer(Named):
    document_id: str
    """A keyed hash of the upload's content. The audit trail names it."""
    pipeline_version: str
    status: DocumentStatus
    """`landed` if all went well, as in the lake. `partial` has a failed page; `quarantined` failed a critical check."""
    error_code: ErrorCode | None
    remedy: str | None
    doc_type: str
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
    mentions: list[Mention] = pydantic.Field(default_factory=list)
    """What is printed but is no current fact, or was not understood."""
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
