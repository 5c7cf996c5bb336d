"""Gives each piece of a lab table's row its role, from the heading over its cell and from what it holds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from chartlake.tasks.clinical.headings import Column, columns_over, is_under_another
from chartlake.tasks.clinical.labs.cells import (
    ANTIBIOTIC,
    FULL_DATE,
    HAS_WORD,
    MIC_WITH_VERDICT,
    RANGE_LABEL,
    Kind,
    is_unit,
    read_rest,
    read_value,
)
from chartlake.tasks.clinical.labs.grammar import HAS_BOUND, IS_FLAG, IS_REFERENCE, IS_UNIT, IS_VALUE, TOKEN, VALUE
from chartlake.tasks.clinical.labs.header import RESULT_ROLES
from chartlake.tasks.clinical.page_text import BlockCell, BlockRow, TextCell
from chartlake.tasks.clinical.text import Text

_MISREAD_SIGN = re.compile(r"(?:[阴阳]性)?\(?(?:[1-4]?[十+]{1,4}|[-一士土])\)?")
_MISREAD_GAS = re.compile(r"(?i)(?:[ps][av]?|p[av]?c|tc)02|hc03-?")
_LEADER = re.compile(
    r"(?<![.…_])(?<![.…_] )[.…_](?: ?[.…_]){2,}+|^[:=](?: |$)"
    r"|(?<![-·])[-·]{4,}+(?= )|^[.…]{1,2} (?=[^\W\d])"
)
_SPACED_RANGE = re.compile(r"\(? ?[\d.,]+ (?:-{1,2}|~|to) [\d.,]+ ?\)?|[<>≤≥]=? [\d.,]+")
_ROW_NUMBER_OR_CODE = re.compile(r"[.、)*]*+\d++(?:-\d)?[.、)*]*+")
_STARTS_AS_RESULT = re.compile(rf"(?:{VALUE})(?![^\W\d]|-)")
_IS_DATE = re.compile(FULL_DATE)
MISREAD_ICON = re.compile(r"^(?:[个中小十t†丨①⊕]|[01] (?![-~.]))\s*(?=[<>]?\d)")
"""What OCR makes of an arrow before a number."""
_MOST_TOKENS = 18
_LONGEST_PIECE = 200


@dataclass(frozen=True, slots=True)
class AssignedCell:
    """A cell of a lab table, or a part of one, with the column that it was given to."""

    cell: TextCell
    column: Column
    is_cut: bool = False
    """Whether it was read as one with the text before it, with not even a space between."""

    @property
    def role(self) -> str:
        return self.column.role

    @property
    def text(self) -> Text:
        return self.cell.text

    def as_role(self, role: str) -> "AssignedCell":
        return replace(self, column=replace(self.column, role=role))


def by_headings(row: BlockRow, columns: Sequence[Column]) -> list[AssignedCell]:
    """The row's pieces, each in the column whose heading stands over its cell.

    Under several headings or none, a piece goes where it stands and suits best.
    """
    placed: list[AssignedCell] = []
    spanning = [cell for cell in row.from_above if len(cell.columns) == 1]
    for cell in sorted([*row.cells, *spanning], key=lambda cell: cell.columns.start):
        over = columns_over(cell, row, columns)
        own = []
        for piece, is_labelled in _pieces(cell):
            if is_labelled:
                own.append(AssignedCell(piece, Column("labelled", piece.left, piece.right, (over or columns)[0].panel)))
            elif len(over) == 1 and _is_under(piece, over[0], columns):
                own.append(AssignedCell(piece, over[0]))
            else:
                own += _by_place(piece, columns)
        for each in own:
            if (
                placed
                and each.column.panel > placed[-1].column.panel
                and "/" in each.text.text
                and is_unit(each.text.text)
            ):
                # A last column of units often has no heading.
                placed.append(replace(each, column=placed[-1].column).as_role("unit"))
            elif cell not in spanning or each.role not in RESULT_ROLES:
                placed.append(each)
    return placed


def _is_under(piece: TextCell, column: Column, columns: Sequence[Column]) -> bool:
    """Whether the piece keeps to its cell's column. One that suits it badly may lie under the next heading."""
    is_across = is_under_another(piece, [column], columns)
    return not is_across or (column.role != "name" and _misfit(piece.text.text, column.role) == 0)


