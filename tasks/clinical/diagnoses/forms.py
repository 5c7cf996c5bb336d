"""Codes that stand in no list or table of diagnoses: on claims, authorisations, bills, prescriptions and in prose.

A code counts by the label beside or above it, or by words beside it that name a condition. CPT and HCPCS codes, form
numbers and the like are told by their own labels.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from chartlake.records.clinical import Assertion, Diagnosis
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.diagnoses.phrases import coded
from chartlake.tasks.clinical.diagnoses.statement import Statement
from chartlake.tasks.clinical.diagnoses.wording import (
    BILLING,
    CODE_LABEL,
    OTHER_CODE_LABEL,
    assertion_in,
    bare,
    codes_in,
    role_in,
)
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.page_text import PageText, TextRow
from chartlake.tasks.clinical.sections import Section
from chartlake.tasks.clinical.text import SourceLine, Text, fold
from chartlake.tasks.clinical.vocabulary import Vocabulary
from chartlake.tasks.coding.conditions import names_a_condition
from chartlake.tasks.coding.syntax import FoundCode, find_codes

_REACH = 5
"""Text heights from a caption, or from the last code under it, within which it governs a code."""
_CAPTIONS_KEPT = 40
_LONGEST_CAPTION = 120
_NEAR = 80
"""Characters before a code that may hold its label."""
_CLAUSE_END = re.compile(r"[;。]|(?<![A-L\d])\. (?=[A-Z][a-z])")
_LABEL_END = re.compile(
    r"(?i)(?:diagnos[ie]s|\bdx|诊断|indications?|condition|reason|history|病名|史)[^:?\t]{0,24}[:?]\s*"
)
_PLAIN_CODE = re.compile(
    r"(?!T(?:3[4-9]|4[0-2])\.\dC?$)[A-Z]\d[\dAB]\.(?:[\dX]{1,4}[A-S]?|[\dx]\d\d(?:x\d{3})?)(?:[+†*].*)?"
)
"""Spelt as only a code is. `T36.5` is more often a temperature."""
_NOT_NOW = re.compile(
    r"(?i)\b(?:past|family|previous|differential|PMHx?|FHx?|medical history|allerg\w*)\b|既往|家族|鉴别|过敏"
)
_TAB = re.compile("\t")


@dataclass(slots=True)
class _Caption:
    """A cell that says what kind of codes stand under it."""

    left: float
    right: float
    y: float
    is_of_diagnoses: bool
    is_on_a_bill: bool


def find_other_codes(
    pages: Sequence[PageText], sections: Sequence[Section], found: Sequence[Finding[Diagnosis]], vocabulary: Vocabulary
) -> list[Finding[Diagnosis]]:
    """`found`, and the codes that it lacks. A code that is printed under a diagnosis of `found` joins it."""
    findings = list(found)
    taken = {
        (run.source, at)
        for each in found
        for run in (each.whole or each.value).runs()
        for at in range(run.start, run.end)
    }
    headings = {line.row: section.heading for section in sections for line in section.stretches}
    by_line: dict[SourceLine, list[int]] = defaultdict(list)
    for index, finding in enumerate(found):
        by_line[finding.value.origins[-1].source].append(index)
    for page in pages:
        for position, statement in _PageReader(page, taken, vocabulary).statements():
            rows = page.rows[max(position - 1, 0) : position + 1]
            above = {index for row in rows for origin in row.text.origins for index in by_line.get(origin.source, ())}
            if not statement.name and len(above) == 1 and not findings[min(above)].row.printed_code:
                findings[min(above)] = _joined(findings[min(above)], statement, vocabulary)
                continue
            statement.heading = headings.get(rows[-1])
            if _NOT_NOW.search(fold(statement.heading or "")):
                statement.assertion = (
                    statement.assertion or assertion_in(fold(statement.heading or "")) or Assertion.PAST
                )
            findings += statement.findings(vocabulary)
    return findings


def _joined(named: Finding[Diagnosis], statement: Statement, vocabulary: Vocabulary) -> Finding[Diagnosis]:
    statement.name, statement.role, statement.heading = named.value, named.row.role, named.row.heading
    statement.assertion = statement.assertion or named.assertion
    statement.doubts += named.doubts
    return next(statement.findings(vocabulary))


class _PageReader:
    """Reads a page's rows from the top, and keeps the captions that it has passed."""

    def __init__(self, page: PageText, taken: set[tuple[SourceLine, int]], vocabulary: Vocabulary) -> None:
        self._page, self._taken, self._vocabulary = page, taken, vocabulary
        self._captions: list[_Caption] = []
        self._speaks_of_codes = any(CODE_LABEL.search(row.text.text) for row in page.rows)

    def statements(self) -> Iterator[tuple[int, Statement]]:
        """Each with the position of its row."""
        for position, row in enumerate(self._page.rows):
            codes = [code for code in codes_in(row.text.text) if self._is_free(row, code)]
            for statement in self._read_row(row, codes) if codes else ():
                yield position, statement
            self._note_captions(row)

    def _is_free(self, row: TextRow, code: FoundCode) -> bool:
        run = row.text[code.start : code.end].runs()[0]
        return (run.source, run.start) not in self._taken

    def _note_captions(self, row: TextRow) -> None:
        is_on_a_bill = bool(BILLING.search(row.text.text))
        for cell in row.cells:
            text = cell.text.text
            is_own, is_other = (
                bool(CODE_LABEL.search(text)),
                bool(OTHER_CODE_LABEL.search(text) or BILLING.search(text)),
            )
            if is_own != is_other and len(text) <= _LONGEST_CAPTION:
                self._captions.append(_Caption(cell.left, cell.right, row.y, is_own, is_on_a_bill))
        del self._captions[:-_CAPTIONS_KEPT]

    def _caption_over(self, row: TextRow, cell: Text) -> _Caption | None:
        near = [caption for caption in self._captions if row.y - caption.y < _REACH * row.height]
        over = [each for each in near if each.left - row.height < cell.right and cell.left < each.right + row.height]
        return max(
            over, key=lambda each: (each.y, min(each.right, cell.right) - max(each.left, cell.left)), default=None
        )

    def _read_row(self, row: TextRow, codes: list[FoundCode]) -> Iterator[Statement]:
        text = row.text
        is_row_labelled = False
        for start, end, own in _clauses(text.text, codes):
            caption = self._caption_over(row, text[own[0].start : own[-1].end])
            if caption is None and start < own[0].start and (words := text[start:end].strip()):
                caption = self._caption_over(row, words)
            is_labelled = _label_before(text.text, own[0])
            if is_labelled is None:
                is_labelled = caption.is_of_diagnoses if caption else is_row_labelled or None
            if is_labelled is False:
                own = [code for code in own if _label_before(text.text, code) is not False and _is_plain(code)]
            own = [code for code in own if _counts(code, text.text, is_labelled=bool(is_labelled))]
            if not own:
                continue
            if caption and is_labelled and caption.is_of_diagnoses:
                caption.y, is_row_labelled = row.y, True
            is_on_a_bill = caption is not None and caption.is_on_a_bill
            for statement in self._read_clause(text, start, end, own, is_on_a_bill):
                if not is_labelled and not names_a_condition(statement.name.text):
                    if not (self._speaks_of_codes and _PLAIN_CODE.fullmatch(statement.code.text)):
                        continue
                    statement.doubts.append(Reason.UNCLEAR_PLACE)
                yield statement

    def _read_clause(
        self, row: Text, start: int, end: int, codes: list[FoundCode], is_on_a_bill: bool
    ) -> list[Statement]:
        opening = row.text[start : codes[0].start]
        if label := next(reversed(list(_LABEL_END.finditer(row.text, start, codes[0].start))), None):
            start = label.end()
        moved = [FoundCode(code.text, code.start - start, code.end - start, code.is_doubtful) for code in codes]
        statements = [each for each in coded(row[start:end], moved, self._vocabulary) if each.code]
        before = row[max(start - _LONGEST_CAPTION, 0) : start].split(_TAB)
        after = row[end : end + _LONGEST_CAPTION].split(_TAB)
        neighbours = [words for cell in (*before[-2:-1], *after[1:2]) if (words := bare(cell))]
        for statement in statements:
            if not names_a_condition(statement.name.text) and not statement.said() and _is_of_something_else(statement):
                statement.name = Text()
            if not statement.name and len(codes) == 1 and not is_on_a_bill:
                named = (cell for cell in neighbours if names_a_condition(cell.text) and not find_codes(cell.text))
                statement.name = next(named, Text())
            if not is_on_a_bill:
                statement.remarks += [cell for cell in neighbours if cell is not statement.name and _is_a_verdict(cell)]
            statement.role = role_in(opening or "".join(cell.text for cell in before[-2:]))
            statement.assertion = statement.assertion or (assertion_in(opening) if label else None)
            if (
                re.search("[☐□][^☐□☑☒]*$", "\t".join([*(cell.text for cell in before[-3:]), opening])[-_NEAR:])
                and not is_on_a_bill
            ):
                statement.assertion = Assertion.UNTICKED
        return statements


