"""Reads columns of ticks by their headings, such as Yes and No, or Continue and Stop."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from chartlake.records.marks import Marking
from chartlake.tasks.structure.marks.answers import MARKINGS, Answer, answer_of
from chartlake.tasks.structure.marks.boxes import Shape, TickBox
from chartlake.tasks.structure.marks.items import NUMBERING, item_of
from chartlake.tasks.structure.marks.sheet import Sheet, SheetRow, Stretch

Boxes = Mapping[SheetRow, Sequence[TickBox]]

_WORD = re.compile(r"\S+")
_FARTHEST_HEADING = 14
"""In rows above a column's first mark."""
_LONGEST_HEADING = 28


@dataclass(frozen=True, slots=True, eq=False)
class Heading:
    """The heading of a column of ticks. `left` and `right` are fractions of the page's width."""

    answer: Answer
    left: float
    right: float
    place: Stretch | None = None
    """None if it is on an earlier page."""
    has_others: bool = False
    """Its row has further answers, so that a row without a tick is not answered."""


class Columns:
    """The headings above a page's tick boxes. `earlier` are those of a table that may go on from the previous page."""

    def __init__(self, sheet: Sheet, boxes: Boxes, earlier: Sequence[Heading]) -> None:
        self._sheet, self._boxes, self._earlier = sheet, boxes, earlier
        self._cells: dict[SheetRow, list[Heading]] = {}
        self.headings: dict[TickBox, Heading | None] = {}
        for found in boxes.values():
            for box in found:
                self.headings[box] = self._heading_above(box)

    def to_carry_over(self) -> list[Heading]:
        last = next((h for h in reversed(self.headings.values()) if h and h.answer in MARKINGS), None)
        if last is None or last.place is None:
            return list(self._earlier) if last else []
        known = (heading for heading in self._cells[last.place.row] if heading.answer is not Answer.OTHER)
        return [Heading(heading.answer, heading.left, heading.right, None, heading.has_others) for heading in known]

    def note(self) -> set[TickBox]:
        """Notes what the columns say, and returns the boxes that are in one."""
        taken: set[TickBox] = set()
        covered: set[SheetRow] = set()
        used: dict[Heading, SheetRow] = {}
        for row, boxes in self._boxes.items():
            headed = {box: heading for box in boxes if (heading := self.headings[box]) and _is_in_column(box, heading)}
            groups = list(_adjoining(list(headed)))
            for index, group in enumerate(groups):
                subject, right = _subject(row, groups, index)
                covered |= self._note_row({box: headed[box] for box in group}, subject, right)
            taken |= headed.keys()
            used |= {heading: row for heading in headed.values() if heading.answer in MARKINGS}
        for header in dict.fromkeys(heading.place.row for heading in used if heading.place):
            answers = [each for each in self._cells[header] if each.answer not in (Answer.OTHER, Answer.TIME)]
            self._sheet.note(None, [heading.place for heading in answers if heading.place])
            if any(heading.answer is Answer.YES for heading in answers):
                last = max(used[heading].number for heading in answers if heading in used)
                self._note_unanswered(header, last, covered)
        return taken

    def _note_row(self, headed: Mapping[TickBox, Heading], subject: list[Stretch], right: float) -> set[SheetRow]:
        answers = {heading.answer for heading in headed.values()}
        if answers == {Answer.TIME}:
            self._sheet.note(None, [box.place for box in headed if not box.is_ticked])
            return set()
        self._sheet.note(None, [box.place for box, heading in headed.items() if heading.answer is not Answer.TIME])
        item = item_of(self._sheet, subject[0], self._boxes, right=right, is_in_table=True)
        item.sure += subject[1:]
        item.note(self._sheet, _marking(headed))
        return {stretch.row for stretch in item.sure}

    def _note_unanswered(self, header: SheetRow, last: int, covered: set[SheetRow]) -> None:
        rows = self._sheet.rows
        pitch = (rows[last].y - header.y) / (last - header.number)
        for number in range(header.number + 1, len(rows)):
            row = rows[number]
            if number > last and (row in self._boxes or row.y - rows[number - 1].y > 1.2 * pitch):
                break
            if row not in covered and row not in self._boxes:
                self._sheet.note(Marking.INCOMPLETE, [row.whole])

    def _heading_above(self, box: TickBox) -> Heading | None:
        row, width = box.place.row, self._sheet.geometry.width
        x0, x1 = box.place.x0 - 0.3 * row.em, box.place.x1 + 0.3 * row.em
        for above in reversed(self._sheet.rows[max(0, row.number - _FARTHEST_HEADING) : row.number]):
            for other in self._boxes.get(above, ()):
                if other.place.x0 < x1 and other.place.x1 > x0:
                    return self.headings[other]
            cells = self._cells_of(above)
            if over := [cell for cell in cells if cell.left * width < x1 and cell.right * width > x0]:
                cell = min(over, key=lambda cell: abs((cell.left + cell.right) * width - x0 - x1))
                if cell.place and len(cells) > 1 and above not in self._boxes and _may_be_heading(cell.place.text):
                    return cell
                break
        return next((each for each in self._earlier if each.left * width < x1 and each.right * width > x0), None)

    def _cells_of(self, row: SheetRow) -> list[Heading]:
        if row not in self._cells:
            places = [place for cell in row.whole.cells() for place in _answers_apart(cell)]
            answers = [answer_of(place.text) for place in places]
            if Answer.YES not in answers:
                # N is also night and normal, and No is also a number.
                is_vague = [place.text.lower() in ("n", "no", "na") for place in places]
                answers = [Answer.OTHER if vague else answer for answer, vague in zip(answers, is_vague, strict=True)]
            width, has_others = self._sheet.geometry.width, len({*answers} - {Answer.OTHER, Answer.TIME}) > 1
            self._cells[row] = [
                Heading(answer, place.x0 / width, place.x1 / width, place, has_others)
                for answer, place in zip(answers, places, strict=True)
            ]
        return self._cells[row]


