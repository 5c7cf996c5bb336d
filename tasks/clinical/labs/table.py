"""Reads the lab results in a page's tables: under headings where there are some, and otherwise by their looks."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from chartlake.records.clinical import LabResult
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.fields import Marks
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.headings import Column
from chartlake.tasks.clinical.labs import evidence
from chartlake.tasks.clinical.labs.bounds import settle_bounds
from chartlake.tasks.clinical.labs.cells import CAUTION, RANGE_LABEL, is_unit, read_value
from chartlake.tasks.clinical.labs.columns import AssignedCell, by_contents, by_headings, fits_columns
from chartlake.tasks.clinical.labs.continuations import gathered
from chartlake.tasks.clinical.labs.entry import LabRow
from chartlake.tasks.clinical.labs.grammar import HAS_BOUND, IS_REFERENCE
from chartlake.tasks.clinical.labs.header import RESULT_ROLES, Header, read_header
from chartlake.tasks.clinical.labs.result import ResultParts, lab_finding
from chartlake.tasks.clinical.labs.row_results import results_of
from chartlake.tasks.clinical.labs.transposed import read_transposed
from chartlake.tasks.clinical.labs.unread import unread_rows
from chartlake.tasks.clinical.names import identify_test
from chartlake.tasks.clinical.page_text import BlockRow, PageText
from chartlake.tasks.clinical.vocabulary import Topic, Vocabulary

_NO_TABLE_GOES_ON = (Topic.MEDICATIONS, Topic.DIAGNOSES, Topic.PRINCIPAL_DIAGNOSIS, Topic.PLAN, Topic.NOT_ORDERS)
_PAGE_NUMBER = re.compile(r"(?i)\bpage \d|第 ?\d+ ?[页頁]")
_OPENS_NOTES = re.compile(r"(?i)note|comment|remark|interpret|instruct|impression|[^a-z]")
_ENOUGH_EVIDENCE = 2


@dataclass(slots=True)
class _Stretch:
    """The rows under one header, or those that have none, by panel."""

    header: Header | None
    panels: dict[int, list[LabRow]] = field(default_factory=dict)
    is_unbroken: bool = True
    """Whether no row of labels or notes has come since the header."""


class LabTables:
    """Reads a document's pages in order, since a table may go on without its headings."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._earlier: Header | None = None

    def read(self, page: PageText, marks: Marks) -> list[Finding[LabResult]]:
        """The page's results. The rows of its lab tables that gave none are left in `page.unread_rows`."""
        findings: list[Finding[LabResult]] = []
        stretches, self._earlier = list(self._stretches(page, marks)), None
        for stretch in stretches:
            found = [
                parts
                for _, rows in sorted(stretch.panels.items())
                for parts in self._results(rows, stretch.header, page)
            ]
            findings += [lab_finding(parts, self._vocabulary) for parts in found]
            if found and stretch.header:
                page.taken.update(printed for row in stretch.header.rows for printed in row.printed)
                self._earlier = stretch.header.on_next_page() if stretch.header.columns else None
        return findings

    def _stretches(self, page: PageText, marks: Marks) -> Iterator[_Stretch]:
        rows, position = page.free_rows(), 0
        stretch = _Stretch(self._earlier, is_unbroken=False)
        while position < len(rows):
            row, header = rows[position], stretch.header
            results, height = read_transposed(rows, position, self._vocabulary)
            if results:
                yield stretch
                yield _Stretch(Header([], rows[position : position + height]), {0: results})
                stretch = _Stretch(None)
            elif new := read_header(rows, position, self._vocabulary):
                yield stretch
                stretch, height = _Stretch(new), len(new.rows)
            elif self._ends_tables(row, header, marks):
                yield stretch
                stretch = _Stretch(None)
            elif not self._holds_result(row, header) and self._is_form_row(
                row,
                rows[position - 1] if position and not (header and rows[position - 1] in header.rows) else None,
                marks,
            ):
                stretch.is_unbroken = False
            elif not (header and not header.columns and row.table == header.table is not None):
                for line in self._lines(row, stretch):
                    stretch.panels.setdefault(line.pieces[0].column.panel, []).append(line)
            position += height or 1
        yield stretch

    def _lines(self, row: BlockRow, stretch: _Stretch) -> list[LabRow]:
        """The row's cells with their roles, for each panel."""
        header = stretch.header
        if not header or not header.columns:
            return _by_panel(by_contents(row), row, is_headed=False)
        placed = by_headings(row, header.columns)
        is_inside = row.table is not None and row.table == header.table
        if not is_inside and len(row.pieces) == 1 and len(placed) > 1 and not fits_columns(placed):
            return _by_panel([AssignedCell(row.pieces[0], placed[0].column).as_role("name")], row, is_headed=False)
        if not is_inside and not fits_columns(placed) and not (stretch.is_unbroken and _would_take_range(row, placed)):
            lines = _by_panel(by_contents(row), row, is_headed=False)
            is_in_table = stretch.is_unbroken and len(row.cells) > 1
        else:
            lines = _by_panel(placed, row, is_headed=is_inside or (stretch.is_unbroken and len(row.cells) > 1))
            is_in_table = True
        if len(lines) == 1 and is_in_table and _is_shifted(placed):
            shifted = _by_panel(by_contents(row), row, is_headed=lines[0].is_headed)
            if (
                len(shifted) == 1
                and shifted[0].has("name")
                and shifted[0].has("value")
                and not _would_take_range(row, placed)
            ):
                lines = shifted
        # Without its heading, nothing tells a current result from an earlier one.
        if any(column.role in ("dated", "previous") for column in header.columns):
            for line in lines:
                if any(piece.column not in header.columns for piece in line.of_role("value")):
                    line.doubts.append(Reason.MAY_NOT_BE_CURRENT)
        return lines

    def _results(self, lines: Sequence[LabRow], header: Header | None, page: PageText) -> Iterator[ResultParts]:
        vocabulary = self._vocabulary
        rows = list(gathered(lines, vocabulary))
        settle_bounds(rows)
        with_vital_signs = {row.rows[0].table for row in rows if evidence.is_vital_sign(row.name)}
        weighed = {
            row: [(parts, evidence.weight_of(row, parts, vocabulary)) for parts in results_of(row, vocabulary)]
            for row in rows
            if (row.has_value or row.has("unit", "reference", "labelled"))
            and not evidence.is_no_test(row.name)
            and not evidence.is_vital_sign(row.name, among_vital_signs=row.rows[0].table in with_vital_signs)
        }
        # In a table without headings, the other rows speak for a plain one.
        support: Counter[int | None] = Counter()
        for row, results in weighed.items():
            if row.rows[0].table is not None or row.has("labelled"):
                support[row.rows[0].table] += _support(*results[0], vocabulary)
        kept = [
            row
            for row, results in weighed.items()
            if _is_result(row, *results[0], support[row.rows[0].table] - _support(*results[0], vocabulary))
        ]
        misplaced = evidence.misplaced(kept, page)
        for row in kept:
            page.taken.update(printed for each in row.rows for printed in each.printed)
            for parts, weight in weighed[row]:
                if weight < _ENOUGH_EVIDENCE and not evidence.is_known_test(parts, vocabulary):
                    parts.doubts.append(Reason.UNKNOWN_NAME)
                if row in misplaced:
                    parts.doubts.append(Reason.UNCLEAR_PLACE)
                if evidence.has_warning_footnote(parts, page) or evidence.has_stray_words(row, parts, vocabulary):
                    parts.doubts.append(Reason.UNEXPLAINED_WORDS)
                parts.doubts += evidence.name_doubts(row, parts, page, vocabulary)
                if not parts.value and (column := _value_column(row, header)):
                    parts.blank = page.box_beside(row.pieces[0].cell, column.left, column.right)
                yield parts
        page.unread_rows += unread_rows(rows, set(kept), page, vocabulary)

    def _ends_tables(self, row: BlockRow, header: Header | None, marks: Marks) -> bool:
        is_inside = header is not None and row.table is not None and row.table == header.table
        topics = (mark.label.topic for mark in marks[next(iter(row.printed))] if mark.opens_row)
        return not (is_inside and len(row.cells) > 1) and any(topic in _NO_TABLE_GOES_ON for topic in topics)

    def _holds_result(self, row: BlockRow, header: Header | None) -> bool:
        """Whether a known test and a value stand under their headings, whatever a side panel has beside them."""
        if not header or not header.columns or len(row.cells) < 3:
            return False
        placed = by_headings(row, header.columns)
        return any(p.role == "name" and identify_test(p.text.text, self._vocabulary) for p in placed[1:]) and any(
            p.role in RESULT_ROLES and read_value(p.text) for p in placed
        )

    def _is_form_row(self, row: BlockRow, above: BlockRow | None, marks: Marks) -> bool:
        """Whether it holds a form's labels, the values under a row of labels, or the heading of notes."""
        printed, first = next(iter(row.printed)), row.pieces[0]
        if _PAGE_NUMBER.search(row.text.text):
            return True
        # "PT" is a patient on a form, and a test in a table.
        if self._vocabulary.tests.get(first.text.text.rstrip(": ")) or RANGE_LABEL.match(first.text.text):
            return False
        if above and len(above.cells) > 1:
            labels = [mark for mark in marks[next(iter(above.printed))] if mark.label.fields]
            if len(labels) >= len(above.cells) and not re.search(r"\d", above.text.text):
                return True
        opener = next((mark for mark in marks[printed] if mark.opens_row and mark.label.topic is not Topic.TESTS), None)
        if opener is None or abs(printed.cells[0].left - first.left) > first.height:
            return False
        if len(row.cells) > 1:
            return opener.has_colon or (bool(opener.label.fields) and opener.end >= len(first.text))
        if opener.label.topic is Topic.NOTES and CAUTION.search(row.text.text):
            return False
        # A lone word close under a result, like "Activity" or "Time", may end its name.
        is_close = above is not None and len(above.cells) > 2 and row.y - above.last_y < 1.8 * row.height
        return opener.has_colon or not is_close or bool(_OPENS_NOTES.match(row.text.text))


