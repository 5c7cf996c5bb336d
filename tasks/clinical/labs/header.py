"""The header of a lab table: which columns hold results, and of when."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from chartlake.tasks.clinical.headings import (
    Column,
    are_of_two_tables,
    column_under,
    columns_over,
    merged,
    read_headings,
)
from chartlake.tasks.clinical.labs.cells import DATE, TIME, cell_pattern, is_unit
from chartlake.tasks.clinical.labs.grammar import IS_VALUE
from chartlake.tasks.clinical.names import identify_test
from chartlake.tasks.clinical.page_text import BlockRow
from chartlake.tasks.clinical.text import Text
from chartlake.tasks.clinical.units import UNIT
from chartlake.tasks.clinical.vocabulary import Vocabulary

RESULT_ROLES = ("value", "dated", "previous")
"""The roles of columns that hold results. A `dated` column's heading says when they were measured."""

_MONTH_OR_YEAR = (
    r"(?<![\d.])(?:\d\d?/20\d\d|20\d\d ?年(?:度| ?\d\d? ?月)?"
    r"|(?<=\()20\d\d(?:\.\d\d?)?(?=\))|(?<=[^\W\d] )20\d\d(?:\.\d\d)?$)(?![\d./-])"
)
_DAY_AND_MONTH = r"(?<![\d.])(?:\d\d?/\d\d?|\d{4}[-/]\d\d|0\d-\d\d|1[0-2]-[0-3]\d|(?<=\()\d\d?[-.]\d\d(?=\)))(?![\d.])"
MOMENT = re.compile(rf"{DATE}|{_MONTH_OR_YEAR}|{_DAY_AND_MONTH}(?: ?{TIME})?|{TIME}|{cell_pattern('moment')}")
_AMONG_HEADINGS = re.compile(
    rf"(?<![^\t])(?:{MOMENT.pattern})[^\t]*|{MOMENT.pattern}|(?<![^\t ])(?=%|[^\s/]{{0,8}}/){UNIT}(?![^\t])"
)
EARLIER = re.compile(r"(?i)\b(?:prev|prior|last|earlier|former|old)|[上前]一?[次回]|[历歷]史|既往")
IS_TIME_LABEL = re.compile(cell_pattern("time_row"))
_IN_BRACKETS = re.compile(r"\(([^()]+)\)")
_MOST_ROWS = 6
_ROWS_FOR_A_WIDTH = 12


@dataclass(frozen=True, slots=True)
class Header:
    """A lab table's columns, and the rows that name them. That of a bill or a prescription has no columns."""

    columns: list[Column]
    rows: Sequence[BlockRow]

    @property
    def table(self) -> int | None:
        return self.rows[-1].table if self.rows else None

    def on_next_page(self) -> "Header":
        return Header([replace(column, table=None) for column in self.columns], [])


def read_header(rows: Sequence[BlockRow], position: int, vocabulary: Vocabulary) -> Header | None:
    """The header that starts at the row: headings, dates, or both, with the times and numbers printed under dates."""
    columns: list[Column] = []
    end = position
    while end < min(len(rows), position + _MOST_ROWS):
        row = rows[end]
        if columns and not -row.height < row.y - rows[end - 1].last_y < 3 * row.height:
            break
        dated = [column for column in columns if _is_moment(column.heading.text)]
        is_dated = len(dated) > 1
        # Rows of dates may be set off from the table that they head.
        if columns and not is_dated and are_of_two_tables(rows[end - 1], row):
            break
        more, height = read_headings(rows, end, vocabulary.columns["lab"], _AMONG_HEADINGS)
        if is_dated and IS_TIME_LABEL.fullmatch(row.cells[0].text.text):
            # Under the dates stand their times or specimen numbers, and beside them the other headings.
            beside = [column for column in more if column.left > dated[-1].right and column.role != "unknown"]
            columns, height = merged(_with_times(columns, row), beside), 1
        elif (
            more
            and not any(cell.text.text.isdigit() for cell in row.cells[1:])
            and (not columns or is_dated or len(more) > 1)
        ):
            columns = merged(columns, more) if columns else more
        elif dates := _dates(row, vocabulary, least=1 if columns else 2):
            columns, height = merged(columns, dates), 1
        else:
            break
        end += height
    roles = {column.role for column in columns}
    if (
        "value" not in roles
        and len(rows[position].cells) > 1
        and ("price" in roles or _heads_orders(rows, position, vocabulary))
    ):
        return Header([], rows[position : max(end, position + 1)])
    if len(columns) < 2:
        return None
    body = rows[end : end + _ROWS_FOR_A_WIDTH]
    columns = _with_names(_with_results(columns, body, vocabulary), body)
    return Header([_widened(column, body) for column in columns], rows[position:end]) if columns else None


def _heads_orders(rows: Sequence[BlockRow], position: int, vocabulary: Vocabulary) -> bool:
    columns, _ = read_headings(rows, position, vocabulary.columns["medication"])
    return any(column.role in ("dose", "directions") for column in columns)


def moment_of(column: Column) -> Text:
    """When a column's results were measured, if its heading says so."""
    heading = column.heading
    found = list(MOMENT.finditer(heading.text))
    if not found:
        return heading if column.role == "dated" else Text()
    return Text.join((heading.group(match) for match in found), " ")