def _by_place(piece: TextCell, columns: Sequence[Column]) -> list[AssignedCell]:
    touched = sum(piece.gap_to(column.left, column.right) < 1.5 * piece.height for column in columns)
    tokens = [match.span() for match in TOKEN.finditer(piece.text.text)] if touched > 1 else []
    if 1 < len(tokens) <= _MOST_TOKENS and not _IS_DATE.match(piece.text.text):
        parts = _cheapest_split(piece, tokens, columns)
        # A long name, or a note, runs on under the heading of the results.
        is_words = parts[0].role == "name" and any(p.role in RESULT_ROLES and not read_value(p.text) for p in parts)
        return [AssignedCell(piece, parts[0].column)] if is_words and not re.search(r"\d$", piece.text.text) else parts
    costs = _costs(piece, columns, columns)
    return [AssignedCell(piece, columns[costs.index(min(costs))])]


def _pieces(cell: BlockCell) -> Iterator[tuple[TextCell, bool]]:
    """The cell's pieces, each with whether it is a range that has a label of its own."""
    for line in cell.lines:
        is_awaited = False
        for whole in _with_ranges_whole(line):
            for text in filter(None, (part.strip() for part in whole.text.split(_LEADER))):
                label = RANGE_LABEL.match(text.text)
                piece = whole if len(text) == len(whole.text) else whole.part(text)
                yield _restored(piece), is_awaited or label is not None
                is_awaited = label is not None and label.end() == len(text)


def _with_ranges_whole(line: Sequence[TextCell]) -> list[TextCell]:
    """The pieces, with each range that wide gaps have cut in three as one again."""
    pieces: list[TextCell] = []
    for piece in line:
        pieces.append(piece)
        for count in (3, 2):
            last = pieces[-count:]
            text = Text.join((each.text for each in last), " ") if len(last) == count else Text()
            if _SPACED_RANGE.fullmatch(text.text):
                pieces[-count:] = [last[0].part(text)]
    return pieces


def by_contents(row: BlockRow) -> list[AssignedCell]:
    """The row's pieces with the roles that their looks and order give: a name, a value, and what belongs to them."""
    cells = row.cells
    if row.table is None:
        cells = [BlockCell(range(0), [[piece]]) for piece in _with_ranges_whole(row.pieces)]
    pieces = [(cell, *each) for cell in cells for each in _pieces(cell)]
    placed: list[AssignedCell] = []
    panel, roles = 0, set[str]()
    name_cell = None
    for index, (cell, piece, is_labelled) in enumerate(pieces):
        later = [other for own, other, _ in pieces[index + 1 : index + 6] if own is not cell]
        role = "labelled" if is_labelled else _role_of(piece, roles, later)
        if role == "name" and "value" in roles:
            panel, roles = panel + 1, set()
        elif cell is name_cell and role == "comment":
            role = "name"
        name_cell = cell if role == "name" else name_cell
        roles.add(role)
        placed.append(AssignedCell(piece, Column(role, piece.left, piece.right, panel)))
    return placed


def _role_of(piece: TextCell, roles: set[str], later: Sequence[TextCell]) -> str:
    text = piece.text.text
    if len(text) > _LONGEST_PIECE:
        return "comment"
    is_value, _, is_flag, is_reference = _looks(text)
    if _IS_DATE.match(text):
        return "date"
    if not roles & {"name", "value", "labelled"} and any(_is_result(other.text) for other in later):
        if (
            _ROW_NUMBER_OR_CODE.fullmatch(text)
            and HAS_WORD.search(later[0].text.text)
            and not _is_result(later[0].text)
        ):
            return "number"
        if HAS_WORD.search(text) and not is_reference and not (is_value and not text[0].isalpha()):
            return "flag" if is_flag and len(later) > 1 and not _is_result(later[0].text) else "name"
    if "value" in roles and later and _starts_panel(text, later[0]):
        return "name"
    if "name" in roles and "value" not in roles and MIC_WITH_VERDICT.fullmatch(text):
        return "value"
    if is_flag and not (text == "A" and "value" not in roles and not later):
        return "flag"
    if text == "S" and "value" in roles and (later or "reference" in roles):
        return "unit"
    if is_unit(text) and not is_value and ("name" in roles or "value" in roles or "/" in text or text == "%"):
        return "unit"
    is_number_ahead = any(_is_plain_number(other.text.text) for other in later[:3])
    if is_reference and ("value" in roles or is_number_ahead or text[0] in "(["):
        return "reference"
    if _is_result(piece.text):
        if "value" in roles and not re.search(r"\d", text):
            return (
                "verdict"
                if next(read_rest(piece.text), (None,))[0] is Kind.VERDICT and "unit" not in roles
                else "reference"
            )
        return "comment" if text == "-" and is_number_ahead else "value"
    if HAS_BOUND.search(text) and ("value" in roles or HAS_BOUND.match(text)):
        return "reference"
    if not HAS_WORD.search(text):
        return "value" if "name" in roles and "value" not in roles and re.search(r"\d", text) else "comment"
    if "value" in roles:
        return "name" if later and _is_plain_number(later[0].text.text) else "comment"
    if "name" in roles and not is_number_ahead and later and _STARTS_AS_RESULT.match(text):
        return "value"
    return "comment" if "labelled" in roles else "name"


