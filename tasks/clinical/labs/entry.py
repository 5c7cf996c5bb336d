"""The cells of one test in a lab table, each with its role."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median

from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.labs.cells import (
    DATE,
    HAS_WORD,
    UNIT_LABEL,
    Kind,
    is_method,
    is_unit,
    read_rest,
    read_value,
)
from chartlake.tasks.clinical.labs.columns import AssignedCell
from chartlake.tasks.clinical.labs.grammar import HAS_BOUND, IS_FLAG, IS_REFERENCE, IS_VALUE
from chartlake.tasks.clinical.labs.header import RESULT_ROLES
from chartlake.tasks.clinical.labs.susceptibility import with_verdicts
from chartlake.tasks.clinical.page_text import BlockRow
from chartlake.tasks.clinical.text import HAN, Text, start_of_last_run, unwrap
from chartlake.tasks.clinical.vocabulary import pattern_of

GROUP = re.compile(pattern_of("test_group"), re.IGNORECASE)
_NAME_START = re.compile(
    rf"(?:[*★☆#△▲※•·●!»›▶►▸‣▪■◆◇○→†‡]\s*|>(?! ?\d)\s*|(?:[-+]|\(?[a-h]\))\s+"
    rf"|\d{{1,2}}(?:[.、)](?!\d)\s*|\s+(?=[{HAN}*★A-Za-zα-ω]|2[45])(?!(?i:OH|hydroxy|h(?:ou)?rs?\b)|羟|小时)))+"
)
_NAME_END = re.compile(r"(?<!\s)(?:\s*+[:.…_=↑↓*†‡]|\s++-+)+")
_IS_FILLER = re.compile(r"[-:.…_=/]+|(?i:n/a)|\W*以下[为為]?空白\W*")
_ROLES_BY_HEADING_ALONE = ("code", "number", "other", "labelled", "limit", "verdict")
_IS_DATE = re.compile(DATE)


def clean_name(name: Text) -> Text:
    start = _NAME_START.match(name.text)
    name = name[start.end() if start else 0 :]
    return name[: start_of_last_run(_NAME_END, name.text)].strip()


def printed_lines(pieces: Sequence[AssignedCell]) -> list[list[AssignedCell]]:
    lines: list[list[AssignedCell]] = []
    for piece in sorted(pieces, key=lambda piece: piece.cell.y):
        if lines and piece.cell.y - lines[-1][0].cell.y < 0.55 * piece.cell.height:
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return [sorted(line, key=lambda piece: piece.cell.left) for line in lines]


def line_texts(pieces: Sequence[AssignedCell]) -> list[Text]:
    return [Text.join((piece.text for piece in line), " ") for line in printed_lines(pieces)]


@dataclass(slots=True, eq=False)
class LabRow:
    """The cells of one test, which may come from several of the page's rows."""

    pieces: list[AssignedCell]
    rows: list[BlockRow]
    is_headed: bool = False
    """Whether it stands in the table that its headings belong to."""
    is_transposed: bool = False
    doubts: list[Reason] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.pieces = list(with_verdicts(list(_with_true_roles(self.pieces))))

    def take(self, other: "LabRow", role: str | None = None) -> None:
        self.pieces += [piece.as_role(role) if role and piece.role == "name" else piece for piece in other.pieces]
        self.rows += other.rows

    def of_role(self, *roles: str) -> list[AssignedCell]:
        return [piece for piece in self.pieces if piece.role in roles]

    def has(self, *roles: str) -> bool:
        return any(piece.role in roles for piece in self.pieces)

    @property
    def has_value(self) -> bool:
        return self.has(*RESULT_ROLES, "verdict")

    @property
    def top(self) -> float:
        return min(piece.cell.y for piece in self.pieces)

    @property
    def bottom(self) -> float:
        return max(piece.cell.y for piece in self.pieces)

    @property
    def height(self) -> float:
        return median(piece.cell.height for piece in self.pieces)

    @property
    def name(self) -> str:
        """All the text in the name's column."""
        return clean_name(unwrap(line_texts(self.of_role("name")))).text


