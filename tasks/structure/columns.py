"""Reading order: splits a page at the gutters between columns of text, and at no gutter of a table or form."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tasks.structure.drafts import Settled
from tasks.structure.fragments import Area, Fragment, Sheet, bounds
from tasks.structure.wording import ends_sentence, is_value, numbering_of, starts_in_lower_case, starts_with_label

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
    wraps = _wrapped_lines([item for item in items if isinstance(item, Fragment)])
    pending = [list(items)]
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
            justified = abs(lower.x1 - upper.x1) < em and not starts_with_label(lower.text)
            if justified and (upper in wraps or _reads_as_prose(upper.text + lower.text)):
                wraps[lower] = upper
    return wraps


def _reads_as_prose(text: str) -> bool:
    return text.count(" ") >= 8 or any(mark in text for mark in "，。；、")


def _gutters(region: list[Item], wraps: dict[Item, Fragment], sheet: Sheet) -> Iterator[_Gutter]:
    prose = {*wraps, *wraps.values()}
    solid = sorted((i for i in region if not (isinstance(i, Settled) and i.floats)), key=lambda item: item.y)
    slack = 0.2 * sheet.em
    for x in _gutter_places(solid, prose, sheet.em):
        crossing = [i for i in solid if i.x0 < x - slack and i.x1 > x + slack and not _is_inset(i, solid, wraps)]
        limits = [(-float("inf"), -float("inf")), *((i.y0, i.y1) for i in crossing), (float("inf"), float("inf"))]
        for (_, top), (bottom, _) in pairwise(limits):
            if bottom - top < 2 * sheet.em:
                continue
            between = [item for item in region if top < item.y < bottom]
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


def _is_inset(item: Item, items: list[Item], wraps: dict[Item, Fragment]) -> bool:
    """A pull quote or caption set into the gutter, with running text on both sides of it."""
    if not isinstance(item, Fragment) or item.width > 12 * item.height:
        return False
    beside = [o for o in items if o in wraps and o.y_overlap(item) > -0.5 * o.height and o.height > 0.8 * item.height]
    reach = 6 * item.height
    return any(0 < item.x0 - o.x1 < reach for o in beside) and any(0 < o.x0 - item.x1 < reach for o in beside)


def _stretches(items: list[Item], x: float, prose: set[Item], sheet: Sheet) -> Iterator[list[Item]]:
    """Parts the items at rules across the gutter, and leaves out forms above and below the columns."""
    bands: list[list[Item]] = []
    bottom = -float("inf")
    for item in sorted(items, key=lambda item: item.y0):
        if item.y0 > bottom - 0.2 * sheet.em:
            bands.append([])
        bands[-1].append(item)
        bottom = max(bottom, item.y1)
    extents = [bounds(band) for band in bands]
    with_prose = [index for index, band in enumerate(bands) if not prose.isdisjoint(band)]
    stretch: list[Item] = []
    for index, band in enumerate(bands):
        outside = not with_prose or not with_prose[0] < index <= with_prose[-1]
        if index:
            above, below = extents[index - 1], extents[index]
            is_ruled = sheet.is_ruled_between(above.y1 - sheet.em / 2, below.y0 + sheet.em / 2, x)
            both_sides = min(item.x for item in stretch or band) < x < max(item.x for item in stretch or band)
            is_apart = outside and both_sides and below.y0 - above.y1 > _SECTION_GAP * sheet.em
            is_last_column = with_prose and index > with_prose[-1] and not below.x0 < x < below.x1
            if is_ruled or (is_apart and not is_last_column) or (outside and _is_form(bands[index - 1], x)):
                yield stretch
                stretch = []
        if outside and _is_form(band, x):
            yield stretch
            stretch = []
        stretch += band
    yield stretch


def _is_form(band: list[Item], x: float) -> bool:
    fields = [i for i in band if isinstance(i, Fragment) and starts_with_label(i.text) and i.text[-1] not in ":："]
    return any(field.x < x for field in fields) and any(field.x > x for field in fields)


def _parts_columns(gutter: _Gutter, wraps: dict[Item, Fragment], sheet: Sheet) -> bool:
    """In a table or form both sides move on together. In columns, one side runs on whatever the other does."""
    left, right = _nearest(gutter.left, gutter.x), _nearest(gutter.right, gutter.x)
    fewest = min(len(left), len(right))
    running = _beside_running_text(left, right, wraps) + _beside_running_text(right, left, wraps)
    if running >= max(4, 0.3 * fewest):
        return not _move_on_together(left, right, wraps)
    if fewest < 2 or any(sum(i.width > 4 * sheet.em for i in side) < 0.5 * len(side) for side in (left, right)):
        return False
    if len(left) < 0.8 * len(gutter.left) or len(right) < 0.8 * len(gutter.right):
        return False
    numbered = [sum(isinstance(i, Fragment) and bool(numbering_of(i.text)) for i in side) for side in (left, right)]
    level = sum(any(abs(a.y - b.y) < 0.25 * sheet.em for b in right) for a in left)
    extent = gutter.extent
    divided = any(abs(r.x - gutter.x) < 3 * sheet.em and r.y_overlap(extent) > 0.8 * extent.height for r in sheet.down)
    is_central = abs(gutter.x - extent.x) < 0.2 * extent.width
    return min(numbered) >= 2 or (fewest >= 6 and is_central and (level < 0.4 * fewest or (divided and running > 0)))


def _beside_running_text(side: list[Item], other_side: list[Item], wraps: dict[Item, Fragment]) -> int:
    """How many lines of the other side lie beside the middle of a paragraph on this one."""
    running = [line for line in side if line in wraps]
    return sum(
        sum(line.y_overlap(other) > 0 for line in running)
        if isinstance(other, Settled)
        else any(line.y_overlap(other) > -0.3 * line.height for line in running)
        for other in other_side
    )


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


def _move_on_together(left: list[Item], right: list[Item], wraps: dict[Item, Fragment]) -> bool:
    """Whether paragraphs start level on both sides, after a gap, as the cells of a table do."""

    def starts(side: list[Item]) -> list[Item]:
        pitch = min((item.y - wraps[item].y for item in side if item in wraps), default=0.0)
        return [lower for upper, lower in pairwise(side) if lower not in wraps and lower.y - upper.y > 1.25 * pitch]

    fewer, more = sorted((starts(left), starts(right)), key=len)
    level = sum(any(abs(a.y - b.y) < 0.4 * a.height for b in more) for a in fewer)
    return level >= 2 and level >= 0.8 * len(fewer) and level >= 0.6 * len(more)
