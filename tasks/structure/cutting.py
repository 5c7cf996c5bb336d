"""Parts lines that an engine read across two cells or two columns."""

import re
from collections.abc import Iterable
from itertools import pairwise

from chartlake.tasks.structure.fragments import Fragment

# Wider than the space of a typewriter face, which is 0.6 em.
_WIDE_SPACE = 0.78
_RANGE = re.compile(r"(?<![\d.,~–-])(?:\d[\d.,]{0,9}) [-~–] \d[\d.,]{0,9}+(?! ?[-~–])")
_WIDEST_IN_A_RANGE = 1.5


def cut_at(fragment: Fragment, boundary: float, next_column: float | None) -> list[Fragment]:
    """Cuts at a wide gap near the boundary, or between words where the next column starts. Never within a number."""
    line, em = fragment.line, fragment.height
    if not fragment.x0 + em / 2 < boundary < fragment.x1 - em / 2 or not line.char_starts or line.vertical:
        return [fragment]
    cuts = []
    for before, after in _neighbours(fragment):
        left, right = line.char_ends[before] * fragment.page_width, line.char_starts[after] * fragment.page_width
        is_spaced = after > before + 1
        is_wide = right - left > 0.6 * em and left - em < boundary < right + em
        changes_script = line.text[before].isascii() != line.text[after].isascii()
        is_in_number = not is_spaced and all(line.text[index] in "0123456789." for index in (before, after))
        starts_column = next_column is not None and abs(right - next_column) < 0.6 * em
        if not is_in_number and (is_wide or (starts_column and (is_spaced or changes_script))):
            cuts.append((right - left, before, after))
    if not cuts:
        return [fragment]
    _, before, after = max(cuts)
    return [fragment.part(fragment.start, before + 1), fragment.part(after, fragment.end)]


def cut_at_wide_spaces(fragment: Fragment) -> list[Fragment]:
    """Cuts a fragment of a table's row at each wide space, which is likely to part two cells."""
    line = fragment.line
    if not line.char_starts or line.vertical or " " not in fragment.text:
        return [fragment]
    parts, start = [], fragment.start
    for before, after in _neighbours(fragment):
        gap = (line.char_starts[after] - line.char_ends[before]) * fragment.page_width
        if after > before + 1 and gap > _WIDE_SPACE * fragment.height and before > start:
            parts.append(fragment.part(start, before + 1))
            start = after
    return [*parts, fragment.part(start, fragment.end)] if parts else [fragment]


def _neighbours(fragment: Fragment) -> Iterable[tuple[int, int]]:
    """Each two printed characters that follow each other, by their place in the line. A range is not parted."""
    line = fragment.line
    in_ranges = {i for match in _RANGE.finditer(line.text, fragment.start, fragment.end) for i in range(*match.span())}
    for before, after in pairwise(i for i in range(fragment.start, fragment.end) if not line.text[i].isspace()):
        gap = (line.char_starts[after] - line.char_ends[before]) * fragment.page_width
        if not (before in in_ranges and after in in_ranges and gap < _WIDEST_IN_A_RANGE * fragment.height):
            yield before, after
