"""Reads boxes that are labelled Yes and No, which answer for the words beside them."""

import math
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from chartlake.records.marks import Marking
from chartlake.tasks.structure.marks.answers import ANSWER_WORD, MARKINGS, Answer, answer_of
from chartlake.tasks.structure.marks.boxes import TickBox
from chartlake.tasks.structure.marks.columns import Heading
from chartlake.tasks.structure.marks.items import Item, item_of
from chartlake.tasks.structure.marks.sheet import Sheet, SheetRow, Stretch

_WORD_AFTER = re.compile(rf"\s?({ANSWER_WORD})(?!\w)")
_WORD_BEFORE = re.compile(rf"(?<!\w)({ANSWER_WORD})\s?$")
_LONGEST_WORD = 12


class _Choice(NamedTuple):
    """A box with its answer word."""

    box: TickBox
    word: Stretch

    @property
    def start(self) -> int:
        return min(self.box.place.start, self.word.start)

    @property
    def end(self) -> int:
        return max(self.box.place.end, self.word.end)


def note_questions(
    sheet: Sheet, boxes: Sequence[TickBox], marked: Container[SheetRow], headings: Mapping[TickBox, Heading | None]
) -> set[TickBox]:
    """Notes what one row's answers say, and returns their boxes."""
    after, before = list(_groups(boxes, are_words_after=True)), list(_groups(boxes, are_words_after=False))
    groups = max(after, before, key=lambda found: sum(map(len, found)))
    if not groups:
        return set()
    row = boxes[0].place.row
    edges = [0, *(edge for group in groups for edge in (group[0].start, group[-1].end)), len(row.text)]
    gaps = [Stretch(row, start, end).stripped() for start, end in zip(edges[::2], edges[1::2], strict=True)]
    subjects_follow = not any(map(str.isalpha, gaps[0].text))
    for index, group in enumerate(groups):
        subject = gaps[index + subjects_follow]
        heading = headings.get(group[0].box) if row.text[group[0].start - 1] == "\t" else None
        marking = _marking(group)
        # Under a heading such as "Stopped?", Yes does not mean that the row applies.
        is_plain = heading is None or heading.answer is Answer.YES
        sheet.note(None, [choice.box.place for choice in group])
        sheet.note(None, [choice.word for choice in group if is_plain or not choice.box.is_ticked])
        if not subject.text and row.number:
            item = Item(unsure=[sheet.rows[row.number - 1].whole])
        elif is_plain and (heading or len(subject.cells()) == 1):
            right = math.inf if subjects_follow else group[0].box.place.x0
            item = item_of(sheet, subject, marked, right=right, is_in_table=heading is not None)
        else:
            item = Item(unsure=[subject])
        if index == len(groups) - 1 and not subjects_follow:
            item.unsure.append(gaps[-1])
        item.note(sheet, marking if is_plain else Marking.INCOMPLETE)
    return {choice.box for group in groups for choice in group}


def _groups(boxes: Sequence[TickBox], *, are_words_after: bool) -> Iterator[list[_Choice]]:
    group: list[_Choice] = []
    for box in [*boxes, None]:
        choice = box and _choice(box, are_words_after)
        adjoins = choice and group and not choice.word.row.text[group[-1].end : choice.start].strip(" \t/,，、")
        if not (choice and adjoins) or answer_of(choice.word.text) in _answers(group):
            if {Answer.YES, Answer.NO} <= _answers(group):
                yield group
            group = []
        if choice:
            group.append(choice)


def _choice(box: TickBox, is_word_after: bool) -> _Choice | None:
    row, start, end = box.place
    if is_word_after:
        match = _WORD_AFTER.match(row.text, end)
    else:
        match = _WORD_BEFORE.search(row.text, max(0, start - _LONGEST_WORD), start)
    return _Choice(box, Stretch(row, *match.span(1))) if match else None


def _answers(group: Sequence[_Choice]) -> set[Answer]:
    return {answer_of(choice.word.text) for choice in group}


def _marking(group: Sequence[_Choice]) -> Marking | None:
    ticked = [answer_of(choice.word.text) for choice in group if choice.box.is_ticked]
    is_clear = len(ticked) == 1 and all(choice.box.is_sure for choice in group)
    return MARKINGS.get(ticked[0], Marking.UNCLEAR) if is_clear else Marking.UNCLEAR
