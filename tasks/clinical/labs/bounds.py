"""Tells a result such as `>90` from a range such as `>60` in a table without headings, by the rows around it."""

from collections.abc import Sequence
from statistics import median

from chartlake.tasks.clinical.labs.columns import AssignedCell
from chartlake.tasks.clinical.labs.entry import LabRow
from chartlake.tasks.clinical.labs.grammar import IS_REFERENCE


def settle_bounds(rows: Sequence[LabRow]) -> None:
    """In rows whose value may be a range, gives each bound or span the role of the column that it is in."""
    tables: dict[int | None, list[LabRow]] = {}
    for row in rows:
        if row.rows[0].table is not None and row.has("value") and not any(p.column.heading for p in row.pieces):
            tables.setdefault(row.rows[0].table, []).append(row)
    for own in tables.values():
        unsure = {row for row in own if all(map(_is_bound, row.of_role("value")))}
        sure = [row for row in own if row not in unsure and row.has("reference")]
        if not sure:
            continue
        places = {role: median(row.of_role(role)[0].cell.middle for row in sure) for role in ("value", "reference")}
        for row in unsure:
            row.pieces = [_by_place(piece, places) for piece in row.pieces]


def _is_bound(piece: AssignedCell) -> bool:
    return bool(IS_REFERENCE.fullmatch(piece.text.text))


def _by_place(piece: AssignedCell, places: dict[str, float]) -> AssignedCell:
    if piece.role not in places or not _is_bound(piece):
        return piece
    return piece.as_role(min(places, key=lambda role: abs(places[role] - piece.cell.middle)))
