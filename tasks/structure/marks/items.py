"""Finds the other rows of an item: the lines that it wraps to, and the rest of its row in a table."""

import math
import re
from collections.abc import Container
from dataclasses import dataclass, field

from chartlake.records.marks import Marking
from chartlake.tasks.structure.marks.sheet import Sheet, SheetRow, Stretch

LABEL = re.compile(r"[^\W\d_][^:：\t]{0,24}(?:：|:(?!\d))")
NUMBERING = re.compile(r"(?:[(（]?\d{1,2}(?:[)）、]|[.．](?!\d)|(?=\t|$))|[①-⑳•·▪◦*–—-])\s*")
_GOES_ON = re.compile(
    r"[a-z(（]|\d+(?:\.\d+)? ?[a-zμ片粒袋支次]|用法|用量|[每一]次|每[日天晚]|口服|规格|規格|数量|备注"
    r"|(?i:sig|take|give|apply|inject|inhale|directions?|dose|dosage|route|frequency|disp|dispense|qty|refills?)\b"
)
# In ems.
_FARTHEST_LINE = 2.2
_OVERLAPPING_LINE = 0.95
_ALIGNED = 0.45
_TALLEST_CELL = 7
_MOST_ROWS = 8
_BOLDER = 1.25
_FULL_LINE = 0.85


@dataclass(slots=True)
class Item:
    """The text that surely belongs with a mark, and the text that may."""

    sure: list[Stretch] = field(default_factory=list)
    unsure: list[Stretch] = field(default_factory=list)

    def note(self, sheet: Sheet, marking: Marking | None) -> None:
        """`marking` is None if the item stands."""
        if marking:
            sheet.note(marking, self.sure)
            sheet.note(Marking.INCOMPLETE, self.unsure)


def item_of(
    sheet: Sheet, words: Stretch, marked: Container[SheetRow], *, right: float = math.inf, is_in_table: bool = False
) -> Item:
    """The item that has these words, and reaches no farther than `right`. A row of `marked` starts another."""
    words = words.stripped()
    if not words.text:
        return Item(unsure=[row.whole for row in _neighbours(sheet, words.row) if row not in marked])
    opens_row = not any(character.isalpha() for character in words.row.text[: words.start])
    left = -math.inf if opens_row else words.x0 - 2 * words.row.em
    if is_in_table and (band := _ruled_band(sheet, words)) and sum(row in marked for row in band) == 1:
        return Item([words if row is words.row else _between(row, left, right) for row in band])
    item = Item([words])
    if is_in_table:
        _add_row_above(item, sheet, marked, left, right)
    last, margin = words, max(sheet.right, _FULL_LINE * sheet.geometry.width)
    for row in sheet.rows[words.row.number + 1 : words.row.number + _MOST_ROWS]:
        below = _between(row, left, right)
        if row.y - last.row.y > _FARTHEST_LINE * row.em or (row in marked and below.text):
            break
        if not below.text:
            continue
        if sheet.geometry.is_ruled_between(last.row.y + 0.6 * row.em, row.y - 0.5 * row.em, below.x0 + row.em):
            break
        if _is_heading(below, words) or NUMBERING.match(below.text) or _opens_next_item(sheet, below, last, marked):
            break
        hangs = below.x0 > words.x0 - _ALIGNED * row.em and (words.start > 0 or below.x0 > words.x0 + row.em)
        is_close = row.y - last.row.y < _OVERLAPPING_LINE * row.em
        if not item.unsure and (is_close or (hangs and (_GOES_ON.match(below.text) or not LABEL.match(below.text)))):
            item.sure.append(below)
        elif hangs or _GOES_ON.match(below.text) or last.x1 > _FULL_LINE * min(margin, right):
            item.unsure.append(below)
        else:
            break
        last = below
    return item


def _neighbours(sheet: Sheet, row: SheetRow) -> list[SheetRow]:
    near = sheet.rows[max(0, row.number - 1) : row.number + 2]
    return [other for other in near if other is not row and abs(other.y - row.y) < _OVERLAPPING_LINE * row.em]


def _add_row_above(item: Item, sheet: Sheet, marked: Container[SheetRow], left: float, right: float) -> None:
    """In a table, a mark can stand beside the middle of a cell of several lines."""
    row = item.sure[0].row
    if row.number < 2 or (above := sheet.rows[row.number - 1]) in marked:
        return
    if row.y - above.y < _OVERLAPPING_LINE * row.em:
        item.sure.insert(0, _between(above, left, right))
    elif row.y - above.y < min(0.8 * (above.y - sheet.rows[row.number - 2].y), 1.4 * row.em):
        item.unsure.append(_between(above, left, right))


def _opens_next_item(sheet: Sheet, below: Stretch, last: Stretch, marked: Container[SheetRow]) -> bool:
    following = sheet.rows[below.row.number + 1 : below.row.number + 2]
    return any(row in marked and row.y - below.row.y < 0.8 * (below.row.y - last.row.y) for row in following)


def _is_heading(stretch: Stretch, words: Stretch) -> bool:
    weight, usual = (each.characters[0].line.stroke_weight for each in (stretch, words))
    is_bolder = bool(weight and usual and weight > _BOLDER * usual) or stretch.row.em > 1.15 * words.row.em
    return (is_bolder or stretch.text.endswith((":", "："))) and not _GOES_ON.match(stretch.text)


def _between(row: SheetRow, left: float, right: float) -> Stretch:
    cells = [cell for cell in row.whole.cells() if left <= cell.x0 < right]
    return Stretch(row, cells[0].start, cells[-1].end) if cells else Stretch(row, 0, 0)


def _ruled_band(sheet: Sheet, words: Stretch) -> list[SheetRow]:
    """The rows between the rules above and below the words."""
    row, x = words.row, words.x0 + words.row.em / 2
    reach = _TALLEST_CELL * row.em
    rules = [rule.y for rule in sheet.geometry.across_by_height.around(row.y, reach) if rule.x0 <= x <= rule.x1]
    top = max((y for y in rules if y < row.y), default=-math.inf)
    bottom = min((y for y in rules if y > row.y), default=math.inf)
    near = sheet.rows[max(0, row.number - _MOST_ROWS) : row.number + _MOST_ROWS]
    return [other for other in near if top < other.y < bottom] if bottom - top < reach else []
