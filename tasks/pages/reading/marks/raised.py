"""Finds raised digits in a scan, which OCR reads as further digits of the number before them."""

import re
from collections.abc import Iterator

import cv2

from chartlake.models.imaging.ink import Plane, above
from chartlake.records.page import Line, Mark, MarkKind
from chartlake.tasks.pages.reading.marks.bands import band_of, darkness_in

_NUMBER = re.compile(r"\d[\d.,-]*")
_MOST_DIGITS, _MOST_RAISED = 5, 2
_LEAST_HEIGHT = 9
"""Of an ordinary digit, in pixels."""


def raised_digits(line: Line, page: Plane) -> Iterator[Mark]:
    numbers = [match for match in _NUMBER.finditer(line.text) if 1 < sum(map(str.isdigit, match[0])) <= _MOST_DIGITS]
    band = band_of(line, page, 0) if numbers else None
    if band is None:
        return
    darkness = darkness_in(band)
    ink = above(darkness, 0.25 * float(darkness.max()))

    def extent(index: int) -> tuple[int, int]:
        left, right = band.column(line.char_starts[index]), band.column(line.char_ends[index])
        trim = (right - left) // 5
        _, top, _, height = cv2.boundingRect(ink[:, left + trim : right - trim]) if right > left else (0, 0, 0, 0)
        return top, top + height

    for number in numbers:
        digits = [index for index in range(*number.span()) if line.text[index].isdigit()][-_MOST_RAISED - 1 :]
        extents = [extent(index) for index in digits]
        for count, base in enumerate(extents[:-1], 1):
            between = line.text[digits[count - 1] + 1 : digits[-1]]
            is_exponent = line.text.endswith("10", 0, digits[count - 1] + 1)
            adjoins = all(map(str.isdigit, between.removeprefix("-") if is_exponent else between))
            if adjoins and base[1] - base[0] < band.em and all(_is_raised(each, base) for each in extents[count:]):
                first, last = line.char_starts[digits[count - 1] + 1], line.char_ends[digits[-1]]
                yield Mark(MarkKind.RAISED, band.box(band.column(first), band.column(last)))
                break


def _is_raised(digit: tuple[int, int], base: tuple[int, int]) -> bool:
    """Old-style figures also rise and fall, but one that ends higher is never both smaller and higher at its top."""
    height = base[1] - base[0]
    is_smaller = 0.45 * height < digit[1] - digit[0] < 0.9 * height
    return (
        height >= _LEAST_HEIGHT
        and is_smaller
        and base[1] - digit[1] > 0.33 * height
        and base[0] - digit[0] > 0.07 * height
    )
