"""Finds a page's lab tables: under headings where there are some, and otherwise by the look of their rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chartlake.records.clinical import LabResult
from tasks.clinical.fields import Marks
from tasks.clinical.finding import Finding
from tasks.clinical.headings import Column, read_headings
from tasks.clinical.labs.columns import infer_columns, lab_columns, place_rows
from tasks.clinical.labs.panel import Panel
from tasks.clinical.labs.result import lab_finding
from tasks.clinical.sheet import Row, Sheet
from tasks.clinical.vocabulary import Topic, Vocabulary

_NO_TABLE_GOES_ON = (Topic.MEDICATIONS, Topic.DIAGNOSES, Topic.PRINCIPAL_DIAGNOSIS, Topic.PLAN, Topic.NOT_ORDERS)


@dataclass(frozen=True, slots=True)
class _Table:
    columns: list[Column]
    head: list[Row]
    body: list[Row]


class LabTables:
    """Reads a document's pages in order, since a table may go on without its headings."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._earlier: list[Column] = []

    def read(self, sheet: Sheet, marks: Marks) -> list[Finding[LabResult]]:
        findings = []
        for table in self._tables(sheet, marks):
            body = [row for row in table.body if not _is_form_row(row, marks)]
            interruptions = [row.y for row in table.body if _is_form_row(row, marks)]
            pieces = place_rows(body, table.columns)
            for number in sorted({column.panel for column in table.columns}):
                columns = [column for column in table.columns if column.panel == number]
                own = [piece for piece in pieces if piece.column.panel == number]
                panel = Panel(sheet, columns, own, interruptions, self._vocabulary, is_headed=bool(table.head))
                for parts, rows in panel.results():
                    findings.append(lab_finding(parts, self._vocabulary))
                    sheet.taken.update(rows, table.head)
            if table.head:
                self._earlier = table.columns
        return findings

    def _tables(self, sheet: Sheet, marks: Marks) -> Iterator[_Table]:
        rows = [row for row in sheet.rows if row not in sheet.taken]
        table: _Table | None = None
        position = 0
        while position < len(rows):
            row = rows[position]
            headings, height = read_headings(rows, position, self._vocabulary.columns["lab"])
            if columns := lab_columns(headings, rows[position + height :]):
                yield from [table] if table else []
                table = _Table(columns, rows[position : position + height], [])
                position += height
                continue
            if table and any(mark.label.topic in _NO_TABLE_GOES_ON and mark.opens_row for mark in marks[row]):
                yield table
                table = None
            elif table is None and not _is_form_row(row, marks) and (columns := self._columns_like(rows, position)):
                table = _Table(columns, [], self._lead_in(rows, position, marks))
            if table:
                table.body.append(row)
            position += 1
        yield from [table] if table else []

    def _columns_like(self, rows: list[Row], position: int) -> list[Column]:
        if not infer_columns(rows[position], self._vocabulary):
            return []
        shapes = [infer_columns(row, self._vocabulary) for row in rows[position : position + 12]]
        fullest = max(shapes, key=lambda columns: len({(column.role, column.panel) for column in columns}))
        slack = 2 * rows[position].height
        is_continued = self._earlier and all(
            any(
                old.role in (new.role, "other") and old.left < new.right + slack and new.left < old.right + slack
                for old in self._earlier
            )
            for new in fullest
            if new.role in ("name", "value")
        )
        return self._earlier if is_continued else fullest

    @staticmethod
    def _lead_in(rows: list[Row], position: int, marks: Marks) -> list[Row]:
        """The rows just above the first one that looked like a result, which may be results of a plainer kind."""
        start = position
        while start and not marks[rows[start - 1]] and len(rows[start - 1].cells) > 1:
            if rows[start].y - rows[start - 1].y > 4 * rows[start].height:
                break
            start -= 1
        return rows[start:position]


def _is_form_row(row: Row, marks: Marks) -> bool:
    """A row of labels, or the heading of notes, in or after a table."""
    if re.search(r"(?i)\bpage \d|第 ?\d+ ?页", row.text.text):
        return True
    return any(
        mark.opens_row
        and (mark.has_colon or mark.label.fields or len(row.cells) == 1)
        and mark.label.topic is not Topic.TESTS
        for mark in marks[row]
    )
