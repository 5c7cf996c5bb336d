"""Decides whether a person should look at a page. Only what could cost content counts."""

from collections.abc import Sequence

import numpy as np

from chartlake.records import Box
from chartlake.records.page import Line, PageReading

UNSURE_TEXT = "much of the text was read with low confidence: handwriting or a poor scan"
UNEXPLAINED_INK = "there is ink that no line of text explains"
NOTHING_READ = "the page is not blank, but no text was read"
STRUCK_OUT = "some text is struck out"

_STRUCK_CONFIDENCE = 0.5
_UNSURE_SHARE = 0.02
"""The expected share of wrong characters above which a page is doubtful."""
_UNEXPLAINED_SQUARE_EMS = 6
_LETTERHEAD = 0.15


def review_reasons(reading: PageReading) -> list[str]:
    """Also takes the confidence from characters that are struck out, so that no value among them is accepted."""
    if not reading.lines and not any(region.text for region in reading.regions):
        return [NOTHING_READ] if reading.unexplained_ink or reading.regions else []
    findings = {
        UNSURE_TEXT: _is_unsure(reading.lines),
        UNEXPLAINED_INK: _has_unexplained_ink(reading),
        STRUCK_OUT: sum(_doubt_struck_characters(line, reading.rules) for line in reading.lines) > 0,
    }
    return [reason for reason, is_found in findings.items() if is_found]


def _is_unsure(lines: Sequence[Line]) -> bool:
    doubts = [
        1 - confidence
        for line in lines
        for character, confidence in zip(line.text, line.char_confidences, strict=False)
        if character.isalnum()
    ]
    return sum(doubts) > max(1.0, _UNSURE_SHARE * len(doubts))


def _has_unexplained_ink(reading: PageReading) -> bool:
    em = float(np.median([line.text_height for line in reading.lines if line.text_height] or [0.012])) * reading.height
    sizes = [((x1 - x0) * reading.width, (y1 - y0) * reading.height, y1) for x0, y0, x1, y1 in reading.unexplained_ink]
    area = sum(
        width * height
        for width, height, bottom in sizes
        if min(width, height) > 0.45 * em and not _is_emblem(width / em, height / em, bottom)
    )
    return area > _UNEXPLAINED_SQUARE_EMS * em**2


def _is_emblem(width: float, height: float, bottom: float) -> bool:
    return bottom < _LETTERHEAD and width < 2.5 * height and height < 12


def _doubt_struck_characters(line: Line, rules: Sequence[Box]) -> bool:
    x0, y0, x1, y1 = line.bbox
    if line.vertical or not line.char_starts or line.slope:
        return False
    low, high = y0 + 0.3 * (y1 - y0), y0 + 0.7 * (y1 - y0)
    strokes = [rule for rule in rules if low < (rule[1] + rule[3]) / 2 < high and rule[0] < x1 and rule[2] > x0]
    struck = {
        index
        for left, top, right, bottom in strokes
        for index, character in enumerate(line.text)
        if character.isalnum() and character != "一" and bottom - top < 0.5 * (y1 - y0)
        if left <= (line.char_starts[index] + line.char_ends[index]) / 2 <= right
    }
    if len(struck) < 2:
        return False
    line.char_confidences = [
        min(confidence, _STRUCK_CONFIDENCE) if index in struck else confidence
        for index, confidence in enumerate(line.char_confidences)
    ]
    return True
