"""Gives a table's columns their roles, from the headings over them."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from chartlake.tasks.clinical.page_text import BlockCell, BlockRow, TextCell
from chartlake.tasks.clinical.terms import Terms
from chartlake.tasks.clinical.text import Text

_LETTERS = re.compile(r"[^\W\d_]")
_NO_HEADING = re.compile(r"\d\.\d|。|: *\w|,[^,\t]*,[^,\t]*,")
_BRACKETED = re.compile(r"\([^()\t]*\)")
_LONGEST_HEADER = 240
_LEAST_KNOWN = 0.55
"""The share of a header's letters that known headings must cover, unless most of its cells have one."""


@dataclass(frozen=True, slots=True)
class Column:
    """A table's column: what it holds, and how far its heading reaches."""

    role: str
    left: float
    right: float
    panel: int = 0
    """Counts up where the roles begin again, so that one row holds two records."""
    heading: Text = field(default_factory=Text, compare=False)
    """All that is printed as its heading."""
    other_roles: tuple[str, ...] = ()
    """What else its heading names: `directions` for "Dose and route"."""
    table: int | None = None
    """The page's table that the heading is a cell of."""
    places: range = range(0)
    """That table's columns under the heading."""


def read_headings(
    rows: Sequence[BlockRow], position: int, headings: Terms[str], ignored: re.Pattern[str] | None = None
) -> tuple[list[Column], int]:
    """The columns that a row heads, if it is made of headings, and how many rows their headings take.

    What `ignored` matches may stand among the headings, and heads a column of the role `unknown`.
    """
    row = rows[position]
    columns = _columns_of(row, headings, ignored)
    if not columns:
        return [], 0
    height = 1
    # Headings wrap, come in two languages or two levels, or sink into the next row where the paper bends.
    for above, below in zip(rows[position : position + 2], rows[position + 1 : position + 3], strict=False):
        step = (below.y - above.last_y) / row.height
        more = _columns_of(below, headings, ignored) if -1 < step < (2.6 if row.table == below.table else 1.7) else []
        if not more or are_of_two_tables(above, below):
            break
        if len(columns) == 1 and len(more) > 1 and step > 1.2:
            return [], 0  # A caption such as "Results".
        columns = merged(columns, more)
        height += 1
    return in_panels(columns), height


def are_of_two_tables(one: BlockRow, other: BlockRow) -> bool:
    return one.table is not None and other.table is not None and one.table != other.table


def merged(upper: Sequence[Column], lower: Sequence[Column]) -> list[Column]:
    """The columns of two rows of headings. Where one heading stands over several, those below say more."""
    columns, placed = list(lower), []
    for top in upper:
        under = [index for index, column in enumerate(columns) if _is_over(top, column)]
        for index in under:
            column = columns[index]
            is_top_surer = column.role == "unknown" or (len(under) == 1 and top.role != "unknown")
            role = top.role if is_top_surer and len(upper) > 1 else column.role
            columns[index] = replace(column, role=role, heading=Text.join([top.heading, column.heading], " "))
        placed += [] if under else [top]
    return sorted([*columns, *placed], key=lambda column: column.left)


def _is_over(top: Column, column: Column) -> bool:
    if top.table is not None and top.table == column.table:
        return _share(top.places, column.places)
    return top.left < column.right and column.left < top.right