def _clauses(text: str, codes: list[FoundCode]) -> Iterator[tuple[int, int, list[FoundCode]]]:
    """The stretches between tabs and full stops that hold codes, each with its codes."""
    edges = sorted(match.span() for pattern in (_TAB, _CLAUSE_END) for match in pattern.finditer(text))
    start, waiting = 0, codes[::-1]
    for end, following in [*edges, (len(text), len(text))]:
        own = []
        while waiting and waiting[-1].end <= end:
            own.append(waiting.pop())
        if own:
            yield start, end, own
        if not waiting or waiting[-1].start >= following:
            start = following


def _label_before(text: str, code: FoundCode) -> bool | None:
    """Whether the nearest label in the code's cell, or in the one before, is of diagnoses. None without one."""
    cells = text[max(code.start - _NEAR, 0) : code.start].split("\t")
    before = cells[-1] if len(cells) < 2 or re.search(r"[^\W\d_]{2}", cells[-1]) else " ".join(cells[-2:])
    own = max((match.end() for match in CODE_LABEL.finditer(before)), default=-1)
    other = max((match.end() for match in OTHER_CODE_LABEL.finditer(before)), default=-1)
    is_next_to_other = other >= 0 and not re.search(r"[^\W\d_]{5}|[\u3400-\u9fff]", before[other:])
    return False if is_next_to_other and other > own + 8 * (own >= 0) else True if own >= 0 else None


