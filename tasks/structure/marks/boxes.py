"""Finds the tick boxes among a page's characters, and tells them from bullets and brackets."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from chartlake.models.height_index import HeightIndex
from chartlake.models.imaging.shapes import is_mouth
from chartlake.records import Box
from chartlake.tasks.structure.marks.sheet import Sheet, SheetRow, Stretch

_EMPTY, _FULL = "☐□▢◻❏❐❑❒⬜", "☑☒⊠✅❎🗹🗷"
_TICKS, _CROSSES = "√✓✔🗸", "✗✘✕✖❌"
_HOLLOW, _SOLID = "○◯〇⭘", "■◼⬛▣●◉⦿⬤⊙"
_INSIDE = f"[xX×vV*{_TICKS}{_CROSSES}]"
SYMBOL = re.compile(
    rf"[{_EMPTY}{_FULL}{_TICKS}{_CROSSES}{_HOLLOW}{_SOLID}]"
    rf"|[\[［【][\s_]?{_INSIDE}?[\s_]?[\]］】]|[(（][\s_]?{_INSIDE}?[\s_]?[)）]|(?<![^\t])[xX×](?![^\t])"
)
_LIST_GAP = 9
_SAME_COLUMN = 0.6
"""In ems."""


class Shape(Enum):
    """How a mark looks, which decides where it counts as a tick box."""

    BOX = auto()
    """Always a tick box."""
    BULLET = auto()
    """A circle, a solid square or round brackets: a tick box only in a list that has both empty and full ones."""
    TICK = auto()
    CROSS = auto()
    """A cross without a box. It counts only under a heading such as Yes or No."""


@dataclass(slots=True, eq=False)
class TickBox:
    """A tick box, or a tick or a cross that stands for one."""

    place: Stretch
    shape: Shape
    is_ticked: bool
    is_sure: bool = True
    is_answered: bool = True
    """Something in its list is ticked, so that the list is a form that was filled in."""

    @property
    def is_bare(self) -> bool:
        """Whether it has a cell to itself."""
        row, start, end = self.place
        return row.text[start - 1 : start] in ("", "\t") and row.text[end : end + 1] in ("", "\t")


def find_boxes(sheet: Sheet, unsure: Sequence[Box]) -> dict[SheetRow, list[TickBox]]:
    """By row, from left to right. `unsure` are the places of boxes that may be ticked or empty."""
    areas = HeightIndex(unsure, lambda box: (box[1], box[3]))
    rows = {row: found for row in sheet.rows if (found := _merged(_candidates(row)))}
    kept = set()
    for boxes in _lists([box for found in rows.values() for box in found]):
        kept.update(_settled(boxes))
    for box in kept:
        character = box.place.characters[0]
        x0, y0, x1, y1 = character.line.span_box(character.position, character.position + 1)
        box.is_sure &= not any(a[0] < (x0 + x1) / 2 < a[2] and a[1] < (y0 + y1) / 2 < a[3] for a in areas.near(y0, y1))
    return {row: boxes for row, found in rows.items() if (boxes := [box for box in found if box in kept])}


def _candidates(row: SheetRow) -> Iterator[TickBox]:
    for match in SYMBOL.finditer(row.text):
        place, symbol = Stretch(row, *match.span()), match[0]
        if _is_character(place):
            continue
        if len(symbol) > 1:
            is_ticked = bool(symbol[1:-1].strip(" \t_"))
            is_plain = symbol[0] in "[［" and len(symbol) > 2 and "*" not in symbol
            yield TickBox(place, Shape.BOX if is_plain else Shape.BULLET, is_ticked)
        elif symbol in _EMPTY + _FULL:
            # OCR can take a word's capital O or D for a box.
            is_capital = (
                not place.characters[0].line.from_text_layer and "a" <= row.text[place.end : place.end + 1] <= "z"
            )
            yield TickBox(place, Shape.BOX, symbol in _FULL, is_sure=symbol in _FULL or not is_capital)
        elif symbol in _HOLLOW + _SOLID:
            yield TickBox(place, Shape.BULLET, symbol in _SOLID)
        else:
            yield TickBox(place, Shape.TICK if symbol in _TICKS else Shape.CROSS, True)


def _is_character(place: Stretch) -> bool:
    """Whether the symbol is part of a word or a number: a misread 0 or 口, or the zero of a Chinese date."""
    row, start, end = place
    before, after = row.text[start - 1 : start] or " ", row.text[end : end + 1] or " "
    if place.text in "〇○" and any(each in "〇○一二三四五六七八九" for each in (before, after)):
        return True
    if place.characters[0].line.from_text_layer or len(place.text) > 1:
        return False
    return (place.text in "☐□" and is_mouth(row.text, start)) or (before.isdigit() and after.isdigit())


def _merged(candidates: Iterator[TickBox]) -> list[TickBox]:
    """A box and the tick that lies on it, or touches it, are one ticked box."""
    boxes: list[TickBox] = []
    for box in candidates:
        last = boxes[-1] if boxes else None
        if last and box.place.start - last.place.end < 2 and _are_one(last, box):
            place = Stretch(box.place.row, last.place.start, box.place.end)
            boxes[-1] = TickBox(place, Shape.BOX, last.is_ticked or box.is_ticked)
        else:
            boxes.append(box)
    return [_with_letter(box) for box in boxes]


def _are_one(first: TickBox, second: TickBox) -> bool:
    gap = (second.place.x0 - first.place.x1) / first.place.row.em
    return gap < -0.25 or (
        gap < 0.3 and {first.shape, second.shape} in ({Shape.BOX, Shape.TICK}, {Shape.BOX, Shape.CROSS})
    )


def _with_letter(box: TickBox) -> TickBox:
    """An X that is typed on an empty box ticks it."""
    row, start, end = box.place
    for index in (start - 1, end):
        letter = row.characters[index] if 0 <= index < len(row.text) and row.text[index] in "xX×" else None
        if letter and box.place.x0 < (letter.x0 + letter.x1) / 2 < box.place.x1:
            return TickBox(Stretch(row, min(start, index), max(end, index + 1)), Shape.BOX, True)
    return box


def _lists(boxes: Sequence[TickBox]) -> list[list[TickBox]]:
    """The boxes that share a row or a column, directly or through others. They come row by row."""
    leaders = list(range(len(boxes)))

    def leader(number: int) -> int:
        while leaders[number] != number:
            leaders[number] = leaders[leaders[number]]
            number = leaders[number]
        return number

    lowest: dict[int, int] = {}
    step = _SAME_COLUMN * boxes[0].place.row.em if boxes else 1
    for number, box in enumerate(boxes):
        row, x = box.place.row, box.place.x0
        column = round(x / step)
        linked = [number - 1] if number and boxes[number - 1].place.row is row else []
        for other in (lowest[near] for near in (column - 1, column, column + 1) if near in lowest):
            above = boxes[other].place
            if abs(above.x0 - x) < _SAME_COLUMN * row.em and row.y - above.row.y < _LIST_GAP * row.em:
                linked.append(other)
        for other in linked:
            leaders[leader(other)] = leader(number)
        lowest[column] = number
    lists: dict[int, list[TickBox]] = {}
    for number, box in enumerate(boxes):
        lists.setdefault(leader(number), []).append(box)
    return list(lists.values())


def _settled(boxes: list[TickBox]) -> list[TickBox]:
    """Those of a list's marks that count."""
    has_empty = any(not box.is_ticked for box in boxes)
    has_tick = any(box.is_ticked and box.shape is not Shape.CROSS for box in boxes)
    has_box = any(box.shape is Shape.BOX for box in boxes)
    counted = [box for box in boxes if box.shape is not Shape.BULLET or (has_tick and has_empty) or has_box]
    # Beside ticks, a cross may say no.
    crossed = {box for box in counted if any(sign in f"☒❎xX×{_CROSSES}" for sign in box.place.text)}
    if any(box.is_ticked and box not in crossed for box in counted):
        for box in crossed:
            box.is_sure = False
    for box in counted:
        box.is_answered = has_tick
    return counted
