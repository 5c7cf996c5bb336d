"""Lays decisions over a document's rows: as each is made, and again whenever a run builds the rows anew."""

from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.lake.journal import is_among, rows_of
from chartlake.records.clinical import RowStatus
from chartlake.settings import Settings
from chartlake.tables import Tables
from chartlake.tasks.landing.versions import with_versions
from chartlake.tasks.review.log import Action, Decision, Log, Release
from chartlake.tasks.review.passages import Passages
from chartlake.tasks.review.quarantine import Quarantine
from chartlake.tasks.review.values import EDITABLE, Row, Rows, values_of

_OTHER_READING = "a reviewer decided on another reading of this value"
_SAME_PLACE = 0.5


class Applier:
    """Applies reviewers' decisions to rows."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._quarantine = Quarantine(settings)

    def apply(self, tables: Tables, logs: Mapping[str, Log]) -> Tables:
        """`logs` are by content hash. The documents that they concern get a new version."""
        documents = tables["documents"].select(["document_id", "content_sha256"]).to_pylist()
        concerned = {row["document_id"]: log for row in documents if (log := logs.get(row["content_sha256"]))}
        if not concerned:
            return tables
        changed: Rows = {name: [] for name in tables}
        for document_id, log in concerned.items():
            rows = {name: rows_of(table, [document_id]).to_pylist() for name, table in tables.items()}
            self._apply_log(rows, log)
            for name, some in rows.items():
                changed[name] += some
        decided = with_versions({name: pa.Table.from_pylist(changed[name], tables[name].schema) for name in tables})
        return {
            name: pa.concat_tables(
                [table.filter(pc.invert(is_among(table, "document_id", [*concerned]))), decided[name]]
            )
            for name, table in tables.items()
        }

    def _apply_log(self, rows: Rows, log: Log) -> None:
        passages = Passages(rows, self._settings)
        decisions = [entry for entry in log if isinstance(entry, Decision)]
        passages.finish([row for decision in decisions for row in _apply(decision, rows, passages)])
        self._quarantine.settle(rows, [entry for entry in log if isinstance(entry, Release)])


def _apply(decision: Decision, rows: Rows, passages: Passages) -> list[Row]:
    """Returns the rows whose status it set."""
    there = [row for row in rows[decision.table] if _is_at(row, decision)]
    there.sort(key=lambda row: row["row_id"] != decision.row_id)
    if row := _with_values(there, decision.table, decision.seen):
        _mark(row, decision)
        if decision.changes:
            passages.correct(decision, row)
        return [row]
    # A later engine may read by itself what the reviewer typed.
    if row := _with_values(there, decision.table, decision.outcome):
        _mark(row, decision)
        return [row]
    if decision.changes and not there:
        # New rules no longer make a row of it, but the text may still hold the misreading.
        passages.correct(decision, {"page_number": decision.page_number, "bbox": decision.bbox})
    rivals = [row for row in there if row["row_id"] == decision.row_id] or [row for row in there if not row["decision"]]
    for row in rivals:
        reasons = [] if row["decision"] else [reason for reason in row["reasons"] if reason != _OTHER_READING]
        row.update(status=RowStatus.REVIEW.value, reasons=[*reasons, _OTHER_READING], decision=None, reviewer=None)
        row["confidence"] = min(row["confidence"], 0.5)
    return rivals


def _with_values(rows: Sequence[Row], table: str, values: Row) -> Row | None:
    return next((row for row in rows if values_of(table, row) == values), None)


def _mark(row: Row, decision: Decision) -> None:
    columns = ", ".join(column for column in EDITABLE[decision.table] if column in decision.changes)
    status, confidence, reason = {
        Action.ACCEPT: (RowStatus.ACCEPTED, 1.0, "accepted by a reviewer"),
        Action.CORRECT: (RowStatus.ACCEPTED, 1.0, f"corrected by a reviewer: {columns}"),
        Action.REJECT: (RowStatus.REJECTED, 0.0, "rejected by a reviewer"),
    }[decision.action]
    row.update(decision.changes, status=status.value, confidence=confidence, reasons=[reason])
    row.update(decision=decision.action.value, reviewer=decision.reviewer)


def _is_at(row: Row, decision: Decision) -> bool:
    """Another engine draws its boxes a little differently, which changes the row's id."""
    if row["row_id"] == decision.row_id:
        return True
    a, b = row["bbox"], decision.bbox
    is_other_field = decision.table == "fields" and row["name"] != decision.seen["name"]
    if row["page_number"] != decision.page_number or not a or not b or is_other_field:
        return False
    return all(
        min(a[high], b[high]) - max(a[low], b[low]) > _SAME_PLACE * min(a[high] - a[low], b[high] - b[low])
        for low, high in ((0, 2), (1, 3))
    )
