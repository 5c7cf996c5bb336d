"""Counts documents, pages and values a shard at a time, so that memory does not grow with the lake."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chartlake.lake.journal import read_journal, rows_of
from chartlake.lake.layout import shard_file
from chartlake.lake.reader import shard_after
from chartlake.records.clinical import DocType, RowStatus
from chartlake.storage.base import Store
from chartlake.tables import CLINICAL_TABLES, schema_of
from chartlake.tasks.coding.rows import PRINTED

CONFIDENCE_EDGES = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)
CODE_KINDS = (
    "printed_accepted",
    "printed_doubted",
    "printed_invalid",
    "matched_accepted",
    "matched_doubted",
    "uncoded",
)
NO_CODE = "no_code"
"""Stands for the reasons of a row that format 1 stored."""

_PAGE = ["document_id", "page_number"]
_VALUE = [*_PAGE, "status", "confidence", "decision", "reason_codes"]
_COLUMNS = {
    "documents": ["document_id", "status", "error_code", "run_id", "read_at"],
    "pages": [*_PAGE, "doc_type", "status", "needs_review", "reason_codes"],
    "fields": [*_VALUE, "name"],
    "lab_results": _VALUE,
    "medications": _VALUE,
    "diagnoses": [*_VALUE, "printed_code", "method"],
    "mentions": ["document_id", "assertion", "decision"],
}

Tally = Counter[tuple[Any, ...]]


@dataclass
class Counts:
    """The tallies from which a report's figures are made."""

    lake: Tally = field(default_factory=Counter)
    """All documents of the shards that were read, by status and error code."""
    documents: Tally = field(default_factory=Counter)
    """The chosen documents, by status and error code. The tallies below cover only these."""
    pages: Tally = field(default_factory=Counter)
    """Pages by status, and by whether they need review."""
    values: Tally = field(default_factory=Counter)
    """Values by field, document type, confidence band and status."""
    codes: Counter[str] = field(default_factory=Counter)
    value_reasons: Counter[str] = field(default_factory=Counter)
    """Values that are not accepted, by each of their reason codes."""
    page_reasons: Counter[str] = field(default_factory=Counter)
    """Pages that need review, by each of their reason codes."""
    mentions: Tally = field(default_factory=Counter)
    """Mentions by assertion and decision."""


def count_shards(store: Store, numbers: Iterable[int], chosen: pc.Expression) -> Counts:
    counts, journal = Counts(), read_journal(store)[0]

    def read(table: str, number: int) -> pa.Table:
        schema = pa.schema([schema_of(table).field(name) for name in _COLUMNS[table]])
        return shard_after(store, journal, shard_file(table, number), schema)

    for number in sorted(numbers):
        documents = read("documents", number)
        counts.lake += _tally(documents, "status", "error_code")
        documents = documents.filter(chosen)
        if not (ids := documents["document_id"].to_pylist()):
            continue
        counts.documents += _tally(documents, "status", "error_code")
        pages = rows_of(read("pages", number), ids)
        counts.pages += _tally(pages, "status", "needs_review")
        counts.page_reasons += _count_reasons(pages.filter(pc.field("needs_review")))
        counts.mentions += _tally(rows_of(read("mentions", number), ids), "assertion", "decision")
        for table in CLINICAL_TABLES:
            rows = rows_of(read(table, number), ids)
            counts.values += _count_values(table, rows, pages)
            counts.value_reasons += _count_reasons(rows.filter(pc.field("status") != RowStatus.ACCEPTED.value))
            if table == "diagnoses":
                counts.codes += _count_codes(rows)
    return counts


def _count_values(table: str, rows: pa.Table, pages: pa.Table) -> Tally:
    # A bundle's parts differ in type, so the page decides.
    rows = rows.drop_columns("reason_codes").join(pages.select([*_PAGE, "doc_type"]), _PAGE, use_threads=False)
    bands = np.digitize(rows["confidence"].fill_null(0).to_numpy(), CONFIDENCE_EDGES[1:-1])
    described = {
        "field": rows["name"].fill_null("other") if table == "fields" else pa.repeat(table, rows.num_rows),
        "doc_type": rows["doc_type"].fill_null(DocType.OTHER.value),
        # A person's decision replaces the confidence of the reading.
        "band": pa.array(bands, mask=rows["decision"].is_valid().to_numpy()),
        "status": rows["status"],
    }
    return _tally(pa.table(described), *described)


def _count_reasons(rows: pa.Table) -> Counter[str]:
    return Counter(code for codes in rows["reason_codes"].to_pylist() for code in set(codes or [NO_CODE]))


def _count_codes(rows: pa.Table) -> Counter[str]:
    rows = rows.append_column("is_printed", rows["printed_code"].is_valid())
    kinds: Counter[str] = Counter()
    for (is_printed, method, status), count in _tally(rows, "is_printed", "method", "status").items():
        if is_printed and method != PRINTED:
            kinds["printed_invalid"] += count
        elif method is None:
            kinds["uncoded"] += count
        else:
            origin = "printed" if is_printed else "matched"
            kinds[f"{origin}_accepted" if status == RowStatus.ACCEPTED else f"{origin}_doubted"] += count
    return kinds


def _tally(rows: pa.Table, *columns: str) -> Tally:
    groups = rows.group_by(list(columns), use_threads=False).aggregate([([], "count_all")]).to_pylist()
    return Counter({tuple(group[name] for name in columns): group["count_all"] for group in groups})
