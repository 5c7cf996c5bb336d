"""Where a table's columns part."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from chartlake.tasks.structure.rows import Row


def boundaries_of(rows: Sequence[Row], ruled: Sequence[float]) -> list[float]:
    """The columns' boundaries: the ruled ones, and each place where more rows have a gap than have text."""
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
    # A cell that spans several rows may lie between them, where no row has a gap beside it.
    if any(b.y - a.y < a.height and min(a.x1, b.x1) < places[0] for a, b in pairwise(rows)):
        boundaries.append(float(places[0]))
    return sorted(boundaries)
