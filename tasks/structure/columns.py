"""Reading order: splits a page at the gutters between columns of text, and at no gutter of a table or form."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from chartlake.tasks.structure.drafts import FixedArea
from chartlake.tasks.structure.fragments import Area, Fragment, PageGeometry, bounds, by_height
from chartlake.tasks.structure.gutters import Gutter, gutters_of
from chartlake.tasks.structure.running_text import Item, Wraps, cut_at_gutters, insets_of, wrapped_lines
from chartlake.tasks.structure.wording import (
    is_section_name,
    is_value,
    numbering_of,
)


def flows_of(items: Sequence[Item], geometry: PageGeometry) -> Iterator[list[Item]]:
    """The page's regions in reading order. Each reads row by row."""
    fragments = cut_at_gutters([item for item in items if isinstance(item, Fragment)])
    wraps = wrapped_lines(fragments)
    pending: list[list[Item]] = [[*fragments, *(item for item in items if isinstance(item, FixedArea))]]
    prose = {*wraps, *wraps.values()}
    figures = [item for item in items if isinstance(item, FixedArea) and item.floats]
    floating: set[Item] = {
        *figures,
        *insets_of(fragments, prose),
        *(speck for speck in fragments if len(speck.text) == 1),
    }
    while pending:
        region = pending.pop()
        tallest_first = sorted(
            gutters_of(region, wraps, prose, floating, geometry), key=lambda gutter: -gutter.extent.height
        )
        gutter = next((gutter for gutter in tallest_first if _parts_columns(gutter, wraps, geometry)), None)
        if gutter is None:
            yield region
            continue
        beside, top = {*gutter.left, *gutter.right}, gutter.extent.y0
        above = [item for item in region if item not in beside and item.y < top + geometry.em / 2]
        below = [item for item in region if item not in beside and item.y >= top + geometry.em / 2]
        pending += filter(None, [below, gutter.right, gutter.left, above])


def _parts_columns(gutter: Gutter, wraps: Wraps, geometry: PageGeometry) -> bool:
    """Whether the gutter lies between columns of text.

    In a table or form both sides move on together. In columns, one side runs on whatever the other does.
    """
    left, right = _nearest(gutter.left, gutter.x), _nearest(gutter.right, gutter.x)
    fewest = min(len(left), len(right))
    on_left, on_right = _paragraphs(left, wraps), _paragraphs(right, wraps)
    if 2 * sum(_is_label(paragraph[-1]) for paragraph in on_left) > len(on_left):
        return False
    running = _beside_running_text(on_left, right) + _beside_running_text(on_right, left)
    level = _count_level(left, right, geometry.em)
    if any(_is_column_of_values(side, other, geometry.em) for side, other in ((left, right), (right, left))):
        return False
    if level == len(left) == len(right) and _is_ruled_line_by_line(left, gutter.x, geometry):
        return False
    if running >= 3 and (running >= 0.3 * fewest or level < 0.6 * fewest):
        return not _move_on_together(list(map(bounds, on_left)), list(map(bounds, on_right)), geometry.em)
    if fewest < 2 or any(sum(i.width > 4 * geometry.em for i in side) < 0.5 * len(side) for side in (left, right)):
        return False
    if len(left) < 0.8 * len(gutter.left) or len(right) < 0.8 * len(gutter.right):
        return False
    numbered = [sum(isinstance(i, Fragment) and bool(numbering_of(i.text)) for i in side) for side in (left, right)]
    extent = gutter.extent
    divided = any(
        abs(r.x - gutter.x) < 3 * geometry.em and r.y_overlap(extent) > 0.8 * extent.height for r in geometry.down
    )
    is_central = abs(gutter.x - extent.x) < 0.2 * extent.width
    return min(numbered) >= 2 or (fewest >= 6 and is_central and (level < 0.4 * fewest or (divided and running > 1)))


def _is_ruled_line_by_line(side: list[Item], x: float, geometry: PageGeometry) -> bool:
    return len(side) > 2 and all(geometry.is_ruled_between(upper.y, lower.y, x) for upper, lower in pairwise(side))


def _is_column_of_values(side: list[Item], other_side: list[Item], em: float) -> bool:
    values = [item for item in side if isinstance(item, Fragment) and is_value(item.text)]
    return _count_level(values, other_side, em) >= max(3, 0.7 * len(side))


def _count_level(items: Sequence[Item], other_side: list[Item], em: float) -> int:
    """How many of the items are level with one on the other side."""
    others, reach = by_height(other_side), 0.25 * em
    return sum(any(abs(item.y - other.y) < reach for other in others.around(item.y, reach)) for item in items)


def _is_label(item: Item) -> bool:
    return isinstance(item, Fragment) and (item.text[-1] in ":：" or is_section_name(item.text))


def _paragraphs(side: list[Item], wraps: Wraps) -> list[list[Item]]:
    paragraphs: list[list[Item]] = []
    for item in side:
        if paragraphs and wraps.get(item) is paragraphs[-1][-1]:
            paragraphs[-1].append(item)
        else:
            paragraphs.append([item])
    return paragraphs


def _beside_running_text(paragraphs: list[list[Item]], other_side: list[Item]) -> int:
    """How many lines lie beside these paragraphs, beyond the one each that a table's row would explain."""
    count, others = 0, by_height(other_side)
    for paragraph in paragraphs:
        if len(paragraph) > 1:
            top, bottom = paragraph[0].y0, paragraph[-1].y1
            beside = others.near(top, bottom)
            lines = sum(top < other.y < bottom for other in beside if isinstance(other, Fragment))
            tables = [other for other in beside if isinstance(other, FixedArea)]
            count += max(lines + sum(t.y0 < line.y < t.y1 for t in tables for line in paragraph) - 1, 0)
    return count


def _nearest(side: list[Item], x: float) -> list[Item]:
    """The items with nothing between them and the gutter, top to bottom."""
    nearest: dict[Item, None] = {}
    items = by_height(side)
    for item in sorted(side, key=lambda item: abs(item.x - x) - item.width / 2):
        if not any(other in nearest and abs(other.y - item.y) < other.height / 2 for other in items.around(item.y)):
            nearest[item] = None
    return sorted(nearest, key=lambda item: item.y)


def _move_on_together(left: list[Area], right: list[Area], em: float) -> bool:
    """Whether the paragraphs of both sides are level, by their tops or their middles, as the cells of a table are."""
    fewer, more = sorted((left, right), key=len)
    others, reach = by_height(more), 0.3 * em
    level = sum(
        any(min(abs(a.y0 - b.y0), abs(a.y - b.y)) < reach for b in others.near(a.y0 - reach, a.y + reach))
        for a in fewer
    )
    return level >= 3 and level >= 0.8 * len(fewer) and level >= 0.65 * len(more)
