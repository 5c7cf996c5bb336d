"""Finds what a decision was about, among rows that other rules or another engine may have built."""

from collections.abc import Sequence

from chartlake.tables import Row
from chartlake.tasks.review.log import Decision
from chartlake.tasks.review.values import main_column, name_column

# The share of the smaller box's width and height that two boxes must have in common.
_SAME_PLACE = 0.5


def rows_at(decision: Decision, rows: Sequence[Row]) -> list[Row]:
    """The rows of the decision's table that lie where its row did, the one with its id first."""
    there = [row for row in rows if _is_at(row, decision)]
    return sorted(there, key=lambda row: row["row_id"] != decision.row_id)


def moved_rows(decision: Decision, rows: Sequence[Row]) -> list[Row]:
    """Undecided rows elsewhere with the same name and value. A field has one row, on whichever page it is read best."""
    columns = name_column(decision.table), main_column(decision.table)
    return [
        row
        for row in rows
        if not row["decision"]
        and (decision.table == "fields" or row["page_number"] == decision.page_number)
        and any(
            all(row[column] == values[column] for column in columns) for values in (decision.seen, decision.outcome)
        )
    ]


def has_values(row: Row, values: Row) -> bool:
    return all(row[column] == value for column, value in values.items())


def overlaps(row: Row, decision: Decision) -> bool:
    return row["page_number"] == decision.page_number and boxes_overlap(row["bbox"], decision.bbox)


def boxes_overlap(a: Sequence[float] | None, b: Sequence[float] | None) -> bool:
    if not a or not b:
        return False
    return all(
        min(a[high], b[high]) - max(a[low], b[low]) > _SAME_PLACE * min(a[high] - a[low], b[high] - b[low])
        for low, high in ((0, 2), (1, 3))
    )


def _is_at(row: Row, decision: Decision) -> bool:
    """Another engine draws its boxes a little differently, which changes the row's id."""
    if not decision.bbox:
        return _is_same_without_box(row, decision)
    is_other_field = decision.table == "fields" and row["name"] != decision.seen["name"]
    return row["row_id"] == decision.row_id or (overlaps(row, decision) and not is_other_field)


def _is_same_without_box(row: Row, decision: Decision) -> bool:
    """Without a box, an id is a rank on the page. It passes to the next row when an earlier one becomes a mention."""
    if row["bbox"] or row["page_number"] != decision.page_number:
        return False
    name = name_column(decision.table)
    if row["row_id"] == decision.row_id:
        return row[name] in (decision.seen[name], decision.outcome[name])
    return not row["decision"] and has_values(row, decision.seen)