def _with_true_roles(pieces: Sequence[AssignedCell]) -> Iterator[AssignedCell]:
    """Gives a piece the role that it plainly has, where its column has no heading or holds more than one thing."""
    values = [p for p in pieces if p.role in RESULT_ROLES and re.search(r"\w", p.text.text) and read_value(p.text)]
    has_range = any(HAS_BOUND.search(piece.text.text) for piece in pieces if piece.role in ("reference", "labelled"))
    is_named, is_unit_open = False, len(pieces) == 1
    for piece in pieces:
        text, role = piece.text.text, piece.role
        if _IS_FILLER.fullmatch(text) and not _is_minus_sign(piece, values, has_range=has_range):
            continue
        if UNIT_LABEL.match(text):
            role = "unit"
        elif role == "name":
            role = _role_after_name(piece, pieces[0]) if is_named else role
        elif role not in _ROLES_BY_HEADING_ALONE and not (role == "unit" and is_unit_open):
            role = _role_by_looks(piece, values, has_range=has_range)
        is_unit_open = role == "unit" and text.endswith("/")
        is_named |= role == "name" and bool(HAS_WORD.search(text))
        yield piece if role == piece.role else piece.as_role(role)


def _is_minus_sign(piece: AssignedCell, values: Sequence[AssignedCell], *, has_range: bool) -> bool:
    """Whether a dash means negative. Among numbers it is a leader, or stands for a test that was not done."""
    is_among_values = any(
        value.column == piece.column or value.role == "value" or value.text.text[-1].isdigit() for value in values
    )
    is_result = piece.role in RESULT_ROLES and not has_range and not is_among_values
    return piece.text.text == "-" and (piece.role == "reference" or is_result)


def _role_after_name(piece: AssignedCell, first: AssignedCell) -> str:
    text = piece.text.text
    if is_unit(text) and (len(text) > 2 or text in ("%", "fL", "pg", "秒")) and not re.search("[()]", text):
        return "unit"
    if IS_REFERENCE.fullmatch(text) and not text.endswith(("h", "H", "时")):
        return "reference"
    # A lone letter may end a name, and brackets may hold the specimen.
    if len(text) > 2 and piece.cell.left > first.cell.right and not text.startswith("("):
        return "flag" if IS_FLAG.fullmatch(text) else "other" if is_method(text) else "name"
    return "name"


def _role_by_looks(piece: AssignedCell, values: Sequence[AssignedCell], *, has_range: bool) -> str:
    text, role = piece.text.text, piece.role
    beside = [value for value in values if value.column == piece.column and value is not piece]
    if IS_FLAG.fullmatch(text):
        is_the_result = role in RESULT_ROLES and text.isalpha() and not values
        is_own = beside and (role == "dated" or (role == "previous" and beside[0].cell.left < piece.cell.left))
        return role if is_the_result or is_own else "flag"
    if role == "reference":
        is_aside = is_method(text) or [part.kind for part in read_rest(piece.text)] == [Kind.REMARK]
        if has_range and is_unit(text):
            return "unit"
        return "other" if has_range and is_aside and not re.search(r"[\d/%]", text) else role
    if is_unit(text) and not IS_VALUE.fullmatch(text):
        return "unit"
    if _IS_DATE.fullmatch(text):
        return role if beside else "date"
    if role in ("unit", "flag") and IS_REFERENCE.fullmatch(text) and not has_range:
        return "reference"
    if role == "unit" and (match := IS_VALUE.fullmatch(text)) and match["unit"] and " " in text and not is_unit(text):
        return "value"  # "SI units" heads whole results as well as units.
    if role == "value" and beside and piece.cell.right < beside[0].cell.left and not read_value(piece.text):
        # Words before a number in the result column are the end of a long name.
        return "name" if HAS_WORD.search(text) else "comment"
    return role