def _by_panel(pieces: Sequence[AssignedCell], row: BlockRow, *, is_headed: bool) -> list[LabRow]:
    panels = sorted({piece.column.panel for piece in pieces})
    lines = (LabRow([piece for piece in pieces if piece.column.panel == panel], [row], is_headed) for panel in panels)
    return [line for line in lines if line.pieces]


def _value_column(row: LabRow, header: Header | None) -> Column | None:
    own = (column for column in header.columns if column.panel == row.pieces[0].column.panel) if header else ()
    return next((column for column in own if column.role == "value"), None)


def _would_take_range(row: BlockRow, placed: Sequence[AssignedCell]) -> bool:
    """Whether, read by its contents, the row would have its result in the name and its range as the result."""
    roles = {piece.cell: piece.role for piece in by_contents(row)}
    changes = {(piece.role, roles.get(piece.cell)) for piece in placed}
    return {("name", "name"), ("value", "name"), ("reference", "value")} <= changes


def _is_shifted(pieces: Sequence[AssignedCell]) -> bool:
    """Whether the row's cells stand one column off: no value is under its heading, and a unit or a range is not."""
    # A result such as "0-2 /HPF" looks like a range, but then the range has its own cell.
    has_range = any(HAS_BOUND.search(piece.text.text) for piece in pieces if piece.role == "reference")
    values = (piece.text for piece in pieces if piece.role in RESULT_ROLES and read_value(piece.text))
    if any(has_range or not IS_REFERENCE.fullmatch(value.text) for value in values):
        return False
    return any(
        (is_unit(piece.text.text) and piece.role not in ("unit", "name"))
        or (
            IS_REFERENCE.fullmatch(piece.text.text)
            and piece.role not in ("reference", "labelled")
            and piece.text.text[0] not in "<>≤≥"
        )
        for piece in pieces
    ) and any(
        read_value(p.text) and not HAS_BOUND.match(p.text.text) and p.role not in ("number", "limit") for p in pieces
    )


