"""Diagnoses in a table with a column of names and one of codes, such as the front sheet's."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from chartlake.records.clinical import Assertion, Diagnosis
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.diagnoses.statement import Statement
from chartlake.tasks.clinical.diagnoses.wording import BILLING, CODE_LABEL, NOTHING, ROLES, assertion_in, bare, role_in
from chartlake.tasks.clinical.fields import Marks
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.grids import Grid, Record, find_grids
from chartlake.tasks.clinical.headings import Column
from chartlake.tasks.clinical.page_text import BlockRow, PageText
from chartlake.tasks.clinical.text import Text, fold
from chartlake.tasks.clinical.vocabulary import Vocabulary
from chartlake.tasks.coding.conditions import names_a_condition
from chartlake.tasks.coding.syntax import find_codes

_LONGEST_UNCODED = 60
_WITHOUT_ITS_LETTER = re.compile(r"\d\d(?:\.\d{1,3})?")
"""A code whose thin `I` was not read."""
_STATUS = re.compile(r"(?i)active|chronic|confirmed|resolved|inactive")
_ROLE_BEFORE = re.compile(r"^(?:Principal|(?:Other|Secondary|Additional) \(?\d\)?) (?=[A-Z][a-z])")
"""What a column of roles without a heading leaves in the name."""
_BETWEEN_CODES = " \n,/;、+&()"


def find_in_grids(page: PageText, marks: Marks, vocabulary: Vocabulary) -> Iterator[Finding[Diagnosis]]:
    for grid in find_grids(page, marks, vocabulary.columns["diagnosis"], _is_wanted):
        grid.block_rows = list(takewhile(lambda row: not _heads_another_table(row), grid.block_rows))
        records = list(grid.records(_starts_code))
        if not _is_of_diagnoses(grid, records):
            continue
        role = ROLES.get(grid.topic) if grid.topic else None
        governing = assertion_in(fold(grid.heading or "")) if CODE_LABEL.search(fold(grid.heading or "")) else None
        for record in _up_to_the_end(records):
            name = record.text("name")
            role = role_in(record.text("role").text) or role_in(name.text) or ("other" if role else None)
            for statement in _statements(record, page, grid.columns):
                statement.role, statement.heading = role, grid.heading
                statement.assertion = statement.assertion or governing
                page.taken.update(record.rows)
                yield from statement.findings(vocabulary)
        page.taken.update(grid.head, (row for row in grid.body if NOTHING.fullmatch(bare(row.text).text)))


def _is_wanted(roles: Sequence[str]) -> bool:
    """The descriptions of a bill are services, so its codes are read as those of any form."""
    return {"name", "code"} <= set(roles) and "billing" not in roles


def _heads_another_table(row: BlockRow) -> bool:
    return bool(BILLING.search(row.text.text)) and not find_codes(row.text.text)


def _is_of_diagnoses(grid: Grid, records: list[Record]) -> bool:
    """`Code` and `Description` head other lists too, and one cell that names both heads no table."""
    if all(len(row.cells) == 1 and row.text.text.endswith(":") for row in grid.head):
        return False
    return any(CODE_LABEL.search(row.text.text) for row in grid.head) or any(
        not code.is_doubtful or names_a_condition(record.text("name").text)
        for record in records
        for code in find_codes(record.text("code").text)
    )


def _up_to_the_end(records: list[Record]) -> list[Record]:
    """Below its last code, a table ends at the first row that names no condition."""
    last = max((index for index, record in enumerate(records) if find_codes(record.text("code").text)), default=-1)
    rest = takewhile(lambda record: _is_named(record.text("name").text), records[last + 1 :])
    return [*records[: last + 1], *rest] if last >= 0 else records


def _is_named(name: str) -> bool:
    return names_a_condition(name) or bool(NOTHING.fullmatch(bare(Text(name, name)).text) or find_codes(name))


def _statements(record: Record, page: PageText, columns: Sequence[Column]) -> Iterator[Statement]:
    name, cell = bare(record.text("name").without(_ROLE_BEFORE)), Text.join(record.lines("code"), "\n")
    doubts = [Reason.UNCLEAR_PLACE] * record.is_unclear
    codes = find_codes(cell.text)
    if not codes and (codes := find_codes(name.text)):
        cell, name = name[codes[0].start :], bare(name[: codes[0].start])
        codes = find_codes(cell.text)
        doubts.append(Reason.UNCLEAR_PLACE)
    if not codes and (NOTHING.fullmatch(name.text) or len(name) > _LONGEST_UNCODED):
        return
    edges = [0, *(edge for code in codes for edge in (code.start, code.end)), len(cell)]
    left_over = [cell[start:end].strip(_BETWEEN_CODES) for start, end in zip(edges[::2], edges[1::2], strict=True)]
    if any(re.search(r"\d", text.text) for text in left_over) or (
        not codes and _has_unread_code(record, page, columns)
    ):
        doubts.append(Reason.UNEXPLAINED_WORDS if codes else Reason.UNREAD)
    beside = [record.text("role"), record.text("remark"), record.text("unknown"), *left_over]
    remarks = [
        words
        for text in beside
        if (words := bare(text)) and not re.fullmatch(r"(?i)n/?a|[中西]医(?:诊断)?", words.text)
    ]
    is_unticked = any(own.text.text.startswith(("☐", "□")) for _, own in record.cells[:1])
    first = Statement(name, Text(), remarks, Assertion.UNTICKED if is_unticked else None, doubts)
    if codes:
        first.code = cell[codes[0].start : codes[0].end]
    elif _WITHOUT_ITS_LETTER.fullmatch(cell.text):
        first.code = cell
    yield first
    for code in codes[1:]:
        yield Statement(Text(), cell[code.start : code.end], remarks, first.said(), doubts)


def _starts_code(line: Record) -> bool:
    """Whether the line starts a code, and is not the wrapped rest of one: a few digits, or half of a pair."""
    text, name = line.text("code").text, line.text("name").text
    is_full_row = (len(text) == 2 and "other" in line.roles) or _STATUS.fullmatch(line.text("remark").text)
    if is_full_row and not name[:1].islower() and names_a_condition(name):
        return True  # Its code is damaged or missing.
    return (
        len(text) > 2
        and bool(re.search(r"\d", text))
        and not re.fullmatch(r"[0xX3-9][\dxX]{2,3}|\+.*|[A-Z]?[\d.]+\*|M\d+/\d", text)
    ) or (text.endswith("*") and names_a_condition(name))


def _has_unread_code(record: Record, page: PageText, columns: Sequence[Column]) -> bool:
    own, cell = record.cells[0]
    column = next((column for column in columns if column.role == "code" and column.panel == own.panel), None)
    return column is not None and page.has_ink(page.box_beside(cell, column.left, column.right))
