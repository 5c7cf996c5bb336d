"""Rules that sound extraction never breaks: keys, pages and states. A breach quarantines the document."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from chartlake.records.clinical import Assertion, MentionKind, RowStatus
from chartlake.records.ledger import DocumentStatus, Severity
from chartlake.records.page import PageStatus
from chartlake.tables import CLINICAL_TABLES, DOCUMENT_TABLES, EXTRACTED_TABLES, schema_of
from chartlake.tasks.quality.facts import Facts
from chartlake.tasks.quality.rule import Derivation, Rule, all_true, is_among

SCHEMA = "schema"
NO_PATIENT_ID = "no_patient_id"
_KEYS = {"pages": "page_number", "blocks": "order", "chunks": "chunk_id"} | dict.fromkeys(EXTRACTED_TABLES, "row_id")
_ROW_STATUSES = frozenset(RowStatus)
# A shorter id can equal a lab value, which must stay.
_SHORTEST_TELLING_ID = 7


def integrity_rules() -> Iterator[Rule]:
    for table in DOCUMENT_TABLES:
        yield _critical(
            table,
            SCHEMA,
            "The table has the lake's columns, with their types.",
            expectation="expect_table_columns_to_match_set",
            arguments={"column_set": column_labels(schema_of(table)), "exact_match": False},
        )
    yield _critical(
        "documents",
        "unique_key",
        "No document id occurs twice.",
        expectation="expect_column_values_to_be_unique",
        arguments={"column": "document_id"},
    )
    for table, key in _KEYS.items():
        yield _critical(
            table,
            "unique_key",
            f"No {key} occurs twice in a document.",
            columns=(key,),
            expectation="expect_compound_columns_to_be_unique",
            arguments={"column_list": ["document_id", key]},
        )
    yield _critical(
        "documents",
        "every_page_accounted_for",
        "A document that was opened has one row in `pages` for each of its pages.",
        columns=("status", "page_count"),
        **is_among([0], pages_missing_or_extra=_pages_missing_or_extra),
    )
    yield _critical(
        "pages",
        "known_status",
        "A page is ok or blank, or it failed and has an error code.",
        columns=("status", "error_code"),
        **all_true(
            has_known_status=lambda row, _: row.status in set(PageStatus),
            has_code_if_failed=lambda row, _: row.status != PageStatus.FAILED or bool(row.error_code),
        ),
    )
    yield _on_known_pages("blocks", "page_number")
    yield _on_known_pages("chunks", "page_start")
    placed: dict[str, Derivation] = {
        "has_row_id": lambda row, _: bool(row.row_id),
        "is_on_known_page": lambda row, facts: row.page_number in facts.page_numbers,
    }
    for table in CLINICAL_TABLES:
        yield _critical(
            table,
            "well_formed",
            "A row has an id, a known status and a confidence from 0 to 1, and lies on a page of its document.",
            columns=("row_id", "status", "confidence", "page_number"),
            **all_true(
                **placed,
                has_known_status=lambda row, _: row.status in _ROW_STATUSES,
                has_confidence_from_0_to_1=lambda row, _: (
                    row.confidence is not None and 0 <= round(row.confidence, 4) <= 1
                ),
            ),
        )
    yield _critical(
        "mentions",
        "well_formed",
        "A mention has an id, a known kind and a known assertion, and lies on a page of its document.",
        columns=("row_id", "kind", "assertion", "page_number"),
        **all_true(
            **placed,
            has_known_kind=lambda row, _: row.kind in set(MentionKind),
            has_known_assertion=lambda row, _: row.assertion in set(Assertion),
        ),
    )
    yield _critical(
        "chunks",
        NO_PATIENT_ID,
        "No accepted patient id is left in a de-identified chunk.",
        columns=("text", "heading_path"),
        **is_among([0], patient_ids_left=_patient_ids_left),
    )


def column_labels(schema: Any) -> list[str]:
    """Names with types, so that one expectation checks both. The name of a list's child is no part of its type."""
    return [f"{column.name}: {re.sub('list<(item|element): ', 'list<', str(column.type))}" for column in schema]


def _critical(table: str, name: str, description: str, **details: Any) -> Rule:
    return Rule(table=table, name=name, severity=Severity.CRITICAL, description=description, **details)


def _pages_missing_or_extra(row: Any, facts: Facts) -> int:
    if not facts.page_numbers:
        return 0 if row.status == DocumentStatus.FAILED else max(row.page_count or 0, 1)
    expected = Counter(range(1, row.page_count + 1))
    return (expected - facts.page_numbers).total() + (facts.page_numbers - expected).total()


def _on_known_pages(table: str, start: str) -> Rule:
    return _critical(
        table,
        "on_known_pages",
        "It starts and ends on pages of its document.",
        columns=(start, "page_end"),
        **all_true(
            starts_on_known_page=lambda row, facts: getattr(row, start) in facts.page_numbers,
            ends_on_known_page=lambda row, facts: row.page_end in facts.page_numbers,
            has_pages_in_order=lambda row, _: (getattr(row, start) or 0) <= (row.page_end or 0),
        ),
    )


def _patient_ids_left(row: Any, facts: Facts) -> int:
    text = "\n".join([row.text, *row.heading_path])
    return sum(
        bool(re.search(rf"(?<![0-9A-Za-z.]){re.escape(patient_id)}(?![0-9A-Za-z]|\.\d)", text))
        for patient_id in facts.patient_ids
        if len(patient_id) >= _SHORTEST_TELLING_ID and patient_id in text and re.search(r"\d", patient_id)
    )
