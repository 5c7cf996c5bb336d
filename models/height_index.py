"""Finds what lies at a height of a page, so that comparing neighbours does not cost the square of its rows."""

from bisect import bisect
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from chartlake.records import Box

Item = TypeVar("Item")

_ITEMS_A_BAND = 4


class HeightIndex(Generic[Item]):
    """Items filed under the horizontal bands that they reach into. `extent` gives an item's top and bottom."""

    def __init__(self, items: Iterable[Item], extent: Callable[[Item], tuple[float, float]]) -> None:
        self._items = list(items)
        extents = list(map(extent, self._items))
        self._edges = sorted(set(sorted(top for top, _ in extents)[::_ITEMS_A_BAND]))
        self._bands: list[list[int]] = [[] for _ in range(len(self._edges) + 1)]
        for number, (top, bottom) in enumerate(extents):
            for band in self._bands_between(top, bottom):
                band.append(number)

    def near(self, top: float, bottom: float) -> list[Item]:
        """Every item that reaches into the range, and a few beside it, in their original order."""
        numbers = {number for band in self._bands_between(top, bottom) for number in band}
        return [self._items[number] for number in sorted(numbers)]

    def around(self, height: float, reach: float = 0.0) -> list[Item]:
        return self.near(height - reach, height + reach)

    def _bands_between(self, top: float, bottom: float) -> list[list[int]]:
        return self._bands[bisect(self._edges, top) : bisect(self._edges, bottom) + 1]


def index_boxes(boxes: Iterable[Box]) -> HeightIndex[Box]:
    return HeightIndex(boxes, lambda box: (box[1], box[3]))
