"""Where a table's columns part."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tasks.structure.fragments import Fragment
from tasks.structure.rows import Row


def boundaries_of(rows: Sequence[Row], ruled: Sequence[float]) -> list[float]:
    """Adds to the ruled ones, best first, each place where more rows have a gap than have text."""
    spread = [row for row in rows if len(row.phrases) > 1]
    boundaries = list(ruled)
    if not spread:
        return sorted(boundaries)
    slack = 0.15 * spread[0].height
    places = np.linspace(min(row.x0 for row in spread), max(row.x1 for row in spread), 600)
    gaps = np.array([(a.x1 - slack, b.x0 + slack) for row in spread for a, b in pairwise(row.phrases)])
    texts = np.array([(phrase.x0 + slack, phrase.x1 - slack) for row in spread for phrase in row.phrases])
    inside = (gaps[:, :1] <= places) & (places <= gaps[:, 1:])
    crossing = ((texts[:, :1] < places) & (places < texts[:, 1:])).sum(axis=0)
    unmet = np.ones(len(gaps), dtype=bool)
    for x in ruled:
        unmet &= ~((gaps[:, 0] - 2 * slack <= x) & (x <= gaps[:, 1] + 2 * slack))
    while (scores := inside[unmet].sum(axis=0) - 0.9 * crossing).max() > 0.5:
        first = last = int(scores.argmax())
        while last + 1 < len(places) and scores[last + 1] == scores[first]:
            last += 1
        boundaries.append(float(places[(first + last) // 2]))
        unmet &= ~inside[:, (first + last) // 2]
    return sorted(boundaries)


def cut_at(fragment: Fragment, boundary: float, next_column: float | None) -> list[Fragment]:
    """Parts a line that was read across two cells, at a gap near the boundary or where the next column starts."""
    line, em = fragment.line, fragment.height
    if not fragment.x0 + em / 2 < boundary < fragment.x1 - em / 2 or not line.char_starts or line.vertical:
        return [fragment]
    printed = [index for index in range(fragment.start, fragment.end) if not line.text[index].isspace()]
    cuts = []
    for before, after in pairwise(printed):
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
