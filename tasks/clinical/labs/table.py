"""Finds a page's lab tables: under headings where there are some, and otherwise by the look of their rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from chartlake.records.clinical import LabResult
from chartlake.tasks.clinical.fields import Marks
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.headings import Column, read_headings
from chartlake.tasks.clinical.labs.columns import fits_columns, infer_columns, lab_columns, place_rows
from chartlake.tasks.clinical.labs.panel import Panel
from chartlake.tasks.clinical.labs.result import lab_finding
from chartlake.tasks.clinical.page_text import PageText, TextRow
from chartlake.tasks.clinical.vocabulary import Topic, Vocabulary

_NO_TABLE_GOES_ON = (Topic.MEDICATIONS, Topic.DIAGNOSES, Topic.PRINCIPAL_DIAGNOSIS, Topic.PLAN, Topic.NOT_ORDERS)


@dataclass(frozen=True, slots=True)
class _Table:
    """A lab table's columns, and the rows of its head and body."""

    columns: list[Column]
    head: list[TextRow]
    body: list[TextRow]


class LabTables:
    """Reads a document's pages in order, since a table may go on without its headings."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._earlier: list[Column] = []

    def read(self, page: PageText, marks: Marks) -> list[Finding[LabResult]]:
        findings = []
        rows = [row for row in page.rows if row not in page.taken]
        form_rows = {row for row in rows if self._is_form_row(row, marks)}
        form_rows -= {row for above, row in pairwise(rows) if row in form_rows and _may_end_name(row, above)}
        form_rows |= {row for above, row in pairwise(rows) if self._fills_form(row, above, marks)}
        going_on: list[Column] = []
        for table in self._tables(rows, form_rows, marks):
            interruptions = sorted(row.y for row in table.body if row in form_rows)
            pieces = place_rows([row for row in table.body if row not in form_rows], table.columns)
            is_headed = bool(table.head) or table.columns is self._earlier
            for number in sorted({column.panel for column in table.columns}):
                columns = [column for column in table.columns if column.panel == number]
                own = [piece for piece in pieces if piece.column.panel == number]
                for parts, used in Panel(page, columns, own, interruptions, self._vocabulary, is_headed).results():
                    findings.append(lab_finding(parts, self._vocabulary))
                    page.taken.update(used, table.head)
            going_on = table.columns if is_headed else going_on
        self._earlier = going_on
        return findings

    def _tables(self, rows: list[TextRow], form_rows: set[TextRow], marks: Marks) -> Iterator[_Table]:
        table: _Table | None = None
        position = free_from = 0
        while position < len(rows):
            row = rows[position]
            headings, height = read_headings(rows, position, self._vocabulary.columns["lab"])
            if columns := lab_columns(headings, rows[position + height : position + height + 6]):
                yield from [table] if table else []
                table = _Table(columns, rows[position : position + height], [])
                position += height
                continue
            if table and any(mark.label.topic in _NO_TABLE_GOES_ON and mark.opens_row for mark in marks[row]):
                yield table
                table, free_from = None, position
            elif (
                table is None
                and row not in form_rows
                and (columns := self._columns_like(rows[position : position + 12]))
            ):
                table = _Table(columns, [], _lead_in(rows[free_from : position + 1], form_rows))
            if table:
                table.body.append(row)
            position += 1
        yield from [table] if table else []

    def _columns_like(self, rows: list[TextRow]) -> list[Column]:
        """The columns of a table without headings that starts with the first of the rows. Empty if there is none."""
        if not infer_columns(rows[0], self._vocabulary):
            return []
        shapes = {row: columns for row in rows if (columns := infer_columns(row, self._vocabulary))}
        if self._earlier and 2 * sum(fits_columns(row, self._earlier) for row in shapes) >= len(shapes):
            return self._earlier
        return max(shapes.values(), key=lambda columns: len({(column.role, column.panel) for column in columns}))

    def _is_form_row(self, row: TextRow, marks: Marks) -> bool:
        """Whether it is a row of labels, or the heading of notes, in or after a table."""
        if re.search(r"(?i)\bpage \d|第 ?\d+ ?页", row.text.text):
            return True
        opener = next((mark for mark in marks[row] if mark.opens_row and mark.label.topic is not Topic.TESTS), None)
        if opener is None or not (opener.has_colon or opener.label.fields or len(row.cells) == 1):
            return False
        # "PT" is a patient on a form, and a test in a table.
        return not self._vocabulary.tests.get(row.text.text[opener.start : opener.end].rstrip(": "))

    def _fills_form(self, row: TextRow, above: TextRow, marks: Marks) -> bool:
        """Whether the row holds the values for the labels above it.

        Under a row of labels alone, a name, an age and an id can look like a test, its value and its range.
        """
        labels = [mark for mark in marks[above] if mark.label.fields]
        if len(labels) < 2 or len(labels) < len(above.cells) or above.text[labels[-1].end :].strip(".#"):
            return False
        is_aligned = all(any(cell.gap_to(label.left, label.right) < 0 for label in above.cells) for cell in row.cells)
        return is_aligned and not self._vocabulary.tests.get(row.cells[0].text.text)


def _may_end_name(row: TextRow, above: TextRow) -> bool:
    """Whether a lone word close under a result's name, like "Activity" or "Time", may end that name and be no label."""
    is_word = re.fullmatch(r"(?i)(?!note|comment|remark|interpret|instruct|impression)[a-z]+", row.text.text)
    is_aligned = any(abs(cell.left - row.cells[0].left) < 0.5 * row.height for cell in above.cells)
    return bool(is_word) and is_aligned and len(above.cells) > 2 and row.y - above.y < 1.7 * row.height


def _lead_in(rows: list[TextRow], form_rows: set[TextRow]) -> list[TextRow]:
    """The rows just above the last, which looked like a result: they may be results of a plainer kind."""
    start = len(rows) - 1
    while start and rows[start - 1] not in form_rows and rows[start].y - rows[start - 1].y < 4 * rows[start].height:
        start -= 1
    return rows[start:-1]
