"""The row of headings over a table, and the columns that it gives."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from chartlake.tasks.clinical.page_text import TextCell, TextRow
from chartlake.tasks.clinical.terms import Terms
from chartlake.tasks.clinical.text import squash

_LETTERS = re.compile(r"[^\W\d_]")


@dataclass(frozen=True, slots=True)
class Column:
    """A table's column: what it holds, and how far its heading reaches."""

    role: str
    left: float
    right: float
    panel: int = 0
    """The number of its table, from the left, where several stand side by side."""


def read_headings(rows: Sequence[TextRow], position: int, headings: Terms[str]) -> tuple[list[Column], int]:
    """The columns that a row heads, if it is made of headings, and how many rows their headings take."""
    row = rows[position]
    columns = list(_known_columns(row, headings))
    if not columns:
        return [], 0
    height = 1
    # Headings wrap, come in two languages, or sink into the next row where the paper bends.
    for below in rows[position + 1 : position + 3]:
        more = list(_known_columns(below, headings)) if below.y - row.y < 2.2 * row.height else []
        if not more:
            break
        if len(row.cells) == len(columns) == 1 and len(more) > 1 and below.y - row.y > 1.2 * row.height:
            return [], 0  # A caption such as "Results".
        columns, more = (more, columns) if len(more) > len(columns) else (columns, more)
        columns += [new for new in more if not any(new.left < old.right and old.left < new.right for old in columns)]
        height += 1
    unknown = [
        cell
        for cell in max(rows[position : position + height], key=lambda own: len(own.cells)).cells
        if all(cell.gap_to(column.left, column.right) > 0 for column in columns)
    ]
    columns += [Column("unknown", cell.left, cell.right) for cell in unknown]
    return _in_panels(sorted(columns, key=lambda column: column.left)), height


def nearest_column(cell: TextCell, columns: Sequence[Column]) -> Column:
    """The cell's column. Text that runs on under later headings belongs to the first that it lies under."""
    under = [column for column in columns if cell.gap_to(column.left, column.right) < 0]
    if under:
        return under[0]

    def distance(column: Column) -> float:
        # Most columns are set flush left, so a cell is likelier right of its heading than left of it.
        return cell.gap_to(column.left, column.right) * (1 if cell.left > column.left else 1.5)

    return min(columns, key=distance)


def _known_columns(row: TextRow, headings: Terms[str]) -> Iterator[Column]:
    text = row.text.text
    if len(text) > 160 or re.search(r"\d\.\d|[:,。]\s*\w", text):
        return
    hits = list(headings.find(text))
    covered = sum(len(_LETTERS.findall(text[hit.start : hit.end])) for hit in hits)
    if not hits or covered < 0.55 * len(_LETTERS.findall(text)):
        return
    previous = None
    for hit in hits:
        heading = row.text[hit.start : hit.end]
        between = text[previous.end : hit.start] if previous else "\t"
        # "Result (mg/dL)", "结果 Result" and "Test Method" each head one column.
        is_same = previous and "\t" not in between and (previous.entry == hit.entry or squash(between) == "(")
        if not is_same:
            yield Column(hit.entry, heading.left, heading.right)
        previous = hit


def _in_panels(columns: list[Column]) -> list[Column]:
    """The columns with their panel numbers.

    A new panel starts where the first heading comes again and more headings repeat after it.
    """
    placed: list[Column] = []
    panel, seen = 0, set[str]()
    for index, column in enumerate(columns):
        rest = {other.role for other in columns[index:]}
        is_opener = column.role in (columns[0].role, "name", "number") and column.role in seen
        if (is_opener and len(rest & seen - {"unknown", "other"}) >= 2) or (
            column.role == "name" and {"name", "value"} <= seen & rest
        ):
            panel, seen = panel + 1, set()
        # A last column headed "Lab" or "Description" is not the name again.
        role = "other" if column.role == "name" and {"name", "value"} <= seen else column.role
        seen.add(role)
        placed.append(Column(role, column.left, column.right, panel))
    return placed