def _answers_apart(cell: Stretch) -> list[Stretch]:
    """Narrow columns have their headings so close that they are read as one cell."""
    words = [cell.part(*match.span()) for match in _WORD.finditer(cell.text)]
    if cell.text in ("是否", "有无"):
        return [cell.part(0, 1), cell.part(1)]
    return words if all(answer_of(word.text) is not Answer.OTHER for word in words) else [cell]


def _may_be_heading(text: str) -> bool:
    return len(text) <= _LONGEST_HEADING and not any(character in ":：0123456789" for character in text)


def _is_in_column(box: TickBox, heading: Heading) -> bool:
    row, start, end = box.place
    if heading.answer in (Answer.OTHER, Answer.UNKNOWN) and not heading.has_others:
        # The first box of a row selects it, whatever stands above.
        return box.is_bare and box.shape is Shape.BOX and any(map(str.isalpha, row.text[max(0, start - 80) : start]))
    if box.is_bare or heading.place is None:
        return box.is_bare
    after = Stretch(row, end, min(len(row.text), end + 2)).stripped()
    return heading.has_others and (not after.text or heading.place.x1 < after.x0 + 0.3 * row.em)


def _adjoining(boxes: Sequence[TickBox]) -> Iterator[list[TickBox]]:
    """The boxes in groups that no words part."""
    number, numbers = 0, []
    for before, box in zip([None, *boxes], boxes, strict=False):
        number += bool(before and box.place.row.text[before.place.end : box.place.start].strip())
        numbers.append((number, box))
    for _, group in groupby(numbers, lambda pair: pair[0]):
        yield [box for _, box in group]


def _subject(row: SheetRow, groups: Sequence[Sequence[TickBox]], index: int) -> tuple[list[Stretch], float]:
    """The words that a group answers for, and how far to the right they may wrap."""
    group, is_last = groups[index], index == len(groups) - 1
    before = Stretch(row, groups[index - 1][-1].place.end if index else 0, group[0].place.start)
    after = Stretch(row, group[-1].place.end, len(row.text) if is_last else groups[index + 1][0].place.start)
    opening = row.text[: groups[0][0].place.start]
    if not opening.strip() or NUMBERING.fullmatch(opening):
        return [after, *([] if index else [before])], math.inf if is_last else groups[index + 1][0].place.x0
    return ([before, after], math.inf) if len(groups) == 1 else ([before], group[0].place.x0)


def _marking(headed: Mapping[TickBox, Heading]) -> Marking | None:
    """None if the row stands."""
    ticked = {heading.answer for box, heading in headed.items() if box.is_ticked} - {Answer.TIME}
    offered = {heading.answer for heading in headed.values()} - {Answer.TIME}
    has_others = any(heading.has_others for heading in headed.values())
    if any(not box.is_sure or (box.shape is Shape.CROSS and _may_say_no(box, has_others)) for box in headed):
        return Marking.UNCLEAR
    if ticked:
        return MARKINGS.get(ticked.pop(), Marking.UNCLEAR) if len(ticked) == 1 else Marking.UNCLEAR
    if offered <= {Answer.STOP, Answer.HOLD} and not has_others:
        return None
    is_unticked = offered == {Answer.YES} and not has_others and all(box.is_answered for box in headed)
    return Marking.UNTICKED if is_unticked else Marking.UNCLEAR


def _may_say_no(cross: TickBox, has_other_columns: bool) -> bool:
    return not has_other_columns and cross.place.text not in "xX"