def unit_of(heading: Text) -> Text:
    """The unit that a heading is, or gives in brackets."""
    if re.search("[/%]", heading.text) and is_unit(heading.text):
        return heading.strip("()[]")
    return next((heading.group(m, 1) for m in _IN_BRACKETS.finditer(heading.text) if is_unit(m[1])), Text())


def _is_moment(text: str) -> bool:
    return bool(MOMENT.match(text.lstrip("(")))


def _dates(row: BlockRow, vocabulary: Vocabulary, least: int) -> list[Column]:
    """The columns of a row that holds only dates or times, after a word or two of its own."""
    first, *others = (cell.text.text for cell in row.cells)
    count = sum(map(_is_moment, (first, *others)))
    # The last column may be one of units or ranges.
    dates = others[:-1] if count > 1 else others
    if count < least or not all(map(_is_moment, dates)) or len(row.text) > 30 * len(row.cells):
        return []
    return [] if vocabulary.tests.get(first) else [column_under("unknown", cell, row) for cell in row.cells]


def _with_times(columns: list[Column], row: BlockRow) -> list[Column]:
    if not re.search(r"(?i)time|[时時][间間]", row.cells[0].text.text):
        return columns
    times = [column_under("unknown", cell, row) for cell in row.cells[1:] if cell.text.text[0].isdigit()]
    return merged(columns, times)


def _with_results(columns: list[Column], body: Sequence[BlockRow], vocabulary: Vocabulary) -> list[Column]:
    """The columns with those that hold results settled. Empty if they are no lab table's."""
    columns = [
        replace(column, role="dated")
        if column.role in ("unknown", "date", "other") and MOMENT.search(column.heading.text)
        else column
        for column in columns
    ]
    has_dates = any(column.role == "dated" for column in columns)
    columns = [
        _with_true_role(column, body, has_dates=has_dates) if index else column for index, column in enumerate(columns)
    ]
    if columns[0].role == "verdict":
        # "Susceptibilities" stands over the antibiotics, and the organism over their verdicts.
        columns = [replace(column, role="verdict" if index else "name") for index, column in enumerate(columns)]
    roles = {column.role for column in columns}
    has_tests = any(identify_test(cell.text.text, vocabulary) for row in body for cell in row.cells[:2])
    if roles & {"value", "verdict"} and roles & {"name", "reference", "unit", "code", "previous", "flag"}:
        return columns
    if "dated" in roles:
        is_form = len(columns) == 2 and not roles <= {"name", "dated"}
        return columns if (has_tests and not is_form) or roles & {"reference", "unit"} else []
    if roles & {"value", "verdict"}:
        return columns if len(columns) > 1 and (has_tests or "verdict" in roles) else []
    unknown = [column for column in columns[1:] if column.role == "unknown" and _holds_values(column, body)]
    if not unknown or not (
        (roles & {"reference", "unit"} and ("name" in roles or has_tests)) or ("name" in roles and has_tests)
    ):
        return []
    role = "value" if len(unknown) == 1 else "dated"
    return [replace(column, role=role) if column in unknown else column for column in columns]


def _with_true_role(column: Column, body: Sequence[BlockRow], *, has_dates: bool) -> Column:
    """A heading may say "last" in words of its own, and a date among others may be misread."""
    if column.role in ("value", "unknown") and EARLIER.search(column.heading.text):
        return replace(column, role="previous")
    if column.role == "unknown" and len(unit_of(column.heading)) == len(column.heading) and _holds_values(column, body):
        return replace(column, role="value")
    is_dated = has_dates and column.role == "unknown" and re.search(r"\d", column.heading.text)
    return replace(column, role="dated") if is_dated and _holds_values(column, body) else column


def _holds_values(column: Column, body: Sequence[BlockRow]) -> bool:
    return any(
        IS_VALUE.fullmatch(piece.text.text) and piece.gap_to(column.left, column.right) < piece.height
        for row in body
        for piece in row.pieces
    )


def _with_names(columns: list[Column], body: Sequence[BlockRow]) -> list[Column]:
    """The columns, with one for names in each panel that has no heading for them."""
    for panel in sorted({column.panel for column in columns}):
        own = [column for column in columns if column.panel == panel]
        if all(column.role != "name" for column in own):
            first = min((c.left for c in own if c.role in (*RESULT_ROLES, "verdict")), default=own[-1].left)
            stand_in = [c for c in own if c.role in ("unknown", "code", "date", "other") and c.left < first][:1]
            left = min((row.pieces[0].left for row in body[:6]), default=0.0)
            name = replace(stand_in[0], role="name") if stand_in else Column("name", left, left + 0.03, panel)
            columns = [*(column for column in columns if column not in stand_in), name]
    return sorted(columns, key=lambda column: column.left)


def _widened(column: Column, body: Sequence[BlockRow]) -> Column:
    """The column as wide as the cells under its heading, by which later tables without headings are read."""
    under = [
        cell.pieces[0]
        for row in body
        for cell in row.cells
        if len(cell.columns) == len(column.places) == 1 and columns_over(cell, row, [column])
    ]
    if len(under) < 2:
        return column
    left, right = median(piece.left for piece in under), median(piece.right for piece in under)
    return replace(column, left=min(left, column.left), right=max(right, column.right))
