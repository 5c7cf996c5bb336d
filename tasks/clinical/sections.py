"""Divides a document's running text by its headings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from chartlake.tasks.clinical.fields import Marks
from chartlake.tasks.clinical.labels import PrintedLabel, find_marks
from chartlake.tasks.clinical.page_text import PageText, TextCell, TextRow, chain
from chartlake.tasks.clinical.text import HAN, HAS_HAN, Text, unwrap
from chartlake.tasks.clinical.vocabulary import Topic, Vocabulary, pattern_of
from chartlake.tasks.coding.conditions import is_common_diagnosis, names_a_condition

LIST_MARKER = re.compile(
    r"(?:\(\d{1,2}\)|\d{1,2}(?:[、)]|\.(?!\d)|[,:](?=\s*[^\d\s])|(?=\t))|[①-⑳⒈-⒛]|[•●○▪■◆·*☐□☑-]|[一二三四五六七八九十]、)\s*"
)
_FURNITURE = re.compile(pattern_of("furniture"), re.IGNORECASE)
_UNKNOWN_HEADING = re.compile(
    rf"(?:[{HAN}]{{2,8}}(?:\([{HAN}、,]{{1,24}}\)[{HAN}]{{0,8}})?|[A-Z][A-Za-z /&'-]{{1,36}}) ?:"
)
_NOT_CURRENT = re.compile(
    r"(?i)(?:ruled[- ]out|rule[- ]out|excluded|negative for|no evidence of|suspected|possible|resolved|inactive)\b"
    r"|已?排除|疑似|待排"
)
"""Opens a part of a list of diagnoses, however it is set."""
_OTHER_TABLE = re.compile(r"(?i)\b(?:CPT|HCPCS|charges|dates?\S{0,3} of service)\b|手术(?:及操作)?(?:编码|名称|日期)")
_QUESTION = re.compile(
    r"(?i)(?:\w{1,2}[.)]\s)?(?:(?:is|are|was|were|do|does|did|has|have|will|can|any|how|when|where|who|if)\b[^?]{4,160}\?"
    r"|(?:本次|此次|患者|参保人)?(?:是否|有无))"
)
"""A form's next question."""
ABOUT_CERTAINTY = re.compile(r"(?i)confirm|definit|final|certain|establish|provisional|rule|exclu|确诊|明确|排除|成立")
_CONFIRMED = re.compile(r"(?i)(?:confirmed|definite|final|established|确诊|明确)[?:]\s{0,3}(?:yes|是)$")
_ABOUT_A_CONDITION = re.compile(
    r"(?i)date|onset|mechanism|cause|place|site|score|scale|level|management|control|plan|status|病情|日期|时间|原因"
)
_WORD_GAP = re.compile(r"[^;,、。]\t")
_NOT_A_HEADING = re.compile(pattern_of("inside_section"), re.IGNORECASE)
_OPENS_WITH_AMOUNT = re.compile(r"(?i)\s*(?:[a-z]+\s)?(?:[\d½](?![.)]\s)|(?:one|two|three|four|half)\b)")
_MOST_ROWS = 80
"""A longer section is cut at the next page, so that the work on it grows no faster than the document."""
_TALLEST_CELL = 0.4
"""In page heights."""
_DIAGNOSES = (Topic.DIAGNOSES, Topic.PRINCIPAL_DIAGNOSIS, Topic.OTHER_DIAGNOSES)
_LISTS = (*_DIAGNOSES, Topic.NOT_ORDERS)


@dataclass(frozen=True, slots=True)
class SectionLine:
    """What one printed row gives to a section."""

    text: Text
    row: TextRow
    margin: float
    """The right edge of the text on its page."""

    def runs_into(self, following: "SectionLine") -> bool:
        """Whether the row ended only because the next word had no room."""
        text = following.text.text
        if LIST_MARKER.match(text) and not (self.text.text[-1].isdigit() and text[0] == "-"):
            return False
        word = 1 if HAS_HAN.search(text[:8]) else 0.55 * len(text.split()[0])
        is_full = self.text.right + (word + 2) * self.row.height > self.margin
        is_long = self.text.right - self.row.cells[0].left > 12 * self.row.height
        is_prose = not _WORD_GAP.search(self.text.text, 4) and not _WORD_GAP.search(text, 4)
        return is_full and is_long and is_prose and not self.text.runs()[0].source.is_laid_out