def _is_plain(code: FoundCode) -> bool:
    return bool(_PLAIN_CODE.fullmatch(code.text))


def _counts(code: FoundCode, text: str, *, is_labelled: bool) -> bool:
    """Without a label it must be bracketed or spelt as only a code is. With one, a number may still be a price."""
    before, after = text[max(code.start - 24, 0) : code.start], text[code.end : code.end + 1]
    if not is_labelled:
        return _is_plain(code) or (not code.is_doubtful and before.endswith(("(", "[")) and after in (")", "]"))
    if code.text[0].isdigit():
        is_announced = bool(re.search(r"(?i)(?:ICD\S{0,8}|codes?\S{0,3}|码)[:\s]{0,4}$|(?:^|\t)[A-L]\.\s?$", before))
        return is_announced or (
            code.text[0] == "1" and "." in code.text and not re.fullmatch(r"\d+\.\d0|\d+\.00", code.text)
        )
    return True


def _is_of_something_else(statement: Statement) -> bool:
    """Whether the words in the code's cell are an order, a service or a label, and no unknown diagnosis."""
    text = statement.name.text
    return bool(re.search(r"\d ?(?:mg|g|ml)\b|\d{4}|[:?]", text) or CODE_LABEL.search(text))


def _is_a_verdict(cell: Text) -> bool:
    """Whether a neighbouring cell is short and denies or doubts, like `Ruled out`."""
    return (
        len(cell.text.split()) <= 3
        and not names_a_condition(cell.text)
        and assertion_in(cell.text) is not None
        and not cell.text.endswith(("?", ":"))
    )
