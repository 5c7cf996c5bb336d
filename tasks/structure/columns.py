"""Reading order: splits a page at the gutters between columns of text, and at no gutter of a table or form."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tasks.structure.cutting import cut_at
from tasks.structure.drafts import Settled
from tasks.structure.fragments import Area, Fragment, Sheet, bounds
from tasks.structure.wording import (
    ends_sentence,
    is_section_name,
    is_value,
    numbering_of,
    reads_as_prose,
    starts_in_lower_case,
    starts_with_label,
)

Item = Fragment | Settled

_PROSE_WIDTH = 9.0
_NARROW_PROSE_WIDTH = 5.0
_LINE_PITCH = 2.3
_SECTION_GAP = 1.8


@dataclass(slots=True)
class _Gutter:
    x: float
    left: list[Item]
    right: list[Item]

    @property
    def extent(self) -> Area:
        return bounds([*self.left, *self.right])


def flows_of(items: Sequence[Item], sheet: Sheet) -> Iterator[list[Item]]:
    """The page's regions in reading order. Each reads row by row."""
    fragments = _cut_at_gutters([item for item in items if isinstance(item, Fragment)])
    wraps = _wrapped_lines(fragments)
    pending: list[list[Item]] = [[*fragments, *(item for item in items if isinstance(item, Settled))]]
    while pending:
        region = pending.pop()
        gutter = max(_gutters(region, wraps, sheet), key=lambda gutter: gutter.extent.height, default=None)
        if gutter is None:
            yield region
            continue
        beside, top = {*gutter.left, *gutter.right}, gutter.extent.y0
        above = [item for item in region if item not in beside and item.y < top + sheet.em / 2]
        below = [item for item in region if item not in beside and item.y >= top + sheet.em / 2]
        pending += filter(None, [below, gutter.right, gutter.left, above])


def _cut_at_gutters(fragments: list[Fragment]) -> list[Fragment]:
    """Parts a line that runs over the edge at which lines of prose just above and below it start."""
    prose = [fragment for fragment in fragments if reads_as_prose(fragment.text)]
    parts = []
    for fragment in fragments:
        em = fragment.height
        near = [o for o in prose if abs(o.y - fragment.y) < 5 * em] if fragment.width > 2 * _PROSE_WIDTH * em else []
        edges = sorted(other.x0 for other in near if fragment.x0 + 5 * em < other.x0 < fragment.x1 - 2 * em)
        parts += cut_at(fragment, edges[0] - 0.3 * em, None) if len(edges) >= 3 else [fragment]
    return parts


def _wrapped_lines(fragments: list[Fragment]) -> dict[Item, Fragment]:
    """Each line that seems to carry on the line above it, with that line."""
    ordered = sorted(fragments, key=lambda fragment: fragment.y)
    heights = [fragment.y for fragment in ordered]
    wraps: dict[Item, Fragment] = {}
    for upper in ordered:
        em = upper.height
        if upper.width < _NARROW_PROSE_WIDTH * em or sum(map(str.isalpha, upper.text)) < 0.5 * len(upper.text):
            continue
        near = ordered[bisect_left(heights, upper.y + 0.6 * em) : bisect_left(heights, upper.y + _LINE_PITCH * em)]
        lower = next((fragment for fragment in near if fragment.x_overlap(upper) > 0), None)
        if lower is None or not 0.7 < lower.height / em < 1.4 or numbering_of(lower.text) or is_value(lower.text):
            continue
        if starts_in_lower_case(lower.text) and not ends_sentence(upper.text) and " " in upper.text:
            wraps[lower] = upper
        elif upper.width >= _PROSE_WIDTH * em and abs(lower.x0 - upper.x0) < 3 * em:
            is_full = abs(lower.x1 - upper.x1) < em or (lower.x1 < upper.x1 and not ends_sentence(upper.text))
            if is_full and not starts_with_label(lower.text) and reads_as_prose(upper.text + lower.text):
                wraps[lower] = upper
    return wraps


