"""Reads boxes that stand before or after their own words: the items of a list, and the options in a form's row."""

import math
import re
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from chartlake.records.marks import Marking
from chartlake.tasks.structure.marks.boxes import Shape, TickBox
from chartlake.tasks.structure.marks.items import LABEL, NUMBERING, Item, item_of
from chartlake.tasks.structure.marks.sheet import Sheet, SheetRow, Stretch

_ASKS = (":", "：", "?", "？")
_OPTION_END = re.compile(r"[\t。；;]| (?=[^\W\d_][^\s:：]{0,12}[:：])")
_OPTION_START = re.compile(r"[\t。；;:：?？]")
_OTHER_HALF = 0.35
"""In page widths."""
_WORD_REACH = 3.0
_NEARER = 0.15
"""In ems."""


def note_options(sheet: Sheet, boxes: Sequence[TickBox], marked: Container[SheetRow]) -> None:
    """Notes what the boxes of one row govern."""
    row = boxes[0].place.row
    edges = [0, *(edge for box in boxes for edge in box.place[1:]), len(row.text)]
    gaps = [Stretch(row, start, end).stripped() for start, end in zip(edges[::2], edges[1::2], strict=True)]
    sheet.note(None, [box.place for box in boxes])
    for first, last in _groups(gaps):
        group, around = boxes[first:last], gaps[first : last + 1]
        opens_row = first == 0 and (not around[0].text or NUMBERING.fullmatch(around[0].text) is not None)
        if opens_row:
            _note_list(sheet, group, around, marked)
        elif _words_follow(sheet, group, around):
            _note_words_after(sheet, group, around, marked)
        else:
            _note_words_before(sheet, group, around, marked)


def _groups(gaps: Sequence[Stretch]) -> Iterator[tuple[int, int]]:
    """The ranges of boxes that no new question parts."""
    cuts = [index for index in range(1, len(gaps) - 1) if gaps[index].text.endswith(_ASKS) and _has_two(gaps[index])]
    return pairwise([0, *cuts, len(gaps) - 1])


def _has_two(words: Stretch) -> bool:
    return _OPTION_END.search(words.text) is not None


def _marking(box: TickBox) -> Marking | None:
    if not box.is_sure or not box.is_answered or box.shape is Shape.CROSS:
        return Marking.UNCLEAR
    return None if box.is_ticked else Marking.UNTICKED


def _note_list(sheet: Sheet, boxes: Sequence[TickBox], gaps: Sequence[Stretch], marked: Container[SheetRow]) -> None:
    """Each box governs all up to the next one, and the lines below."""
    if _marking(boxes[0]) is Marking.UNTICKED:
        sheet.note(None, [gaps[0]])
    for index, (box, words) in enumerate(zip(boxes, gaps[1:], strict=True)):
        marking = _marking(box)
        if index and not gaps[index].text and words.text:
            # Boxes side by side answer for the same words, under headings that were not found.
            marking = Marking.UNCLEAR
        elif not words.text and len(boxes) > 1:
            continue
        elif index and not marking and _marking(boxes[0]) and words.text[0].isdigit():
            marking = Marking.INCOMPLETE
        if marking:
            own, other = _own_cells(sheet, words)
            right = boxes[index + 1].place.x0 if index + 1 < len(boxes) else math.inf
            item = item_of(sheet, own, marked, right=other.x0 if other.text else right, is_in_table=box.is_bare)
            is_field = LABEL.match(other.text) and other.x0 - box.place.x0 > _OTHER_HALF * sheet.geometry.width
            item.unsure += [] if is_field and not any(map(str.isdigit, own.text)) else [other]
            item.note(sheet, marking)