@dataclass(slots=True)
class Section:
    """The running text under one heading."""

    topic: Topic | None
    """What it is about. None under no heading, or under one that is not known."""
    heading: str | None = None
    stretches: list[SectionLine] = field(default_factory=list)
    column: TextCell | None = None
    """Its heading's cell, where that is one of a row of captions and governs only what stands under it."""

    def paragraphs(self) -> Iterator[Text]:
        """Its text with wrapped rows joined."""
        start = 0
        for end, stretch in enumerate(self.stretches, 1):
            if end == len(self.stretches) or not stretch.runs_into(self.stretches[end]):
                yield unwrap(part.text for part in self.stretches[start:end])
                start = end


def find_sections(pages: Sequence[PageText], marks: Marks, vocabulary: Vocabulary) -> list[Section]:
    """The sections in the pages of one part. A section goes on over a page break, past headers and footers."""
    sections = [Section(None)]
    for page in pages:
        for rows in _columns(page, marks):
            margin = _right_margin(rows, page)
            previous = None
            if len(sections[-1].stretches) > _MOST_ROWS:
                sections.append(Section(sections[-1].topic, sections[-1].heading))
            in_header = page is not pages[0]
            early = dict(_labels_beside_cells(rows, marks, page))
            for row in rows:
                if row in early:
                    sections.append(early[row])
                    previous = None
                row_marks = marks[row] if row in marks else find_marks(row, vocabulary)
                row_marks = [mark for mark in row_marks if not _directs_order_above(row, mark, vocabulary)]
                has_heading = any(mark.label.topic for mark in row_marks)
                if not has_heading and _is_furniture(row, row_marks, page, in_header):
                    continue
                in_header = False
                if row in page.taken:
                    # A table of drugs may go on overleaf without its headings.
                    last = sections[-1]
                    goes_on = last.topic is Topic.MEDICATIONS or (last.topic is Topic.NOT_ORDERS and not last.stretches)
                    sections.append(Section(last.topic, last.heading) if goes_on else Section(None))
                    continue
                if not has_heading and _ends(sections[-1], row, previous):
                    sections.append(Section(None))
                _add_row(sections, row, row_marks, margin, vocabulary)
                previous = row
    return [section for section in sections if section.stretches]


def _labels_beside_cells(rows: list[TextRow], marks: Marks, page: PageText) -> Iterator[tuple[TextRow, Section]]:
    """Where a heading stands halfway down a ruled cell: the first row of the cell beside it, and its section."""
    for position, row in enumerate(rows):
        mark = next((mark for mark in marks.get(row, ()) if mark.opens_row and mark.label.topic), None)
        heading = row.text[mark.start : mark.end].strip(":[]") if mark else Text()
        if not mark or not (box := heading.box) or heading.right < row.cells[0].right - row.height:
            continue
        across = [
            rule[1]
            for rule in page.rules.near(box[1] - _TALLEST_CELL / 2, box[3] + _TALLEST_CELL / 2)
            if rule[0] < box[0] + 0.01 and rule[2] > box[2] + 0.1
        ]
        top = max((y for y in across if y < box[1]), default=None)
        bottom = min((y for y in across if y > box[3]), default=None)
        if top is None or bottom is None or abs((box[1] - top) - (bottom - box[3])) > row.height:
            continue
        inside = [
            above
            for above in rows[max(position - _MOST_ROWS, 0) : position]
            if row.y - above.y < box[1] - top + row.height / 2
        ]
        if inside and all(above.cells[0].left > heading.right for above in inside):
            yield inside[0], Section(mark.label.topic, heading.printed)


