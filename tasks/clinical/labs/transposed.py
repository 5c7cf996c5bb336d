"""Lab tables with a test in each column and a date in each row."""

import re
from collections.abc import Sequence
from dataclasses import replace

from chartlake.tasks.clinical.headings import Column, column_under, columns_over, nearest_column
from chartlake.tasks.clinical.labs.cells import RANGE_LABEL, cell_pattern, is_lab_unit, is_unit, read_value
from chartlake.tasks.clinical.labs.columns import AssignedCell
from chartlake.tasks.clinical.labs.entry import LabRow
from chartlake.tasks.clinical.labs.grammar import IS_REFERENCE
from chartlake.tasks.clinical.labs.header import MOMENT, unit_of
from chartlake.tasks.clinical.names import identify_test
from chartlake.tasks.clinical.page_text import BlockCell, BlockRow
from chartlake.tasks.clinical.vocabulary import Vocabulary

_UNITS_ROW = re.compile(cell_pattern("unit_label"))
_RANGES_ROW = re.compile(rf"{RANGE_LABEL.pattern}|(?i:range|ref(?:erence)?|normal|target)\b")


def read_transposed(rows: Sequence[BlockRow], position: int, vocabulary: Vocabulary) -> tuple[list[LabRow], int]:
    """The results under a row of tests' names, and how many rows the table takes."""
    head = rows[position]
    if len(head.cells) < 2 or any(read_value(cell.text) for cell in head.cells):
        return [], 0
    known = [_is_test(cell, vocabulary) for cell in head.cells]
    is_log = sum(known) < max(2, len(known) / 2)
    if is_log:
        # A clinic's log has few tests among its columns, and there a drug's name heads its doses.
        known = [is_test and not _is_drug(cell, vocabulary) for is_test, cell in zip(known, head.cells, strict=True)]
        if known[0] or not any(known):
            return [], 0
    columns = [column_under("value", cell, head) for cell in head.cells]
    stub = None if known[0] else columns[0]
    shared = {
        column: [AssignedCell(piece, replace(column, role="name")) for piece in cell.pieces]
        for column, cell, is_test in zip(columns, head.cells, known, strict=True)
        if column is not stub and (is_test or not is_log) and not vocabulary.columns["lab"].get(cell.text.text)
    }
    results: list[tuple[Column, BlockRow, list[AssignedCell]]] = []
    end = position + 1
    while end < len(rows) and 0 < rows[end].y - rows[end - 1].last_y < 4 * head.height:
        row = rows[end]
        label = row.cells[0] if _is_label(row, stub, columns) else None
        placed = {
            cell: nearest_column(cell.pieces[0], columns_over(cell, row, columns) or columns)
            for cell in row.cells
            if cell is not label
        }
        role = _role(label, [cell for cell, column in placed.items() if column in shared or not is_log])
        if is_log and role in ("dated", "value") and not (label and MOMENT.match(label.text.text)):
            break
        if not role or (label and _is_test(label, vocabulary)):
            break
        values: dict[Column, list[AssignedCell]] = {}
        for cell, column in placed.items():
            own = replace(column, role=role, heading=label.text) if label else replace(column, role=role)
            pieces = [AssignedCell(piece, own) for piece in cell.pieces]
            if column in shared and role in ("unit", "reference"):
                shared[column] += pieces
            elif column in shared:
                values.setdefault(column, []).extend(pieces)
        results += [(column, row, pieces) for column, pieces in values.items()]
        end += 1
    found = [
        LabRow([*shared[column], *pieces], [row], is_headed=True, is_transposed=True) for column, row, pieces in results
    ]
    return (found, end - position) if found else ([], 0)


def _is_test(cell: BlockCell, vocabulary: Vocabulary) -> bool:
    return any(identify_test(text.text, vocabulary) for text in (cell.text, cell.lines[0][0].text))


def _is_drug(cell: BlockCell, vocabulary: Vocabulary) -> bool:
    return any(vocabulary.drugs.find(cell.text.text)) and not is_lab_unit(unit_of(cell.text).text)


def _is_label(row: BlockRow, stub: Column | None, columns: Sequence[Column]) -> bool:
    first = row.cells[0].pieces[0]
    return (
        nearest_column(first, columns) is stub
        if stub
        else first.right < columns[0].left - first.height and not read_value(first.text)
    )


def _role(label: BlockCell | None, cells: Sequence[BlockCell]) -> str | None:
    """What a row's cells hold. None if the row is not of the table."""
    text = label.text.text if label else ""
    if not cells:
        return None
    if _UNITS_ROW.match(text) or all(is_unit(cell.text.text) for cell in cells):
        return "unit"
    if _RANGES_ROW.match(text) or (
        all(IS_REFERENCE.fullmatch(cell.text.text) for cell in cells) and not MOMENT.search(text)
    ):
        return "reference"
    if 2 * sum(bool(read_value(cell.text)) for cell in cells) < len(cells):
        return None
    return "dated" if label and not re.fullmatch(cell_pattern("value_label"), text) else "value"
