"""What marks mean for the clinical tables: mentions for text that does not stand, and doubts for the text beside it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from chartlake.models.height_index import HeightIndex, index_boxes
from chartlake.records import Box
from chartlake.records.clinical import Assertion, ClinicalRow, Field, LabResult, Mention, MentionKind
from chartlake.records.marks import MarkedText, Marking, PageMarks
from chartlake.records.page import Line
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.mentions import KINDS, mention
from chartlake.tasks.clinical.page_text import PageText
from chartlake.tasks.clinical.text import SourceLine, Text
from chartlake.tasks.clinical.vocabulary import Vocabulary
from chartlake.tasks.structure.marks.lines import STRIKE_SIGN, is_level_with

_ASSERTIONS = {
    Marking.STRUCK: Assertion.STRUCK,
    Marking.UNTICKED: Assertion.UNTICKED,
    Marking.STOPPED: Assertion.STOPPED,
    Marking.HELD: Assertion.HELD,
    Marking.OVERLAID: Assertion.UNEXPLAINED,
}
_DOSE = re.compile(
    r"\d ?(?:(?i:mg|mcg|[μµu]g|g|ml|iu|units?|tablets?|tabs?|capsules?|puffs?)(?![A-Za-z/])|[片粒袋支]|毫克)"
)
_CODE = re.compile(r"(?<![A-Za-z\d])[A-Z]\d\d(?:\.[\dxX]|(?=\)))|(?i:icd)")
_IDENTIFIER = re.compile(r"(?<![\d.])\d{6}")
_DISEASE = re.compile(
    r"[病炎癌瘤症]|综合征|高血压|骨折|梗[死塞]|衰竭|哮喘|贫血"
    r"|(?i:itis|osis|emia|oma|pathy|algia|ism|disease|disorder|syndrome|failure|cancer|diabetes|tension|asthma)\b"
)
_NEIGHBOUR_LINES = 2.5
"""Marked words of no known kind are of the kind of a row that is printed within this many of their heights."""


def doubt_marked(findings: Sequence[Finding[ClinicalRow]], marks: Mapping[int, PageMarks]) -> None:
    """Doubts the findings that have an unclear mark, or that may have lost words to a mark."""
    pages = {number: _standing_marks(marks[number]) for number in {f.row.page_number for f in findings} & marks.keys()}
    struck = {number: _struck_lines(marks[number]) for number in pages}
    for finding in findings:
        if _lost_its_value(finding, struck):
            finding.assertion = Assertion.STRUCK
            continue
        texts = (finding.name, finding.value, finding.whole)
        name, value, whole = (set(_markings(text, pages)) for text in texts)
        markings = name | value | whole
        if Marking.UNCLEAR in markings or (markings and not isinstance(finding.row, Field)):
            if Reason.MAY_NOT_BE_CURRENT not in finding.doubts:
                finding.doubts.append(Reason.MAY_NOT_BE_CURRENT)
            if not name and not value:
                # The words that take it back may be what is left of another item, as in "~~warfarin~~ stopped".
                finding.assertion = None


def marked_mentions(
    pages: Sequence[PageText],
    findings: Sequence[Finding[ClinicalRow]],
    marks: Mapping[int, PageMarks],
    vocabulary: Vocabulary,
    part: int,
) -> Iterator[Mention]:
    """A mention for each text that does not stand and looks clinical."""
    by_page = defaultdict(list)
    for finding in findings:
        by_page[finding.row.page_number].append(finding)
    for number in (page.page_number for page in pages if page.page_number in marks):
        yield from _mentions_of_page(marks[number], by_page[number], vocabulary, part)


def _mentions_of_page(
    page: PageMarks, findings: Sequence[Finding[ClinicalRow]], vocabulary: Vocabulary, part: int
) -> Iterator[Mention]:
    reading = page.standing
    aspect = reading.width / reading.height if reading.height else 0.707
    placed = [(f.row.bbox, KINDS[type(f.row)]) for f in findings if f.row.bbox and not isinstance(f.row, Field)]
    neighbours = HeightIndex(placed, lambda pair: (pair[0][1], pair[0][3]))
    named = index_boxes(f.row.bbox for f in findings if f.assertion is Assertion.STRUCK and f.row.bbox)
    for marked in page.marked:
        first = marked.lines[0]
        is_named = any(is_level_with(first, box) for box in named.near(first.bbox[1], first.bbox[3]))
        if not is_named and (assertion := _ASSERTIONS.get(marked.marking)):
            text = Text.join((Text.of(SourceLine(line, reading, aspect)) for line in marked.lines), " ")
            if kind := _kind_of(marked, text.text, vocabulary, neighbours):
                yield mention(text, kind, assertion, part)


def _standing_marks(page: PageMarks) -> HeightIndex[tuple[Line, Marking]]:
    lines = ((line, marked.marking) for marked in page.marked if marked.marking.stands for line in marked.lines)
    return HeightIndex(lines, lambda pair: (pair[0].bbox[1], pair[0].bbox[3]))


def _lost_its_value(finding: Finding[ClinicalRow], struck: Mapping[int, HeightIndex[Line]]) -> bool:
    """Whether a result's value is struck. If its cell was emptied, a second reading would bring the value back."""
    box, lines = finding.value.box or finding.row.bbox, struck.get(finding.row.page_number)
    if not isinstance(finding.row, LabResult) or not box or not lines:
        return False
    return any(is_level_with(line, box) for line in lines.near(box[1], box[3]))


def _struck_lines(page: PageMarks) -> HeightIndex[Line]:
    lines = (line for marked in page.marked if marked.marking is Marking.STRUCK for line in marked.lines)
    return HeightIndex(lines, lambda line: (line.bbox[1], line.bbox[3]))


def _markings(text: Text, pages: Mapping[int, HeightIndex[tuple[Line, Marking]]]) -> Iterator[Marking]:
    for run in text.runs():
        source = run.source
        # In a block that an engine read whole, marks are still in the text.
        if (source.is_laid_out or source.aligned) and ("☐" in source.line.text or STRIKE_SIGN in source.line.text):
            yield Marking.UNCLEAR
        if source.page.page_number in pages and (box := run.box):
            near = pages[source.page.page_number].near(box[1], box[3])
            yield from (marking for line, marking in near if is_level_with(line, box))


def _kind_of(
    marked: MarkedText, text: str, vocabulary: Vocabulary, neighbours: HeightIndex[tuple[Box, MentionKind]]
) -> MentionKind | None:
    has_number, has_dose = any(map(str.isdigit, text)), bool(_DOSE.search(text))
    is_drug, is_test = any(vocabulary.drugs.find(text)), any(vocabulary.tests.find(text))
    if marked.marking is Marking.OVERLAID:
        return MentionKind.MEDICATION if is_drug and has_dose else None
    if _CODE.search(text) and not has_dose:
        return MentionKind.DIAGNOSIS
    if is_test and has_number and not has_dose:
        return MentionKind.LAB_RESULT
    if is_drug or has_dose:
        return MentionKind.MEDICATION
    if _DISEASE.search(text):
        return MentionKind.DIAGNOSIS
    if _IDENTIFIER.search(text):
        return MentionKind.IDENTIFIER
    _, top, _, bottom = marked.lines[0].bbox
    middle, reach = (top + bottom) / 2, _NEIGHBOUR_LINES * (bottom - top)
    near = [(abs((box[1] + box[3]) / 2 - middle), kind) for box, kind in neighbours.around(middle, reach)]
    distance, kind = min(near, default=(reach, None))
    return kind if distance < reach else None