def _gutters(region: list[Item], wraps: dict[Item, Fragment], sheet: Sheet) -> Iterator[_Gutter]:
    prose = {*wraps, *wraps.values()}
    solid = sorted((i for i in region if not (isinstance(i, Settled) and i.floats)), key=lambda item: item.y)
    slack = 0.2 * sheet.em
    for x in _gutter_places(solid, prose, sheet.em):
        crossing = [i for i in solid if i.x0 < x - slack and i.x1 > x + slack and not _is_inset(i, solid, prose)]
        limits = [(-float("inf"), -float("inf")), *((i.y0, i.y1) for i in crossing), (float("inf"), float("inf"))]
        for (_, top), (bottom, _) in pairwise(limits):
            if bottom - top < 2 * sheet.em:
                continue
            between = _without_next_heading([item for item in region if top < item.y < bottom], bottom)
            for stretch in _stretches(between, x, prose, sheet):
                clear = [item for item in stretch if not (item.x0 < x - slack and item.x1 > x + slack)]
                gutter = _Gutter(x, [item for item in clear if item.x < x], [item for item in clear if item.x >= x])
                if gutter.left and gutter.right and _parts_columns(gutter, wraps, sheet):
                    yield gutter


def _gutter_places(items: list[Item], prose: set[Item], em: float) -> list[float]:
    """Just outside the edges that several lines of text share."""
    text = [item for item in items if item in prose or item.width > _NARROW_PROSE_WIDTH * em]
    whole = bounds(items) if items else None
    places = []
    for side, edges in ((-1, [item.x0 for item in text]), (1, [item.x1 for item in text if item in prose])):
        runs: list[list[float]] = []
        for edge in sorted(edges):
            if runs and edge - runs[-1][-1] < 0.5 * em and edge - runs[-1][0] < 1.5 * em:
                runs[-1].append(edge)
            else:
                runs.append([edge])
        places += [(run[0] if side < 0 else run[-1]) + side * 0.3 * em for run in runs if len(run) >= 2]
    return sorted(x for x in places if whole and whole.x0 + em < x < whole.x1 - em)


def _is_inset(item: Item, items: list[Item], prose: set[Item]) -> bool:
    """A pull quote or caption set into the gutter, with running text on both sides of it."""
    if not isinstance(item, Fragment) or item.width > 14 * item.height:
        return False
    near = [o for o in items if o in prose and abs(o.y - item.y) < 2 * o.height and o.height > 0.8 * item.height]
    is_flanked = any(o.x1 < item.x0 for o in near) and any(o.x0 > item.x1 for o in near)
    return is_flanked and not any(o.x_overlap(item) > 0 and o.width > 1.5 * item.width for o in near if o.y > item.y)


def _without_next_heading(items: list[Item], bottom: float) -> list[Item]:
    """A last line that is nearer to the full-width text below than to the columns belongs to that text."""
    if len(items) < 2:
        return items
    *others, last = sorted(items, key=lambda item: item.y1)
    return others if last.y0 - others[-1].y1 > max(bottom - last.y1, last.height) else items


def _stretches(items: list[Item], x: float, prose: set[Item], sheet: Sheet) -> Iterator[list[Item]]:
    """Parts the items at rules across the gutter, and leaves out what reads across it above and below the columns."""
    bands = _bands(items, sheet.em)
    extents = [bounds(band) for band in bands]
    with_prose = [index for index, band in enumerate(bands) if not prose.isdisjoint(band)] or [len(bands)]
    start = 0
    for index, (above, below) in enumerate(pairwise(extents), 1):
        is_cut = sheet.is_ruled_between(above.y1 - sheet.em / 2, below.y0 + sheet.em / 2, x)
        if not is_cut and not with_prose[0] < index <= with_prose[-1]:
            outer = bands[start:index] if index <= with_prose[0] else bands[index:]
            is_apart = below.y0 - above.y1 > _SECTION_GAP * sheet.em and _reads_across(outer, x, sheet.em)
            is_cut = is_apart or _is_form(bands[index - 1], x) or _is_form(bands[index], x)
        if is_cut:
            yield [item for band in bands[start:index] for item in band]
            start = index
    yield [item for band in bands[start:] for item in band]


def _bands(items: list[Item], em: float) -> list[list[Item]]:
    """The strips between gaps that run right across."""
    bands: list[list[Item]] = []
    bottom = -float("inf")
    for item in sorted(items, key=lambda item: item.y0):
        if item.y0 > bottom - 0.2 * em:
            bands.append([])
        bands[-1].append(item)
        bottom = max(bottom, item.y1)
    return bands


