"""Recognises running text line by line, before the page's columns are known."""

from bisect import bisect_left
from collections.abc import Iterator

from chartlake.tasks.structure.cutting import cut_at
from chartlake.tasks.structure.drafts import FixedArea
from chartlake.tasks.structure.fragments import Fragment, by_height
from chartlake.tasks.structure.wording import (
    ends_sentence,
    is_cjk,
    is_value,
    numbering_of,
    reads_as_prose,
    starts_in_lower_case,
    starts_with_label,
)

Item = Fragment | FixedArea
Wraps = dict[Item, Fragment]

NARROW_PROSE_WIDTH = 5.0
_PROSE_WIDTH = 9.0
_LINE_PITCH = 2.3


def cut_at_gutters(fragments: list[Fragment]) -> list[Fragment]:
    """Parts a line that runs over the edge at which lines of prose just above and below it start."""
    prose = by_height(fragment for fragment in fragments if reads_as_prose(fragment.text))
    parts = []
    for fragment in fragments:
        em = fragment.height
        is_long = fragment.width > 2 * _PROSE_WIDTH * em
        near = [o for o in prose.around(fragment.y, 5 * em) if abs(o.y - fragment.y) < 5 * em] if is_long else []
        edges = sorted(other.x0 for other in near if fragment.x0 + 5 * em < other.x0 < fragment.x1 - 2 * em)
        parts += cut_at(fragment, edges[0] - 0.3 * em, None) if len(edges) >= 3 else [fragment]
    return parts


def wrapped_lines(fragments: list[Fragment]) -> Wraps:
    """Each line that seems to carry on the line above it, with that line."""
    ordered = sorted(fragments, key=lambda fragment: fragment.y)
    heights = [fragment.y for fragment in ordered]
    wraps: Wraps = {}
    for upper in ordered:
        em = upper.height
        if upper.width < NARROW_PROSE_WIDTH * em or sum(map(str.isalpha, upper.text)) < 0.5 * len(upper.text):
            continue
        near = ordered[bisect_left(heights, upper.y + 0.6 * em) : bisect_left(heights, upper.y + _LINE_PITCH * em)]
        lower = next((fragment for fragment in near if fragment.x_overlap(upper) > 0), None)
        if lower is None or not 0.7 < lower.height / em < 1.4 or numbering_of(lower.text) or is_value(lower.text):
            continue
        if starts_in_lower_case(lower.text) and not ends_sentence(upper.text) and " " in upper.text:
            wraps[lower] = upper
        elif upper.width >= _PROSE_WIDTH * em and abs(lower.x0 - upper.x0) < 3 * em:
            is_last = lower.x1 < upper.x1 and is_cjk(upper.text[-1]) and not ends_sentence(upper.text)
            is_full = abs(lower.x1 - upper.x1) < em or is_last
            if is_full and not starts_with_label(lower.text) and reads_as_prose(upper.text + lower.text):
                wraps[lower] = upper
    return wraps


def insets_of(fragments: list[Fragment], prose: set[Item]) -> Iterator[Fragment]:
    """The lines of a pull quote or caption that is set into a gutter, with running text on both sides of it."""
    running = sorted((fragment for fragment in fragments if fragment in prose), key=lambda fragment: fragment.y)
    heights = [fragment.y for fragment in running]
    for line in fragments:
        if line in prose or line.width > 14 * line.height:
            continue
        low, high = (bisect_left(heights, line.y + ems * line.height) for ems in (-2.5, 2.5))
        near = [other for other in running[low:high] if other.height > 0.6 * line.height]
        is_flanked = any(other.x1 < line.x0 for other in near) and any(other.x0 > line.x1 for other in near)
        if is_flanked and not any(
            other.x_overlap(line) > 0 and abs(other.y - line.y) < 1.5 * other.height for other in near
        ):
            yield line
