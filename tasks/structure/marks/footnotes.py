"""Notes the raised digits that point to a footnote, so that the value before them is read without them."""

import re
from collections.abc import Iterable

from chartlake.models.doubts import em_of
from chartlake.records.page import PageReading
from chartlake.tasks.structure.marks.sheet import Sheet, Stretch

RAISED = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]")
_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_FOOTNOTE = re.compile(r"([¹²³⁴⁵⁶⁷⁸⁹1-9])[.)）]? ?[A-Z\u3400-\u9fff][^\d]{3}")
_RAISED_FOOTNOTE = re.compile(r"(?:^|[ 。；])([¹²³⁴⁵⁶⁷⁸⁹])[.)）]? ?[^\W\d]{2}")
# Not after 10 or a short unit, where it is a power.
_POINTER = re.compile(
    r"(?:(?<=\d)(?:(?<!10)|(?<=[\d.]10))|(?<=[A-Za-z]{3})|(?<=[\u3400-\u9fff)）]))[¹²³⁴⁵⁶⁷⁸⁹](?![\w/⁺⁻])"
)
_ORDER = re.compile(r"\d ?(?i:mg|mcg|g|ml|units?|iu)\b(?!/)|\d[片粒]")


def footnote_numbers(readings: Iterable[PageReading]) -> set[str]:
    """OCR reads a footnote's own number as an ordinary digit, so small type must tell it from a list's."""
    numbers = set()
    for reading in readings:
        small = 0.95 * em_of(reading) / (reading.height or 1)
        for line in reading.lines:
            numbers.update(_RAISED_FOOTNOTE.findall(line.text))
            if line.text_height and line.text_height < small and (match := _FOOTNOTE.match(line.text)):
                numbers.add(match[1])
    return {number.translate(_DIGITS) for number in numbers}


def note_footnotes(sheet: Sheet, numbers: set[str]) -> None:
    """A footnote can change an order, so there its digit stays, as something that was not understood."""
    for row in sheet.rows:
        pointers = [match for match in _POINTER.finditer(row.text) if match[0].translate(_DIGITS) in numbers]
        if pointers and not _ORDER.search(RAISED.sub(" ", row.text)):
            sheet.note(None, [Stretch(row, *match.span()) for match in pointers])
