"""Gives each piece of a lab table's rows to a column, by where it stands and what it looks like."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from statistics import median

from chartlake.tasks.clinical.headings import Column
from chartlake.tasks.clinical.labs.grammar import HAS_BOUND, IS_FLAG, IS_REFERENCE, IS_UNIT, IS_VALUE, TOKEN
from chartlake.tasks.clinical.page_text import TextCell, TextRow
from chartlake.tasks.clinical.text import Text
from chartlake.tasks.clinical.vocabulary import Vocabulary

HAS_WORD = re.compile(r"[^\W\d_]{2}|[A-Z\u3400-\u9fff]")
_MISREAD_SIGN = re.compile(r"(?:[阴阳]性)?\(?(?:[1-4]?[十+]{1,4}|[-一士])\)?")
_REFERENCE_LABEL = re.compile(
    r"(?i)(?:(?:参考|正常)(?:值|范围|区间)+|(?:ref(?:erence|\.)?|normal) (?:range|interval|values?))\s*+:?\s*(?=[^\s:])"
)
_MOST_TOKENS = 18


@dataclass(frozen=True, slots=True)
class AssignedCell:
    """A cell of a lab table, or a part of one, with the column that it was given to."""

    cell: TextCell
    column: Column
    row: TextRow
    is_cut: bool = False
    """Whether it was read as one with the text before it, with not even a space between."""


def lab_columns(columns: list[Column], rows: Sequence[TextRow]) -> list[Column]:
    """The columns if they are a lab table's, with a name column for each panel whose own heading was not read."""
    roles = {column.role for column in columns}
    if "value" not in roles and {"name", "reference"} <= roles and sum(c.role == "unknown" for c in columns) == 1:
        columns = [replace(column, role="value") if column.role == "unknown" else column for column in columns]
    elif "value" not in roles or not roles & {"name", "reference", "unit", "code"}:
        return []
    for panel in sorted({column.panel for column in columns}):
        own = [column for column in columns if column.panel == panel]
        if all(column.role != "name" for column in own):
            stand_in = [c for c in own if c.role in ("unknown", "code") and c.left < own[-1].left][:1]
            left = min((row.cells[0].left for row in rows[:6]), default=0.0)
            name = replace(stand_in[0], role="name") if stand_in else Column("name", left, left + 0.03, panel)
            columns = [*(column for column in columns if column not in stand_in), name]
    return sorted(columns, key=lambda column: column.left)


