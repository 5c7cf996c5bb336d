"""Joins the parts of a table that runs over a page break."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from rapidfuzz import fuzz

from chartlake.records.structure import Cell
from chartlake.tasks.structure.tables.grid import cells_by_row, column_count
from chartlake.tasks.structure.wording import is_column_name, is_value, joint, squeezed

Extent = tuple[float, float]
_SLACK = 0.008


class OpenTable:
    """A table that reached the foot of its page. Only its header and latest part are ever compared."""

    def __init__(self, cells: list[Cell]) -> None:
        self.cells = cells
        self._header = [cell for cell in cells if cell.is_header]
        self._latest = list(cells)
        self._row_count = len(cells_by_row(cells))

    @property
    def has_groups(self) -> bool:
        """Whether some of its rows only name the group of rows below."""
        return 1 in Counter(cell.row for cell in self._latest if cell.text).values()

    def take(self, cells: Sequence[Cell], lone: Sequence[Cell]) -> list[Cell] | None:
        """Appends the cells if they continue the table, and returns those that only repeat its header.

        `lone` is the text between the two parts. Above a repeated header, it heads a table of its own.
        """
        depth = self._repeated_rows(cells)
        repeated, body = [c for c in cells if c.row < depth], [c for c in cells if c.row >= depth]
        if not depth and (self._has_own_header(cells) or not self._is_same_kind_of_data(cells)):
            return None
        same_shape = column_count(cells) == column_count(self._latest)
        without_boxes = not any(cell.bbox for cell in cells)
        places = self._places(cells)
        if places is None and same_shape and (depth or without_boxes):
            places = [float(column) for column in range(column_count(cells))]
        if places is None or not body or (depth and any(cell.page_number == body[0].page_number for cell in lone)):
            return None
        for cell in lone:
            self._append_lone(cell)
        self._append(body, depth, places)
        return repeated

    def _repeated_rows(self, cells: Sequence[Cell]) -> int:
        ours = self._header or [cell for cell in self.cells[:30] if cell.row == 0 and not is_value(cell.text)]
        depth = max((cell.row + 1 for cell in ours), default=0)
        theirs = [cell for cell in cells if cell.row < depth]
        texts = [squeezed("".join(cell.text for cell in part)) for part in (ours, theirs)]
        # A row of results must never be dropped for looking like the first.
        is_same = fuzz.ratio(*texts) >= 75 if self._header else texts[0] == texts[1]
        has_data = any(is_value(cell.text) or cell.row + cell.row_span > depth for cell in theirs)
        return depth if is_same and not has_data else 0

    def _has_own_header(self, cells: Sequence[Cell]) -> bool:
        """Whether the cells start with a header, and so are another table.

        A first row without numbers may be only a result in words, if this table has such rows too.
        """
        if sum(is_column_name(cell.text) for cell in cells if cell.row == 0) >= 2:
            return True
        # No column is named by a serial number, or by one of its own entries.
        entries = {(cell.column, cell.text) for cell in cells if not cell.is_header and cell.text}
        if cells[0].text.isdigit() or any((cell.column, cell.text) in entries for cell in cells if cell.is_header):
            return False
        rows = [list(row) for _, row in groupby((c for c in self._latest if not c.is_header), lambda c: c.row)]
        # The first cell may be the row's serial number.
        in_words = any(len(row) > 1 and not any(is_value(cell.text) for cell in row[1:]) for row in rows)
        return any(cell.is_header for cell in cells) and not in_words

    def _is_same_kind_of_data(self, cells: Sequence[Cell]) -> bool:
        shares = [_value_share([cell for cell in part if not cell.is_header]) for part in (self._latest, cells)]
        ours, theirs = ({(cell.column, cell.text) for cell in part if cell.text} for part in (self._latest, cells))
        return (
            len(cells_by_row(cells)) < 3
            or len(ours & theirs) >= 2
            or len(self._latest) < 12
            or (shares[0] > 0.1) == (shares[1] > 0.1)
            or min(shares) > 0.03
        )

    def _places(self, cells: Sequence[Cell]) -> list[float] | None:
        """Our column for each of theirs, x.5 for one between ours. Facing pages and scans are shifted sideways."""
        ours, theirs = _extents(self._latest), _extents(cells)
        if len(ours) < 2 or len(theirs) < 2:
            return None
        best: tuple[float, dict[int, float]] | None = None
        for shift in (0.0, ours[min(ours)][0] - theirs[min(theirs)][0]):
            if abs(shift) > 0.08:
                continue
            matches = {column: _match((low + shift, high + shift), ours) for column, (low, high) in theirs.items()}
            places = {column: place for column, (place, _) in matches.items()}
            met = sum(place.is_integer() for place in places.values())
            score = sum(fit for _, fit in matches.values())
            in_order = all(a < b for a, b in pairwise(places[column] for column in sorted(places)))
            is_enough = met >= max(2, len(theirs) - 1, 0.5 * len(ours))
            if in_order and is_enough and (best is None or score > best[0]):
                best = score, places
        if best is None or any(cell.text and cell.column not in best[1] and cell.column_span == 1 for cell in cells):
            return None
        return [best[1].get(column, -1.0) for column in range(column_count(cells))]

    def _append_lone(self, cell: Cell) -> None:
        extents, row = _extents(self._latest), self._row_count
        left = cell.bbox[0] if cell.bbox else 0.0
        column = min(extents, key=lambda column: abs(extents[column][0] - left), default=0)
        above = [c for c in self._latest if (c.row + c.row_span, c.column) == (row, column) and c.text]
        if above and cell.text[0] in "(（":
            above[0].text += joint(above[0].text, cell.text)[1] + cell.text
        else:
            self.cells.append(replace(cell, row=row, column=column))
            self._row_count += 1

    def _append(self, body: list[Cell], depth: int, places: list[float]) -> None:
        added = [place for place in places if not place.is_integer()]

        def renumbered(place: float) -> int:
            return int(place + 0.5) + sum(new < place for new in added)

        if added:
            for cell in self.cells:
                last = renumbered(cell.column + cell.column_span - 1)
                cell.column = renumbered(cell.column)
                cell.column_span = last - cell.column + 1
        offset = self._row_count - depth
        self._row_count = offset + len(cells_by_row(body))
        self._latest = []
        for row in cells_by_row(body)[depth:]:
            free = 0
            for cell in row:
                known = [p for p in places[cell.column : cell.column + cell.column_span] if p != -1]
                if known or cell.text:
                    column = max(renumbered(known[0]), free) if known else free
                    free = max(renumbered(known[-1]) if known else 0, column) + 1
                    moved = replace(cell, row=cell.row + offset, column=column, column_span=free - column)
                    self._latest.append(replace(moved, is_header=False))
        self.cells += self._latest


def _value_share(cells: Sequence[Cell]) -> float:
    return sum(is_value(cell.text) for cell in cells) / max(len(cells), 1)


def _extents(cells: Sequence[Cell]) -> dict[int, Extent]:
    extents: dict[int, Extent] = {}
    for cell in cells:
        if cell.bbox and cell.column_span == 1:
            low, high = extents.get(cell.column, (1.0, 0.0))
            extents[cell.column] = min(low, cell.bbox[0]), max(high, cell.bbox[2])
    return extents


def _match(extent: Extent, columns: dict[int, Extent]) -> tuple[float, float]:
    low, high = extent
    overlaps = {column: min(high, right) - max(low, left) for column, (left, right) in columns.items()}
    best = max(overlaps, key=lambda column: overlaps[column])
    if overlaps[best] > -_SLACK:
        return float(best), overlaps[best]
    before = max((column for column, (left, _) in columns.items() if left < low), default=-1)
    is_empty_column = before + 1 not in columns and before + 1 < max(columns)
    return before + (1.0 if is_empty_column else 0.5), 0.0
