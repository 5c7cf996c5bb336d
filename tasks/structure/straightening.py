"""Takes the slope and curl out of a page's rows. Distances are in page heights."""

from bisect import bisect_left, insort
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from chartlake.records.page import Line

STEEPEST_TEXT = 0.3
"""The greatest slope of ordinary text. A steeper line is a watermark or a stamp."""
_WIDEST_CELL = 16
"""In text heights. Longer lines are running text, whose columns need not be level with each other."""
_STEPS_ACROSS, _STEPS_DOWN = 16, 40

Fall = Callable[[float, float], float]
"""How far a row has fallen at a point since the middle of the page. All three are fractions of the page."""


class Placed(Protocol):
    """Text on one baseline. `y` is the height of its middle."""

    @property
    def left(self) -> float: ...
    @property
    def right(self) -> float: ...
    @property
    def y(self) -> float: ...
    @property
    def height(self) -> float: ...


PlacedType = TypeVar("PlacedType", bound=Placed)


class _Levelled(NamedTuple):
    left: float
    right: float
    y: float
    height: float
    printed_y: float


class _Stretch(NamedTuple):
    """A place where the paper's slope is known, and over what length."""

    x: float
    y: float
    slope: float
    length: float


def type_height(line: Line) -> float:
    x0, y0, x1, y1 = line.bbox
    return line.text_height or max(y1 - y0 - abs(line.slope) * (x1 - x0), (y1 - y0) / 4, 1e-4)


def fall_of(lines: Sequence[Line], aspect: float) -> Fall:
    """Lines tell the paper's slope where they lie; the rows found so far then tell it between the columns."""
    lines = [line for line in lines if not line.vertical and abs(line.slope) / aspect < STEEPEST_TEXT]
    if all(line.from_text_layer and not line.slope for line in lines):
        return lambda x, y: 0.0
    stretches = [
        _Stretch((x0 + x1) / 2 * aspect, (y0 + y1) / 2, line.slope / aspect, (x1 - x0) * aspect)
        for line in lines
        for x0, y0, x1, y1 in [line.bbox]
        if (x1 - x0) * aspect > 3 * (y1 - y0) or line.slope
    ]
    fall = _fitted(stretches, aspect)
    for _ in range(2):
        links = [
            _Stretch((a.left + a.right + b.left + b.right) / 4, a.printed_y, (b.printed_y - a.printed_y) / run, run)
            for row in linked([_levelled(line, fall, aspect) for line in lines])
            for a, b in pairwise(row)
            if (run := (b.left + b.right - a.left - a.right) / 2) > 3 * a.height
            and min(a.right - a.left, b.right - b.left) < _WIDEST_CELL * a.height
        ]
        fall = _fitted(stretches + links, aspect)
    return fall


def linked(texts: Sequence[PlacedType]) -> list[list[PlacedType]]:
    """Groups texts into rows. Each joins the row whose last text is most level with it, so that a row may bend."""
    rows: list[list[PlacedType]] = []
    ends: list[tuple[float, int]] = []  # Where each row's last text lies, in order, with the row's number.
    for text in sorted(texts, key=lambda text: (text.left, text.y)):
        best, least = len(rows), text.height
        near = ends[bisect_left(ends, (text.y - text.height,)) : bisect_left(ends, (text.y + text.height,))]
        for number in sorted(number for _, number in near):
            last = rows[number][-1]
            if (offset := abs(last.y - text.y)) < least:
                lower = min(last.height, text.height)
                overlap = min(last.right, text.right) - text.left
                is_level = offset < 0.5 * min((last.height + text.height) / 2, 1.4 * lower)
                if is_level and overlap < min(1.2 * lower, 0.7 * (text.right - text.left)):
                    best, least = number, offset
        if best == len(rows):
            rows.append([])
        else:
            del ends[bisect_left(ends, (rows[best][-1].y, best))]
        rows[best].append(text)
        insort(ends, (text.y, best))
    return rows


def _levelled(line: Line, fall: Fall, aspect: float) -> _Levelled:
    x0, y0, x1, y1 = line.bbox
    y = (y0 + y1) / 2
    return _Levelled(x0 * aspect, x1 * aspect, y - fall((x0 + x1) / 2, y), type_height(line), y)


def _fitted(stretches: Sequence[_Stretch], aspect: float) -> Fall:
    """Averages the nearby slopes at each point of a grid, and sums them from the middle of the page outwards."""
    if not stretches:
        return lambda x, y: 0.0
    xs, ys, slope, length = np.array(stretches).T
    across, down = np.linspace(0, aspect, _STEPS_ACROSS + 1), np.linspace(0, 1, _STEPS_DOWN + 1)
    near_across = np.exp(-(((across[:, None] - xs) / (0.08 * aspect + length / 3)) ** 2)) + 1e-4
    near_down = (np.exp(-(((down[:, None] - ys) / 0.15) ** 2)) + 1e-3) * length
    slopes = (near_down * slope) @ near_across.T / (near_down @ near_across.T + 1e-12)
    sums = np.cumsum((slopes + np.roll(slopes, 1, axis=1)) / 2, axis=1) * across[1]
    grid: list[list[float]] = (sums - sums[:, _STEPS_ACROSS // 2, None]).tolist()

    def fall(x: float, y: float) -> float:
        (column, right), (row, lower) = _step(x, _STEPS_ACROSS), _step(y, _STEPS_DOWN)
        above, below = (each[column] * (1 - right) + each[column + 1] * right for each in grid[row : row + 2])
        return above * (1 - lower) + below * lower

    return fall


def _step(fraction: float, steps: int) -> tuple[int, float]:
    """The grid's step in which the fraction lies, and how far into it."""
    place = min(max(fraction, 0.0), 1.0) * steps
    step = min(int(place), steps - 1)
    return step, place - step
