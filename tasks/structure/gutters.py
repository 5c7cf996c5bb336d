"""Finds the upright strips of white at which a page might be split."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from chartlake.tasks.structure.fragments import Area, Fragment, PageGeometry, bounds
from chartlake.tasks.structure.running_text import NARROW_PROSE_WIDTH, Item, Wraps
from chartlake.tasks.structure.wording import (
    starts_with_label,
)

_SECTION_GAP = 1.8


@dataclass(slots=True)
class Gutter:
    """An upright strip of white, with the items on either side of it."""

    x: float
    left: list[Item]
    right: list[Item]

    @property
    def extent(self) -> Area:
        return bounds([*self.left, *self.right])


def gutters_of(
    region: list[Item], wraps: Wraps, prose: set[Item], floating: set[Item], geometry: PageGeometry
) -> Iterator[Gutter]:
    """Every upright strip of white with text on both sides."""
    ordered = sorted(region, key=lambda item: item.y)
    heights = [item.y for item in ordered]
    solid = [item for item in ordered if item not in floating]
    slack = 0.2 * geometry.em
    for x in _gutter_places(solid, prose, geometry.em):
        crossing = [i for i in solid if i.x0 < x - slack and i.x1 > x + slack]
        limits = [(-float("inf"), -float("inf")), *((i.y0, i.y1) for i in crossing), (float("inf"), float("inf"))]
        for (_, top), (bottom, _) in pairwise(limits):
            if bottom - top < 2 * geometry.em:
                continue
            between = _without_next_heading(ordered[bisect_left(heights, top) : bisect_left(heights, bottom)], bottom)
            for stretch in _stretches(between, x, wraps, prose, geometry):
                clear = [item for item in stretch if not (item.x0 < x - slack and item.x1 > x + slack)]
                gutter = Gutter(x, [item for item in clear if item.x < x], [item for item in clear if item.x >= x])
                if gutter.left and gutter.right:
                    yield gutter


def _gutter_places(items: list[Item], prose: set[Item], em: float) -> list[float]:
    """The positions where a gutter may lie: just outside the edges that several lines of text share."""
    text = [item for item in items if item in prose or item.width > NARROW_PROSE_WIDTH * em]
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


def _without_next_heading(items: list[Item], bottom: float) -> list[Item]:
    """The items without a last line that is nearer to the full-width text below than to the columns."""
    if len(items) < 2:
        return items
    *others, last = sorted(items, key=lambda item: item.y1)
    return others if last.y0 - others[-1].y1 > max(bottom - last.y1, last.height) else items


def _stretches(
    items: list[Item], x: float, wraps: Wraps, prose: set[Item], geometry: PageGeometry
) -> Iterator[list[Item]]:
    """Parts the items at rules across the gutter, and leaves out what reads across it above and below the columns."""
    bands = _bands(items, geometry.em)
    extents = [bounds(band) for band in bands]
    with_prose = [index for index, band in enumerate(bands) if not prose.isdisjoint(band)] or [len(bands)]
    start = 0
    for index, (above, below) in enumerate(pairwise(extents), 1):
        is_ruled = geometry.is_ruled_between(above.y1 - geometry.em / 2, below.y0 + geometry.em / 2, x)
        # The edge of a picture is no such rule: paragraphs run on past it.
        is_cut = is_ruled and not any(item in wraps for item in bands[index])
        if not is_cut and not with_prose[0] < index <= with_prose[-1]:
            outer = bands[start:index] if index <= with_prose[0] else bands[index:]
            is_apart = below.y0 - above.y1 > _SECTION_GAP * geometry.em and _reads_across(outer, x, geometry.em)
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
