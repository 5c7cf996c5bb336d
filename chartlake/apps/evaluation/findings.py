"""What a lake holds about its documents, in the form that the measures take."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from chartlake.lake.journal import rows_of
from chartlake.lake.reader import read_snapshot
from chartlake.records.clinical import RowStatus
from chartlake.storage.base import Store
from chartlake.tables import CLINICAL_TABLES, Row, partial_schema
from chartlake.tasks.quality.measures import KeyField, ScoredLabRow

_VALUE = ("page_number", "status", "decision")
_COLUMNS = {
    "documents": ("source_uri", "status", "error_code", "doc_type"),
    "pages": ("page_number", "status", "text"),
    "blocks": ("page_number", "page_end", "order", "kind", "level", "text"),
    "fields": ("name", "value", *_VALUE),
    "lab_results": ("name", "value", "unit", "reference", *_VALUE),
    "medications": ("name", "dose", *_VALUE),
    "diagnoses": ("printed_code", *_VALUE),
    "mentions": ("page_number", "kind", "assertion", "text"),
}


class KeyRow(NamedTuple):
    key: KeyField
    page_number: int
    is_decided: bool
    """A person has looked at it."""


@dataclass(slots=True, kw_only=True)
class Findings:
    document_id: str
    source_uri: str
    status: str
    error_code: str | None
    doc_type: str | None
    pages: list[Row] = field(default_factory=list)
    blocks: list[Row] = field(default_factory=list)
    lab_rows: list[ScoredLabRow] = field(default_factory=list)
    key_rows: list[KeyRow] = field(default_factory=list)
    mentions: list[Row] = field(default_factory=list)


def read_findings(store: Store, document_ids: Collection[str] | None = None) -> dict[str, Findings]:
    """By document id."""
    ids = None if document_ids is None else list(document_ids)
    schemas = {table: partial_schema(table, ["document_id", *names]) for table, names in _COLUMNS.items()}
    tables = read_snapshot(store, schemas, lambda rows: rows if ids is None else rows_of(rows, ids))
    found = {row["document_id"]: Findings(**row) for row in tables["documents"].to_pylist()}
    for row in tables["pages"].sort_by("page_number").to_pylist():
        found[row["document_id"]].pages.append(row)
    for row in tables["blocks"].sort_by("order").to_pylist():
        found[row["document_id"]].blocks.append(row)
    for row in tables["mentions"].to_pylist():
        found[row["document_id"]].mentions.append(row)
    for table in CLINICAL_TABLES:
        for row in tables[table].to_pylist():
            document = found[row["document_id"]]
            if table == "lab_results":
                document.lab_rows.append(ScoredLabRow(*(row[name] for name in ScoredLabRow._fields)))
            if key := key_field(table, row):
                document.key_rows.append(KeyRow(key, row["page_number"], bool(row.get("decision"))))
    return found


def key_field(table: str, row: Row) -> KeyField | None:
    accepted = row["status"] == RowStatus.ACCEPTED
    if table == "fields":
        return KeyField("patient_id", row["value"], "", accepted) if row["name"] == "patient_id" else None
    if table == "diagnoses":
        return KeyField("printed_code", row["printed_code"], "", accepted) if row["printed_code"] else None
    kind, column = ("lab_value", "value") if table == "lab_results" else ("dose", "dose")
    return KeyField(kind, row[column], row["name"], accepted)
