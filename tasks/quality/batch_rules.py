"""Rules on a batch as a whole. They catch a broken scanner, engine or code table, which no single row shows."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from chartlake.errors import EXTRACTION_STAGES, ErrorCode
from chartlake.records.clinical import RowStatus
from chartlake.records.ledger import DocumentStatus, Severity
from chartlake.records.page import PageStatus
from chartlake.tables import Tables, columns_of
from chartlake.tasks.coding.rows import PRINTED
from chartlake.tasks.quality.rule import Rule
from chartlake.tasks.quality.site_file import Thresholds

BATCH_RULE_NAMES = FAILED_PAGES, COVERAGE, VALID_CODES = "pages_read", "coverage", "valid_codes"
_RUNS_COMPARED = 30
# Limits, passwords, foreign formats and storage faults say nothing about the rest of a batch.
_DAMAGE = {
    ErrorCode.EMPTY_FILE,
    ErrorCode.TRUNCATED_FILE,
    ErrorCode.CORRUPT_FILE,
    ErrorCode.PAGE_UNREADABLE,
    ErrorCode.PAGE_TIMEOUT,
    ErrorCode.PAGE_CRASHED,
    *(code for stage in EXTRACTION_STAGES for code in (stage.timeout, stage.crash)),
}

Sample = list[tuple[str, bool]]
"""A document id and a verdict for each thing counted."""


def batch_rules(
    tables: Tables, earlier_checks: pa.Table, run_id: str, limits: Thresholds
) -> Iterator[tuple[Rule, pd.DataFrame]]:
    """Each rule with the rows that it counts."""
    pages = _pages_read(tables)
    # One long, damaged file must not hold its neighbours.
    is_widespread = len({document for document, good in pages if not good}) >= limits.min_failing_documents
    least = 1 - limits.max_failed_pages if is_widespread and _is_large(pages, limits, 0) else 0
    yield _share_rule("pages", FAILED_PAGES, "Few pages fail. A damaged file counts as one.", least, pages)
    for table, name, description, sample in (
        ("documents", COVERAGE, "The share of key values accepted is not far below", _key_values_accepted(tables)),
        ("diagnoses", VALID_CODES, "The share of printed codes that exist is not far below", _codes_valid(tables)),
    ):
        earlier = _earlier_share(earlier_checks, name, run_id, limits.min_batch_values)
        least = earlier * limits.min_share_of_earlier if _is_large(sample, limits, limits.min_batch_values) else 0
        yield _share_rule(table, name, f"{description} that of earlier runs.", least, sample)


def _share_rule(table: str, name: str, description: str, least: float, sample: Sample) -> tuple[Rule, pd.DataFrame]:
    rule = Rule(
        table=table,
        name=name,
        severity=Severity.BATCH,
        description=description,
        expectation="expect_column_values_to_be_in_set",
        arguments={"column": "good", "value_set": [True], "mostly": round(least, 2)},
    )
    return rule, pd.DataFrame(sample, columns=["document_id", "good"])


def _is_large(sample: Sample, limits: Thresholds, fewest_values: int) -> bool:
    return len(sample) >= fewest_values and len({document for document, _ in sample}) >= limits.min_batch_documents


def _pages_read(tables: Tables) -> Sample:
    pages = columns_of(tables["pages"], "document_id", "status", "error_code")
    paged = {document for document, _, _ in pages}
    unopened = [
        (document, False)
        for document, status, code in columns_of(tables["documents"], "document_id", "status", "error_code")
        if status == DocumentStatus.FAILED and document not in paged and code in _DAMAGE
    ]
    counted = [page for page in pages if page[1] != PageStatus.FAILED or page[2] in _DAMAGE]
    return [(document, status != PageStatus.FAILED) for document, status, _ in counted] + unopened


def _key_values_accepted(tables: Tables) -> Sample:
    key_values = (
        tables["fields"].filter(pc.field("name") == "patient_id"),
        tables["lab_results"],
        tables["medications"],
        _with_printed_codes(tables),
    )
    return [
        (document, status == RowStatus.ACCEPTED)
        for table in key_values
        for document, status in columns_of(table, "document_id", "status")
    ]


def _codes_valid(tables: Tables) -> Sample:
    printed = columns_of(_with_printed_codes(tables), "document_id", "method")
    return [(document, method == PRINTED) for document, method in printed]


def _with_printed_codes(tables: Tables) -> pa.Table:
    return tables["diagnoses"].filter(pc.field("printed_code").is_valid())


def _earlier_share(checks: pa.Table, name: str, run_id: str, fewest_values: int) -> float:
    """The passing share over the latest runs, or 0 if they saw too little. Held batches set no standard."""
    usable = checks.filter((pc.field("expectation") == name) & pc.field("success") & (pc.field("run_id") != run_id))
    runs: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for earlier_run, checked, failed in columns_of(usable, "run_id", "rows_checked", "rows_failed"):
        if checked:
            runs[earlier_run].append((checked, failed))
    counts = [count for earlier_run in sorted(runs)[-_RUNS_COMPARED:] for count in runs[earlier_run]]
    checked, failed = sum(count[0] for count in counts), sum(count[1] for count in counts)
    return 1 - failed / checked if checked >= fewest_values else 0
