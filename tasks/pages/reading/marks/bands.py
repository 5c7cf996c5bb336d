"""Cuts a line's pixels out of a page, levelled where the line slopes."""

from dataclasses import dataclass

import cv2
import numpy as np

from chartlake.models.imaging.ink import Plane
from chartlake.records import Box
from chartlake.records.page import Line

_OVER = 0.2
"""The margin above and below the line, in ems."""


@dataclass(frozen=True, slots=True)
class Band:
    """The grey levels of a line, with a margin. The line's middle is the band's middle row."""

    line: Line
    grey: Plane
    em: float
    """In pixels."""
    left: int
    """The page's column at which the band starts."""
    page_width: int

    def column(self, x: float) -> int:
        """The band's column for a fraction of the page's width."""
        return min(max(round(x * self.page_width) - self.left, 0), self.grey.shape[1])

    def rows(self, top: float, bottom: float) -> slice:
        """The rows between two fractions of the line's height."""
        first = len(self.grey) / 2 - self.em / 2
        return slice(max(0, round(first + top * self.em)), round(first + bottom * self.em) + 1)

    def box(self, start: int, end: int) -> Box:
        """The line's box between two of the band's columns."""
        x0, y0, x1, y1 = self.line.bbox
        left, right = ((self.left + column) / self.page_width for column in (start, end))
        middle = (y0 + y1) / 2 + self.line.slope * (left + right - x0 - x1) / 2
        reach = (y1 - y0 - abs(self.line.slope) * (x1 - x0 - right + left)) / 2
        return round(left, 5), round(middle - reach, 5), round(right, 5), round(middle + reach, 5)


def band_of(line: Line, page: Plane, beside: float) -> Band | None:
    """`beside` is the margin at each end, in ems. None if the line is not level, or too small to look at."""
    height, width = page.shape
    x0, y0, x1, y1 = line.bbox
    slope = line.slope * height / width
    em = (y1 - y0 - abs(line.slope) * (x1 - x0)) * height
    if line.vertical or not line.char_starts or abs(slope) > 0.3 or em < 7:
        return None
    left, right = max(0, round(x0 * width - beside * em)), min(width, round(x1 * width + beside * em))
    rows = round((1 + 2 * _OVER) * em)
    top = (y0 + y1) / 2 * height - rows / 2
    if right <= left:
        return None
    if not slope and 0 <= round(top) <= height - rows:
        return Band(line, page[round(top) : round(top) + rows, left:right], em, left, width)
    matrix = np.array([[1, 0, left], [slope, 1, top + slope * (left - (x0 + x1) / 2 * width)]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    grey = cv2.warpAffine(page, matrix, (right - left, rows), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return Band(line, grey, em, left, width)


def darkness_in(band: Band) -> Plane:
    """How much darker each pixel is than the paper of its column, so that shading and upright rules count as paper."""
    paper = cv2.dilate(band.grey.max(axis=0, keepdims=True), np.ones((1, 5), np.uint8))
    return cv2.subtract(np.repeat(paper, len(band.grey), axis=0), band.grey)
