"""Takes decisions back from the rows that they were laid over. A later run never sees them: they leave the log."""

from collections.abc import Sequence

from chartlake.records.clinical import RowStatus
from chartlake.records.reasons import Reason
from chartlake.tables import Row, Rows
from chartlake.tasks.clinical import Vocabulary
from chartlake.tasks.review.adding import is_added
from chartlake.tasks.review.derived_columns import derived_columns
from chartlake.tasks.review.log import Action, Decision
from chartlake.tasks.review.passages import Passages
from chartlake.tasks.review.places import has_values, rows_at
from chartlake.tasks.review.values import DOUBTED_CONFIDENCE, add_reason, other_values


def take_back(decisions: Sequence[Decision], rows: Rows, passages: Passages, vocabulary: Vocabulary) -> list[Row]:
    """Puts a row back as it was before the first of its `decisions`, and returns it. An added one leaves `rows`."""
    first, last = decisions[0], decisions[-1]
    table = rows[last.table]
    row = next((row for row in rows_at(last, table) if row["decision"] and has_values(row, last.outcome)), None)
    if row is None:
        # Another engine may have read this copy of the file.
        return []
    if last.table == "mentions":
        row.update(decision=None, reviewer=None)
        return [{"page_number": row["page_number"], "bbox": None}]
    for decision in reversed(decisions):
        passages.revert(decision, row)
    if is_added(row):
        table.remove(row)
        return [row]
    decided = dict(row)
    stale = [*(other_values(last.table, row) if first.others else ()), *(c for d in decisions for c in d.changes)]
    row.update({column: [] if isinstance(row[column], list) else None for column in stale})
    row.update(first.others | first.seen | (first.changes if first.action is Action.ADD else {}))
    # Format 1 kept only the values that were shown.
    if not first.others:
        row.update(derived_columns(last.table, row, decided, vocabulary))
    is_current = first.pipeline_version == rows["documents"][0]["pipeline_version"]
    row.update(first.verdict, decision=None, reviewer=None)
    # Rules that have changed since may doubt what was accepted then.
    if not first.verdict or (not is_current and row["status"] == RowStatus.ACCEPTED):
        row.update(status=RowStatus.REVIEW.value, confidence=DOUBTED_CONFIDENCE, reasons=[], reason_codes=[])
        add_reason(row, Reason.DECISION_UNDONE)
    return [row]