def _starts_panel(text: str, following: TextCell) -> bool:
    """Whether it is the next test of the row, although it looks like a unit or its value like a range."""
    if text in ("K", "Mg"):
        return _is_plain_number(following.text.text)
    return bool(ANTIBIOTIC.search(text)) and _is_result(following.text)


def _is_result(text: Text) -> bool:
    parts = read_value(text if text.is_exact else text.without(MISREAD_ICON))
    return bool(parts) and (parts[-1].kind is not Kind.WORDS or any(part.kind is Kind.UNIT for part in parts))


def fits_columns(pieces: Sequence[AssignedCell]) -> bool:
    """Whether a row's name and numbers each stand in a column that suits them."""
    return all(
        piece.cell.gap_to(piece.column.left, piece.column.right) < 3 * piece.cell.height
        and (_misfit(piece.text.text, piece.role) < 2 or (piece.role in RESULT_ROLES and _is_result(piece.text)))
        for piece in pieces
        if piece.role in ("name", *RESULT_ROLES) or re.search(r"\d", piece.text.text) or piece is pieces[0]
        if not IS_FLAG.fullmatch(piece.text.text)
    )


def _restored(cell: TextCell) -> TextCell:
    """The cell with what OCR takes for look-alikes restored: plus and minus signs, and the O of a blood gas."""
    text = cell.text
    if text.is_exact or not (_MISREAD_SIGN.fullmatch(text.text) or _MISREAD_GAS.fullmatch(text.text)):
        return cell
    restored = text.text.translate(str.maketrans("十一士土0", "+-±±O"))
    return replace(cell, text=Text(restored, restored, text.origins))


def _cheapest_split(cell: TextCell, tokens: list[tuple[int, int]], columns: Sequence[Column]) -> list[AssignedCell]:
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
                    cheapest = cost, (AssignedCell(piece, near[index], is_cut), *rest)
        return cheapest

    return list(best(0, 0)[1])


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
    if role in RESULT_ROLES and _IS_DATE.match(text):
        return 1.0
    match role:
        case "name":
            return 0.0 if HAS_WORD.search(text) and not (is_value or is_reference) else 1.5
        case "value" | "dated" | "previous" | "limit":
            return 1.0 if is_reference else 0.0 if is_value else 1.0 if is_flag or is_unit else 2.0
        case "reference":
            return 0.0 if is_reference else 1.0 if is_value or is_unit or is_flag or HAS_BOUND.search(text) else 2.0
        case "unit":
            return 0.0 if is_unit else 1.0 if is_flag else 4.0 if is_value or is_reference else 1.9
        case "flag":
            return 0.0 if is_flag else 4.0 if is_unit or is_reference or text[0].isdigit() else 1.5
        case "number":
            return 0.0 if text.strip(".、*★").isdigit() else 4.0
        case "date":
            return 0.0 if _IS_DATE.match(text) else 2.0
        case "code":
            return 0.0 if text.isascii() else 3.0
    return 1.0


def _is_plain_number(text: str) -> bool:
    is_value, _, _, is_reference = _looks(text)
    return is_value and not is_reference and re.match(r"\W{0,2}\d", text) is not None