def _support(parts: ResultParts, weight: int, vocabulary: Vocabulary) -> int:
    """How much a row speaks for the other rows of its table being results."""
    is_plain = parts.name and parts.value and Reason.UNEXPLAINED_WORDS not in parts.doubts
    is_telling = weight >= _ENOUGH_EVIDENCE or evidence.is_known_test(parts, vocabulary)
    return weight if is_plain and is_telling else 0


def _is_result(row: LabRow, parts: ResultParts, weight: int, support: int) -> bool:
    if not parts.name or not parts.value:
        # What is left of a row whose name or value was not read.
        is_whole = bool(parts.name or parts.value) and (row.is_headed or row.has("labelled"))
        weight -= bool(parts.name) and parts.name.is_exact
        return is_whole and weight >= _ENOUGH_EVIDENCE and bool(parts.unit or parts.reference)
    if row.is_headed:
        return weight >= _ENOUGH_EVIDENCE or (weight > 0 and len(parts.value) < 30 and len(row.rows[0].pieces) > 1)
    is_understood = Reason.UNEXPLAINED_WORDS not in parts.doubts
    if support >= _ENOUGH_EVIDENCE:
        return weight >= (1 if is_understood else _ENOUGH_EVIDENCE)
    return weight >= _ENOUGH_EVIDENCE + (not is_understood)