def _directs_order_above(row: TextRow, mark: PrintedLabel, vocabulary: Vocabulary) -> bool:
    """Whether "Directions:" is an order's second line and opens no section: an amount and no drug follow it."""
    if mark.label.topic is not Topic.DIRECTIONS:
        return False
    rest = row.text.text[mark.end :]
    return _OPENS_WITH_AMOUNT.match(rest) is not None and not any(vocabulary.drugs.find(rest))


def _right_margin(rows: list[TextRow], page: PageText) -> float:
    """The text's right edge: where three long lines end alike, or else as far in as its left edge."""
    long = sorted((row.cells[-1] for row in rows if not LIST_MARKER.match(row.text.text)), key=lambda cell: -cell.right)
    for first, third in zip(long[:3], long[2:], strict=False):
        if first.right - third.right < 1.5 * first.height and third.right - third.left > 28 * third.height:
            return first.right
    left = min((row.cells[0].left for row in page.rows), default=0.0)
    return max([0.95 * page.aspect - left, *(row.cells[-1].right for row in rows)])


def _is_furniture(row: TextRow, marks: list[PrintedLabel], page: PageText, in_header: bool) -> bool:
    if _FURNITURE.search(row.text.text) or (in_header and row.y < 0.3 and marks):
        return True
    # A short list that repeats at the top of two pages can be mistaken for a header, so items always count.
    return not LIST_MARKER.match(row.text.text) and not marks and page.is_in_margin(row)


def _ends(section: Section, row: TextRow, previous: TextRow | None) -> bool:
    """Whether a wide gap, or a heading that is not known, ends the section."""
    if section.topic is None or not section.stretches:
        return False
    first, last = section.stretches[0], section.stretches[-1]
    if section.topic in _DIAGNOSES:
        if len(row.cells) > 2 and _OTHER_TABLE.search(row.text.text):
            return True
        if _is_next_question(row.text.text):
            return True
        if _NOT_CURRENT.match(row.text.text) and row.y - last.row.y < 4 * row.height:
            return False
    # What stands on the line of its label is a form's field. It goes on only indented, wrapped or as a list.
    is_field = (
        section.topic in _LISTS and first.text.left > first.row.cells[0].left and not LIST_MARKER.match(first.text.text)
    )
    is_indented = row.cells[0].left > first.row.cells[0].left + 2 * row.height
    is_apart = section.topic is Topic.NOT_ORDERS or row.y - last.row.y > 2.2 * row.height
    if is_field and is_apart and not is_indented and not last.runs_into(SectionLine(row.text, row, last.margin)):
        return True
    if section.topic in _LISTS and _is_set_as_heading(row, last.row):
        return True
    if LIST_MARKER.match(row.text.text):
        return False
    if previous and row.y - previous.y > 6 * row.height:
        return True
    heading = _UNKNOWN_HEADING.match(row.text.text)
    if heading and not _NOT_A_HEADING.match(row.text.text):
        is_item = (
            section.topic in _DIAGNOSES and names_a_condition(heading[0]) and not _ABOUT_A_CONDITION.search(heading[0])
        )
        return section.topic in _LISTS and not is_item and not re.match(r"\s*[A-Z]\d\d", row.text.text[heading.end() :])
    is_capitals = row.text.text.isupper() and not last.text.text.isupper() and len(row.text) > 7
    is_bare = len(row.cells) == 1 and not any(character.isdigit() for character in row.text.text)
    is_item = section.topic in _DIAGNOSES and is_bare and is_common_diagnosis(row.text.text)
    return is_bare and is_capitals and section.topic in _LISTS and not is_item


def _is_next_question(text: str) -> bool:
    """Whether a form asks about something else, so that the answer takes nothing back."""
    return bool(_QUESTION.match(text)) and (not ABOUT_CERTAINTY.search(text) or bool(_CONFIRMED.search(text)))


def _is_set_as_heading(row: TextRow, body: TextRow) -> bool:
    own, usual = (found.cells[-1].text.runs()[0].source.line for found in (row, body))
    is_bolder = bool(own.stroke_weight and usual.stroke_weight and own.stroke_weight > 1.35 * usual.stroke_weight)
    is_larger = row.height > (1.08 if own.from_text_layer else 1.25) * body.height
    return (is_bolder or is_larger) and not re.search(r"\d", row.text.text[4:])