def _reads_across(bands: list[list[Item]], x: float, em: float) -> bool:
    level = sum(
        min(i.x for i in band) < x < max(i.x for i in band) and bounds(band).height < 1.4 * em for band in bands
    )
    return level >= 0.6 * len(bands)


def _is_form(band: list[Item], x: float) -> bool:
    fields = [i for i in band if isinstance(i, Fragment) and starts_with_label(i.text) and i.text[-1] not in ":："]
    return any(field.x < x for field in fields) and any(field.x > x for field in fields)


def _parts_columns(gutter: _Gutter, wraps: dict[Item, Fragment], sheet: Sheet) -> bool:
    """In a table or form both sides move on together. In columns, one side runs on whatever the other does."""
    left, right = _nearest(gutter.left, gutter.x), _nearest(gutter.right, gutter.x)
    fewest = min(len(left), len(right))
    on_left, on_right = _paragraphs(left, wraps), _paragraphs(right, wraps)
    if 2 * sum(_is_label(paragraph[-1]) for paragraph in on_left) > len(on_left):
        return False
    running = _beside_running_text(on_left, right) + _beside_running_text(on_right, left)
    level = sum(any(abs(a.y - b.y) < 0.25 * sheet.em for b in right) for a in left)
    if running >= 3 and (running >= 0.3 * fewest or level < 0.6 * fewest):
        return not _move_on_together(list(map(bounds, on_left)), list(map(bounds, on_right)), sheet.em)
    if fewest < 2 or any(sum(i.width > 4 * sheet.em for i in side) < 0.5 * len(side) for side in (left, right)):
        return False
    if len(left) < 0.8 * len(gutter.left) or len(right) < 0.8 * len(gutter.right):
        return False
    numbered = [sum(isinstance(i, Fragment) and bool(numbering_of(i.text)) for i in side) for side in (left, right)]
    extent = gutter.extent
    divided = any(abs(r.x - gutter.x) < 3 * sheet.em and r.y_overlap(extent) > 0.8 * extent.height for r in sheet.down)
    is_central = abs(gutter.x - extent.x) < 0.2 * extent.width
    return min(numbered) >= 2 or (fewest >= 6 and is_central and (level < 0.4 * fewest or (divided and running > 1)))


def _is_label(item: Item) -> bool:
    return isinstance(item, Fragment) and (item.text[-1] in ":：" or is_section_name(item.text))


def _paragraphs(side: list[Item], wraps: dict[Item, Fragment]) -> list[list[Item]]:
    paragraphs: list[list[Item]] = []
    for item in side:
        if paragraphs and wraps.get(item) is paragraphs[-1][-1]:
            paragraphs[-1].append(item)
        else:
            paragraphs.append([item])
    return paragraphs


def _beside_running_text(paragraphs: list[list[Item]], other_side: list[Item]) -> int:
    """How many lines lie beside these paragraphs, beyond the one each that a table's row would explain."""
    count = 0
    for paragraph in paragraphs:
        if len(paragraph) > 1:
            top, bottom = paragraph[0].y0, paragraph[-1].y1
            lines = sum(top < other.y < bottom for other in other_side if isinstance(other, Fragment))
            tables = [other for other in other_side if isinstance(other, Settled)]
            count += max(lines + sum(t.y0 < line.y < t.y1 for t in tables for line in paragraph) - 1, 0)
    return count


def _nearest(side: list[Item], x: float) -> list[Item]:
    """Those with nothing between them and the gutter, top to bottom."""
    nearest: list[Item] = []
    for item in sorted(side, key=lambda item: abs(item.x - x) - item.width / 2):
        y, reach = item.y, 0.3 * item.height
        if not any(
            other.y0 - reach < y < other.y1 + reach and abs(other.y - y) < other.height / 2 for other in nearest
        ):
            nearest.append(item)
    return sorted(nearest, key=lambda item: item.y)


def _move_on_together(left: list[Area], right: list[Area], em: float) -> bool:
    """Whether the paragraphs of both sides are level, by their tops or their middles, as the cells of a table are."""
    fewer, more = sorted((left, right), key=len)
    level = sum(any(min(abs(a.y0 - b.y0), abs(a.y - b.y)) < 0.3 * em for b in more) for a in fewer)
    return level >= 3 and level >= 0.8 * len(fewer) and level >= 0.65 * len(more)
