"""Rows that extraction missed and a reviewer added."""

from chartlake.records.clinical import RowStatus
from chartlake.tables import Row, Rows
from chartlake.tasks.clinical import Vocabulary
from chartlake.tasks.clinical.terms import key_of
from chartlake.tasks.clinical.text import fold, squash
from chartlake.tasks.review.derived_columns import derived_columns
from chartlake.tasks.review.log import Decision
from chartlake.tasks.review.places import overlaps
from chartlake.tasks.review.restoring import empty_row, restore
from chartlake.tasks.review.values import main_column, name_column, send_back, values_of

ADDED = "added by a reviewer"
"""The remark of a row that extraction does not give. It stays through later decisions."""


def add_row(decision: Decision, rows: Rows, vocabulary: Vocabulary) -> list[Row]:
    """Returns the added row, and then the rows that it sent to review because they may be another reading of it."""
    there = [row for row in rows_under(decision, rows) if values_of(decision.table, row) not in decision.beside]
    # A later engine may find the row by itself.
    found = next((row for row in there if is_same_row(decision, row)), None)
    before = dict(found) if found else empty_row(decision.table) | {"name": "", "specimen": _specimen(decision, rows)}
    row = found or restore(decision, rows)
    row.update(decision.seen | decision.changes, row_id=decision.row_id, bbox=decision.bbox)
    row.update(derived_columns(decision.table, row, before, vocabulary))
    if decision.table == "lab_results" and not before["specimen"]:
        row.update(specimen=None, loinc=None, standard_value=None, standard_unit=None)
    row.update(status=RowStatus.ACCEPTED.value, confidence=1.0, reason_codes=[])
    row.update(reasons=["accepted by a reviewer" if found else ADDED])
    row.update(decision=decision.action.value, reviewer=decision.reviewer)
    rivals = [other for other in there if other is not row and not other["decision"]]
    for other in rivals:
        send_back(other)
    return [row, *rivals]


def _specimen(decision: Decision, rows: Rows) -> str | None:
    """That of the page's other results, if they have one and the same."""
    specimens = {row["specimen"] for row in rows["lab_results"] if row["page_number"] == decision.page_number}
    return specimens.pop() if len(specimens) == 1 else None


def rows_under(decision: Decision, rows: Rows) -> list[Row]:
    """The rows of its table that lie under the drawn box."""
    there = [row for row in rows[decision.table] if overlaps(row, decision)]
    return [row for row in there if decision.table != "fields" or row["name"] == decision.seen["name"]]


def is_same_row(decision: Decision, row: Row) -> bool:
    name, main = name_column(decision.table), main_column(decision.table)
    one, other = (squash(fold(values[main] or "")).lower() for values in (row, decision.seen))
    return key_of(row[name]) == key_of(decision.seen[name]) and one == other


def is_added(row: Row) -> bool:
    return ADDED in (row.get("reasons") or ())