def _share(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def columns_over(cell: BlockCell, row: BlockRow, columns: Sequence[Column]) -> list[Column]:
    """The columns whose headings stand over the cell in its own table."""
    own = (column for column in columns if row.table is not None and column.table == row.table)
    return [column for column in own if _share(column.places, cell.columns)]


def is_under_another(piece: TextCell, own: Sequence[Column], columns: Sequence[Column]) -> bool:
    """Whether the piece reaches under a heading that is not its cell's, as when a scan's rules are found badly."""
    others = (column for column in columns if column not in own)
    return any(piece.gap_to(other.left, other.right) < -0.3 * piece.height for other in others)


def nearest_column(cell: TextCell, columns: Sequence[Column]) -> Column:
    """The cell's column. Text that runs on under later headings belongs to the first that it lies under."""
    under = [column for column in columns if cell.gap_to(column.left, column.right) < 0]
    if under:
        return under[0]

    def distance(column: Column) -> float:
        # Most columns are set flush left, so a cell is likelier right of its heading than left of it.
        return cell.gap_to(column.left, column.right) * (1 if cell.left > column.left else 1.5)

    return min(columns, key=distance)


def column_under(role: str, cell: BlockCell, row: BlockRow) -> Column:
    """The column that the whole cell heads."""
    left, right = min(piece.left for piece in cell.pieces), max(piece.right for piece in cell.pieces)
    return Column(role, left, right, heading=cell.text, table=row.table, places=cell.columns)


def _columns_of(row: BlockRow, headings: Terms[str], ignored: re.Pattern[str] | None) -> list[Column]:
    whole = row.text
    if len(whole) > _LONGEST_HEADER:
        return []
    text = ignored.sub(_blank, whole.text) if ignored else whole.text
    text = _BRACKETED.sub(_blank, text)
    hits = [] if _NO_HEADING.search(text) else list(headings.find(text))
    if not hits:
        return []
    starts = list(accumulate((len(cell.text) + 1 for cell in row.cells), initial=0))
    spans: list[tuple[int, int, list[str]]] = []
    for hit in hits:
        between = text[spans[-1][1] : hit.start] if spans else "\t"
        cell = row.cells[bisect_right(starts, hit.start) - 1]
        # Two headings that stand close are read as one line, but "Dose / Route" and "结果 Result" head one column.
        is_next = between == " " and len(cell.lines) == 1 and hit.entry != spans[-1][2][-1]
        if "\t" in between or (is_next and (row.table is None or len(cell.columns) > 1 or len(cell.pieces) > 1)):
            spans.append((hit.start, hit.end, [hit.entry]))
        else:
            spans[-1] = (spans[-1][0], hit.end, [*spans[-1][2], hit.entry])
    if row.table is None and len(row.pieces) < min(len(spans), 3) and len(spans) < 4:
        return []  # A title such as "Medication Schedule".
    covered = sum(len(_LETTERS.findall(text[hit.start : hit.end])) for hit in hits)
    are_most_named = len(spans) >= max(3, 0.6 * len(row.cells)) and not re.search(r"\d", text)
    if covered < (0.35 if are_most_named else _LEAST_KNOWN) * len(_LETTERS.findall(text)):
        return []
    return sorted(_placed(row, whole, spans, starts), key=lambda column: column.left)


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _placed(row: BlockRow, text: Text, spans: list[tuple[int, int, list[str]]], starts: list[int]) -> Iterator[Column]:
    reaches = [range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1)) for start, end, _ in spans]
    for (start, end, roles), reach in zip(spans, reaches, strict=True):
        first, last = row.cells[reach[0]], row.cells[reach[-1]]
        column = column_under(roles[0], first, row)
        if len(reach) > 1 or sum(reach[0] in other for other in reaches) > 1:
            heading, places = text[start:end], range(first.columns.start, last.columns.stop)
            column = replace(column, left=heading.left, right=heading.right, heading=heading, places=places)
        yield replace(column, other_roles=tuple(role for role in roles[1:] if role != roles[0]))
    for index, cell in enumerate(row.cells):
        if not any(index in reach for reach in reaches):
            yield column_under("unknown", cell, row)


def in_panels(columns: Sequence[Column]) -> list[Column]:
    """The columns with their panel numbers.

    A new panel starts where the first heading comes again and more headings repeat after it.
    """
    placed: list[Column] = []
    panel, seen = 0, set[str]()
    for index, column in enumerate(columns):
        rest = {other.role for other in columns[index:]}
        is_opener = column.role in (columns[0].role, "name", "number") and column.role in seen - {"unknown", "other"}
        if (is_opener and len(rest & seen - {"unknown", "other"}) >= 2) or (
            column.role == "name" and {"name", "value"} <= seen & rest
        ):
            panel, seen = panel + 1, set()
        # A last column headed "Lab" or "Description" is not the name again.
        role = "other" if column.role == "name" and {"name", "value"} <= seen else column.role
        seen.add(role)
        placed.append(replace(column, role=role, panel=panel))
    return placed