def _own_cells(sheet: Sheet, words: Stretch) -> tuple[Stretch, Stretch]:
    """Parts an item's cells from those of a form or a list that only stands beside it."""
    for cell in words.cells()[1:]:
        is_numbered = NUMBERING.match(cell.text) and any(map(str.isalpha, cell.text))
        if LABEL.match(cell.text) or is_numbered or _is_in_another_list(sheet, cell, words):
            return Stretch(words.row, words.start, cell.start), Stretch(words.row, cell.start, words.end)
    return words, words.part(len(words.text))


def _is_in_another_list(sheet: Sheet, cell: Stretch, words: Stretch) -> bool:
    """Whether the cell opens the other half of the page with a long phrase, which may be an item of its own."""
    is_far = cell.x0 - words.x0 > _OTHER_HALF * sheet.geometry.width
    return is_far and cell.text[0].isalpha() and not cell.text[0].islower() and len(cell.text) > 12


def _words_follow(sheet: Sheet, boxes: Sequence[TickBox], gaps: Sequence[Stretch]) -> bool:
    em = boxes[0].place.row.em
    left = [box.place.x0 - gap.x1 if gap.text else math.inf for box, gap in zip(boxes, gaps, strict=False)]
    right = [gap.x0 - box.place.x1 if gap.text else math.inf for box, gap in zip(boxes, gaps[1:], strict=True)]
    if right[-1] > _WORD_REACH * em and right[-1] > left[-1]:
        return False
    if gaps[0].text.endswith(_ASKS):
        return True
    lead = (sum(min(gap, 9 * em) for gap in left) - sum(min(gap, 9 * em) for gap in right)) / len(boxes) / em
    if abs(lead) > _NEARER:
        return lead > 0
    if LABEL.match(gaps[-1].text) and not _has_two(gaps[-1]):
        return False
    # The boxes lie midway, so which words are theirs is a guess.
    sheet.note(Marking.INCOMPLETE, gaps)
    return True


def _note_words_after(
    sheet: Sheet, boxes: Sequence[TickBox], gaps: Sequence[Stretch], marked: Container[SheetRow]
) -> None:
    for box, words in zip(boxes, gaps[1:], strict=True):
        if len(boxes) == 1 and gaps[0].text.endswith(_ASKS) and LABEL.match(words.text) and not box.is_ticked:
            # A space for a digit, as on a front sheet.
            continue
        stop = _OPTION_END.search(words.text)
        own, rest = (words.part(0, stop.start()), words.part(stop.start())) if stop else (words, words.part(0, 0))
        below = item_of(sheet, own, marked) if own.text and box is boxes[-1] else Item()
        Item([own], [rest, *below.sure[1:]]).note(sheet, _marking(box))
    if all(map(_marking, boxes)):
        sheet.note(Marking.INCOMPLETE, [gaps[0]])


def _note_words_before(
    sheet: Sheet, boxes: Sequence[TickBox], gaps: Sequence[Stretch], marked: Container[SheetRow]
) -> None:
    for index, (box, words) in enumerate(zip(boxes, gaps, strict=False)):
        marking = _marking(box)
        if index + 1 < len(boxes) and not gaps[index + 1].text:
            marking = Marking.UNCLEAR
        if not marking or not words.text:
            continue
        start = max((match.end() for match in _OPTION_START.finditer(words.text)), default=0)
        is_form = any(sign in words.text for sign in _ASKS)
        is_option = start > 0 and (len(boxes) > 1 or not box.is_bare or len(words.text) - start < 3)
        if not is_form and not is_option and (len(boxes) == 1 or box.is_bare):
            item_of(sheet, words, marked, right=box.place.x0, is_in_table=box.is_bare).note(sheet, marking)
        elif index == 0 and not start and any(map(str.isdigit, words.text)):
            # The first option runs on from its subject: "Amlodipine 5 mg ☐ 10 mg ☑".
            Item(unsure=list(gaps)).note(sheet, marking)
        else:
            is_needed = box.is_bare or all(map(_marking, boxes))
            Item([words.part(start)], [words.part(0, start)] if is_needed else []).note(sheet, marking)
