"""Puts back what a reviewer vouched for, when extraction no longer gives it."""

import hashlib

import pyarrow as pa

from chartlake.records.clinical import Assertion, RowStatus
from chartlake.records.reasons import Reason
from chartlake.tables import Row, Rows, schema_of
from chartlake.tasks.review.log import Decision
from chartlake.tasks.review.places import overlaps
from chartlake.tasks.review.values import DOUBTED_CONFIDENCE, add_reason


def empty_row(table: str) -> Row:
    return {column.name: [] if pa.types.is_list(column.type) else None for column in schema_of(table)}


def restore(decision: Decision, rows: Rows) -> Row:
    """Adds the row or mention with the values that the reviewer saw, and returns it."""
    row, row_id = empty_row(decision.table), decision.row_id
    while any(each["row_id"] == row_id for each in rows[decision.table]):
        row_id = hashlib.sha256(row_id.encode()).hexdigest()[: len(row_id)]
    part = next((page["part"] for page in rows["pages"] if page["page_number"] == decision.page_number), 1)
    row.update(
        decision.others | decision.seen, document_id=rows["documents"][0]["document_id"], row_id=row_id, part=part
    )
    row.update(page_number=decision.page_number, bbox=decision.bbox)
    if decision.table == "fields":
        row["raw_text"] = row["raw_text"] or row["value"] or ""
    rows[decision.table].append(row)
    return row


def restore_for_review(decision: Decision, rows: Rows) -> Row:
    """Never as accepted: new rules may have seen that the order was stopped, where the reviewer judged its digits."""
    row = restore(decision, rows)
    row.update(status=RowStatus.REVIEW.value, confidence=DOUBTED_CONFIDENCE)
    add_reason(row, Reason.NO_LONGER_EXTRACTED)
    assertions = {mention["assertion"] for mention in rows["mentions"] if overlaps(mention, decision)}
    if known := sorted(assertions - {Assertion.UNEXPLAINED}):
        add_reason(row, Reason.MAY_NOT_BE_CURRENT)
        row["reasons"].append(f"it is now a mention: {', '.join(known)}")
    return row


def is_restored(row: Row) -> bool:
    return Reason.NO_LONGER_EXTRACTED in (row.get("reason_codes") or ())
