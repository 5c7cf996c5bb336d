"""Counts documents, pages and values, a shard at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chartlake.lake.journal import read_journal, rows_of
from chartlake.lake.layout import shard_file
from chartlake.lake.reader import shard_after
from chartlake.records.clinical import DocType, RowStatus
from chartlake.settings.report import ReportSettings
from chartlake.storage.base import Store
from chartlake.tables import CLINICAL_TABLES, Tables, partial_schema
from chartlake.tasks.coding.rows import PRINTED
from chartlake.tasks.report.grouping import Grouping
from chartlake.tasks.report.workload import Workload
from chartlake.tasks.review.sampling import spot_checked_rows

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
_VALUE = [*_PAGE, "row_id", "status", "confidence", "decision", "reason_codes"]
_COLUMNS = {
    "documents": [
        "document_id",
        "status",
        "error_code",
        "run_id",
        "read_at",
        "source_uri",
        "doc_type",
        "patient_pseudonym",
    ],
    "pages": [*_PAGE, "doc_type", "status", "needs_review", "reason_codes", "reviewer"],
    "fields": [*_VALUE, "name"],
    "lab_results": [*_VALUE, "loinc", "site_codes"],
    "medications": _VALUE,
    "diagnoses": [*_VALUE, "printed_code", "method"],
    "mentions": ["document_id", "assertion", "decision"],
}

Tally = Counter[tuple[Any, ...]]


@dataclass
class Counts:
    """The tallies from which a report's figures are made."""

    workload: Workload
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


def count_shards(store: Store, numbers: Iterable[int], chosen: pc.Expression, settings: ReportSettings) -> Counts:
    journal = read_journal(store)[0]

    def read(table: str, number: int) -> pa.Table:
        return shard_after(store, journal, shard_file(table, number), _schema(table))

    def chosen_documents() -> Iterator[pa.Table]:
        return (read("documents", number).filter(chosen) for number in in_order)

    in_order = sorted(numbers)
    grouping = Grouping(chosen_documents, settings.report_prefixes, store.settings)
    counts = Counts(Workload(grouping, spot_checked_rows(store), settings))
    for number in in_order:
        shard = read("documents", number)
        counts.lake += _tally(shard, "status", "error_code")
        documents = shard.filter(chosen)
        if ids := documents["document_id"].to_pylist():
            tables = {table: rows_of(read(table, number), ids) for table in _COLUMNS if table != "documents"}
            _add(counts, tables | {"documents": documents})
    return counts


def _schema(table: str) -> pa.Schema:
    return partial_schema(table, _COLUMNS[table])


def _add(counts: Counts, tables: Tables) -> None:
    pages = tables["pages"]
    counts.workload.add(tables)
    counts.documents += _tally(tables["documents"], "status", "error_code")
    counts.pages += _tally(pages, "status", "needs_review")
    counts.page_reasons += _count_reasons(pages.filter(pc.field("needs_review")))
    counts.mentions += _tally(tables["mentions"], "assertion", "decision")
    counts.codes += _count_codes(tables["diagnoses"])
    for table in CLINICAL_TABLES:
        counts.values += _count_values(table, tables[table], pages)
        counts.value_reasons += _count_reasons(tables[table].filter(pc.field("status") != RowStatus.ACCEPTED.value))


def _count_values(table: str, rows: pa.Table, pages: pa.Table) -> Tally:
    lists = [column.name for column in rows.schema if pa.types.is_list(column.type)]
    # A bundle's parts differ in type, so the page decides.
    rows = rows.drop_columns(lists).join(pages.select([*_PAGE, "doc_type"]), _PAGE, use_threads=False)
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