def place_rows(rows: Sequence[TextRow], columns: list[Column]) -> list[AssignedCell]:
    """Gives each cell of the rows to a column.

    Headings are seldom as wide as their columns, so a first pass finds where each column's cells really lie.
    """
    pieces = [piece for row in rows for piece in place_row(row, columns)]
    results = {
        piece.row for piece in pieces if piece.column.role == "value" and IS_VALUE.fullmatch(piece.cell.text.text)
    }
    widened = []
    for column in columns:
        cells = [piece.cell for piece in pieces if piece.column is column and piece.row in results]
        if len(cells) >= max(2, len(results) // 3):
            left, right = median(cell.left for cell in cells), median(cell.right for cell in cells)
            is_near = left < column.right and column.left < right
            column = (
                replace(column, left=min(left, column.left), right=max(right, column.right))
                if is_near
                else replace(column, left=left, right=right)
            )
        widened.append(column)
    return [piece for row in rows for piece in place_row(row, widened)]


def place_row(row: TextRow, columns: Sequence[Column]) -> list[AssignedCell]:
    if label := _REFERENCE_LABEL.match(row.text.text):
        # Phone apps print the range on a line of its own, under the name.
        cell = row.cells[0].part(row.text[label.end() :])
        return [AssignedCell(cell, Column("reference", cell.left, cell.right, columns[0].panel), row)]
    pieces = []
    for cell in map(_with_signs, row.cells):
        touched = sum(cell.gap_to(column.left, column.right) < 1.5 * cell.height for column in columns)
        text = cell.text.text
        tokens = [match.span() for match in TOKEN.finditer(text)] if touched > 1 else []
        if 1 < len(tokens) <= _MOST_TOKENS:
            pieces += _cheapest_split(cell, tokens, columns, row)
        elif columns:
            whole = cell.part(cell.text)
            pieces.append(AssignedCell(whole, _cheapest_column(whole, columns), row))
    return pieces


def _with_signs(cell: TextCell) -> TextCell:
    """The cell with its plus and minus signs restored, which OCR takes for Chinese characters that look like them."""
    text = cell.text
    if text.is_exact or not _MISREAD_SIGN.fullmatch(text.text):
        return cell
    signs = text.text.translate(str.maketrans("十一士", "+-±"))
    return replace(cell, text=Text(signs, signs, text.origins))


def _cheapest_split(
    cell: TextCell, tokens: list[tuple[int, int]], columns: Sequence[Column], row: TextRow
) -> list[AssignedCell]:
    """The likeliest way to cut a line into cells. OCR reads neighbouring cells as one line where they are close."""
    text = cell.text.text
    near = [column for column in columns if cell.gap_to(column.left, column.right) < 4 * cell.height]

    @cache
    def part(first: int, last: int) -> tuple[TextCell, list[float]]:
        piece = cell.part(cell.text[tokens[first][0] : tokens[last][1]])
        return piece, _costs(piece, near, columns)

    @cache
    def best(first: int, leftmost: int) -> tuple[float, tuple[AssignedCell, ...]]:
        if first == len(tokens):
            return 0.0, ()
        joint = text[tokens[first][0] - 1 : tokens[first][0] + 1] if first else " "
        is_cut = re.fullmatch(r"[A-Za-z\d.-][A-Za-z\d.]", joint) is not None
        cheapest: tuple[float, tuple[AssignedCell, ...]] = (1e9, ())
        for index in range(leftmost, len(near)):
            for last in range(first, len(tokens)) if index + 1 < len(near) else [len(tokens) - 1]:
                rest_cost, rest = best(last + 1, index + 1)
                piece, costs = part(first, last)
                cost = rest_cost + costs[index] + (2.0 if is_cut else 0.5)
                if cost < cheapest[0]:
                    cheapest = cost, (AssignedCell(piece, near[index], row, is_cut), *rest)
        return cheapest

    return list(best(0, 0)[1])


def _cheapest_column(cell: TextCell, columns: Sequence[Column]) -> Column:
    costs = _costs(cell, columns, columns)
    return columns[costs.index(min(costs))]


def _costs(cell: TextCell, candidates: Sequence[Column], columns: Sequence[Column]) -> list[float]:
    """The cost of giving the cell to each of the candidates."""
    left, right, height, text = cell.left, cell.right, cell.height, cell.text.text
    covered = [
        (other, min((min(right, other.right) - max(left, other.left)) / height, 1.25))
        for other in columns
        if other.left < right and left < other.right
    ]
    return [
        max(cell.gap_to(column.left, column.right), 0) / height
        + 2 * sum(share for other, share in covered if other is not column)
        + _misfit(text, column.role)
        for column in candidates
    ]


@lru_cache(maxsize=4096)
def _looks(text: str) -> list[bool]:
    matches = IS_VALUE.fullmatch(text), IS_UNIT.fullmatch(text), IS_FLAG.fullmatch(text), IS_REFERENCE.fullmatch(text)
    return list(map(bool, matches))


@lru_cache(maxsize=8192)
def _misfit(text: str, role: str) -> float:
    """How badly the text suits a column of this role, as an extra distance in text heights."""
    is_value, is_unit, is_flag, is_reference = _looks(text)
    match role:
        case "name":
            return 0.0 if HAS_WORD.search(text) and not (is_value or is_reference) else 1.5
        case "value":
            return 1.0 if is_reference else 0.0 if is_value else 1.0 if is_flag or is_unit else 2.0
        case "reference":
            return 0.0 if is_reference else 1.0 if is_value or is_unit or is_flag or HAS_BOUND.search(text) else 2.0
        case "unit":
            return 0.0 if is_unit else 1.0 if is_flag else 4.0 if is_value or is_reference else 1.9
        case "flag":
            return 0.0 if is_flag else 4.0 if is_unit or is_reference or text[0].isdigit() else 1.5
        case "number":
            return 0.0 if text.strip(".、*★").isdigit() else 4.0
        case "code":
            return 0.0 if text.isascii() else 3.0
    return 1.0


def fits_columns(row: TextRow, columns: Sequence[Column]) -> bool:
    """Whether a row has a name and a value, and each of its cells stands in a column that suits it."""
    pieces = place_row(row, columns)
    is_placed = all(
        piece.cell.gap_to(piece.column.left, piece.column.right) < 3 * row.height
        and _misfit(piece.cell.text.text, piece.column.role) < 2
        for piece in pieces
    )
    return is_placed and {"name", "value"} <= {piece.column.role for piece in pieces}


def _is_plain_number(cell: TextCell) -> bool:
    return (
        bool(IS_VALUE.fullmatch(cell.text.text))
        and not IS_REFERENCE.fullmatch(cell.text.text)
        and cell.text.text[0].isdigit()
    )


def infer_columns(row: TextRow, vocabulary: Vocabulary) -> list[Column]:
    """The columns of a row that looks like a result though no heading says so: a name, a value, and a unit or range."""
    columns: list[Column] = []
    panel, roles, is_convincing = 0, set[str](), False
    for index, cell in enumerate(row.cells):
        text = cell.text.text
        value = IS_VALUE.fullmatch(text)
        following = row.cells[index + 1].text.text if index + 1 < len(row.cells) else ""
        if "name" not in roles:
            role = "name" if HAS_WORD.search(text) and not value else "number"
        elif not re.search(r"[\w+↑↓]", text) and "value" not in roles and IS_VALUE.fullmatch(following):
            continue
        elif IS_FLAG.fullmatch(text):
            role = "flag"
        elif IS_UNIT.fullmatch(text):
            role = "unit"
        elif IS_REFERENCE.fullmatch(text) and (
            "value" in roles or any(map(_is_plain_number, row.cells[index + 1 : index + 3]))
        ):
            role = "reference"
        elif value:
            role = "value" if "value" not in roles else "unknown" if re.match(r"\d", text) else "reference"
        elif "value" in roles and HAS_WORD.search(text) and IS_VALUE.fullmatch(following):
            role, panel, roles = "name", panel + 1, set()
        elif "value" in roles:
            role = "reference" if HAS_BOUND.search(text) else "other"
        elif HAS_WORD.search(text) and columns[-1].role == "name" and row.cells[index - 1].text.text.isupper():
            role, columns[-1] = "name", replace(columns[-1], role="code")
        else:
            role = "other"
        roles.add(role)
        columns.append(Column(role, cell.left, cell.right, panel))
        is_known = any(vocabulary.tests.get(other.text.text) for other in row.cells[:index])
        has_unit = "unit" in roles or (value is not None and "/" in (value["unit"] or ""))
        is_convincing |= "value" in roles and (has_unit + ("reference" in roles) + is_known >= 2)
    return columns if is_convincing else []
