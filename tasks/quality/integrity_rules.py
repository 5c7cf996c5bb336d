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
from chartlake.tasks.quality.rule import Rule

SCHEMA = "schema"
NO_PATIENT_ID = "no_patient_id"
_KEYS = {"pages": "page_number", "blocks": "order", "chunks": "chunk_id"} | dict.fromkeys(EXTRACTED_TABLES, "row_id")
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
        test=_has_every_page,
    )
    yield _critical(
        "pages",
        "known_status",
        "A page is ok or blank, or it failed and has an error code.",
        columns=("status", "error_code"),
        test=lambda row, _: row.status in set(PageStatus) and (row.status != PageStatus.FAILED or bool(row.error_code)),
    )
    for table, span in {"blocks": ("page_number", "page_end"), "chunks": ("page_start", "page_end")}.items():
        yield _critical(
            table, "on_known_pages", "It starts and ends on pages of its document.", columns=span, test=_spans_pages
        )
    for table in CLINICAL_TABLES:
        yield _critical(
            table,
            "well_formed",
            "A row has an id, a known status and a confidence from 0 to 1, and lies on a page of its document.",
            columns=("row_id", "status", "confidence", "page_number"),
            test=_is_well_formed,
        )
    yield _critical(
        "mentions",
        "well_formed",
        "A mention has an id, a known kind and a known assertion, and lies on a page of its document.",
        columns=("row_id", "kind", "assertion", "page_number"),
        test=_is_well_formed_mention,
    )
    yield _critical(
        "chunks",
        NO_PATIENT_ID,
        "No accepted patient id is left in a de-identified chunk.",
        columns=("text", "heading_path"),
        test=_hides_patient_ids,
    )


def column_labels(schema: Any) -> list[str]:
    """Names with types, so that one expectation checks both. The name of a list's child is no part of its type."""
    return [f"{column.name}: {re.sub('list<(item|element): ', 'list<', str(column.type))}" for column in schema]


def _critical(table: str, name: str, description: str, **details: Any) -> Rule:
    return Rule(table=table, name=name, severity=Severity.CRITICAL, description=description, **details)


def _has_every_page(row: Any, facts: Facts) -> bool:
    if row.status == DocumentStatus.FAILED and not facts.page_numbers:
        return True
    return bool(facts.page_numbers) and facts.page_numbers == Counter(range(1, int(row.page_count) + 1))


def _spans_pages(row: Any, facts: Facts) -> bool:
    _, first, last = row
    return first in facts.page_numbers and last in facts.page_numbers and first <= last


def _is_well_formed(row: Any, facts: Facts) -> bool:
    has_confidence = row.confidence is not None and 0 <= round(row.confidence, 4) <= 1
    return (
        bool(row.row_id) and row.status in set(RowStatus) and has_confidence and row.page_number in facts.page_numbers
    )


def _is_well_formed_mention(row: Any, facts: Facts) -> bool:
    is_known = row.kind in set(MentionKind) and row.assertion in set(Assertion)
    return bool(row.row_id) and is_known and row.page_number in facts.page_numbers


def _hides_patient_ids(row: Any, facts: Facts) -> bool:
    text = "\n".join([row.text, *row.heading_path])
    return not any(
        re.search(rf"(?<![0-9A-Za-z.]){re.escape(patient_id)}(?![0-9A-Za-z]|\.\d)", text)
        for patient_id in facts.patient_ids
        if len(patient_id) >= _SHORTEST_TELLING_ID and patient_id in text and re.search(r"\d", patient_id)
    )