def _add_row(
    sections: list[Section], row: TextRow, marks: list[PrintedLabel], margin: float, vocabulary: Vocabulary
) -> None:
    start = 0
    for mark in [*marks, None]:
        current = sections[-1]
        if mark and mark.label.topic is None:
            is_inside = _NOT_A_HEADING.match(row.text.text, mark.start) and current.topic in _LISTS
            is_in_prose = not mark.has_colon and not mark.opens_row and row.text.text[mark.start - 1] != "\t"
            is_sentence = not mark.has_colon and len(row.cells) == 1 and mark.end < 9 and len(row.text) > mark.end + 12
            if is_inside or is_in_prose or is_sentence:
                continue
        text = row.text[start : mark.start if mark else None].strip()
        if text := _under_caption(text, row, current.column):
            current.stretches.append(SectionLine(text, row, margin))
        if mark:
            topic = mark.label.topic
            sections.append(Section(topic, row.text[mark.start : mark.end].strip(":[]").printed if topic else None))
            # `Penicillin allergy: rash` says in its label what it is about.
            names_drug = topic is Topic.NOT_ORDERS and any(vocabulary.drugs.find(row.text.text[mark.start : mark.end]))
            start = mark.end if topic and not names_drug else mark.start
            sections[-1].column = _caption_cell(row, mark, marks) if topic in _LISTS else None
    # A heading among a form's fields, like 诊断 in a lab report's head, governs its own row alone.
    if len(marks) > 1 and marks[0].label.topic is None and marks[-1].label.topic and sections[-1].stretches:
        last = sections[-1].stretches[-1]
        if last.text.right < margin - 3 * row.height and not LIST_MARKER.match(last.text.text):
            sections.append(Section(None))


def _caption_cell(row: TextRow, mark: PrintedLabel, marks: list[PrintedLabel]) -> TextCell | None:
    """The heading's cell, if it ends a row of several cells or stands among captions that are not known."""
    is_last, is_among_unknown = not row.text[mark.end :].strip(), mark is marks[0] and not mark.has_colon
    if mark.opens_row or not ((is_last and len(row.cells) > 2) or (is_among_unknown and len(row.cells) > 4)):
        return None
    heading = row.text[mark.start : mark.end].strip()
    return min(row.cells, key=lambda cell: cell.gap_to(heading.left, heading.right))


def _under_caption(text: Text, row: TextRow, caption: TextCell | None) -> Text:
    if caption is None or len(row.cells) < 2 or LIST_MARKER.match(row.text.text):
        return text
    cells = (cell for cell in text.split(re.compile("\t")) if cell.strip())
    return Text.join((cell for cell in cells if caption.gap_to(cell.left, cell.right) < 0), "\t")


def _columns(page: PageText, marks: Marks) -> list[list[TextRow]]:
    """The page's rows; or, where prose stands beside another column with headings, those of each column in turn."""
    rows = page.rows
    for position, row in enumerate(rows):
        for mark in marks[row]:
            if not mark.label.topic or row in page.taken:
                continue
            gutter = row.text[mark.start :].strip().left - row.height
            if not 0.35 < gutter / page.aspect < 0.75:
                continue
            crossing = [
                i for i, other in enumerate(rows) if any(c.left < gutter < c.right - row.height for c in other.cells)
            ]
            start = max((index + 1 for index in crossing if index < position), default=0)
            end = min((index for index in crossing if index > position), default=len(rows))
            cells = [cell for other in rows[start:end] for cell in other.cells]
            left, right = ([cell for cell in cells if (cell.middle > gutter) == side] for side in (False, True))
            is_prose = sum(cell.right - cell.left > 0.28 * page.aspect for cell in cells) >= 4
            if is_prose and min(len(left), len(right)) >= 6 and page.taken.isdisjoint(rows[start:end]):
                return [rows[:start], chain(left), chain(right), rows[end:]]
    return [rows]
