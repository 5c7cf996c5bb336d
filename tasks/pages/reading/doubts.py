"""Decides whether a person should look at a page. Only what could cost content counts."""

from collections.abc import Sequence

from chartlake.models.doubts import is_unsure, struck_characters, unread_writing
from chartlake.records import Box
from chartlake.records.page import Line, Method, PageReading
from chartlake.tasks.pages.reading.fingerprint import CLEANING_REVISION

UNSURE_TEXT = "much of the text was read with low confidence: handwriting or a poor scan"
UNEXPLAINED_INK = "there is ink that no line of text explains"
NOTHING_READ = "the page is not blank, but no text was read"
STRUCK_OUT = "some text is struck out"
MARKS_NOT_SOUGHT = "the page could not be searched for tick boxes and strokes"
MISSING_FONT = "some text could not be read, because its font is not in the file"

_STRUCK_CONFIDENCE = 0.5


def review_reasons(reading: PageReading) -> list[str]:
    """Returns why a page needs review, and lowers the confidence of struck-out characters so that none is accepted."""
    if not reading.lines and not any(region.text or region.html for region in reading.regions):
        return [NOTHING_READ] if reading.unexplained_ink or reading.regions else []
    findings = {
        UNSURE_TEXT: is_unsure(reading.lines),
        UNEXPLAINED_INK: bool(unread_writing(reading)),
        STRUCK_OUT: sum(_doubt_struck_characters(line, reading.rules) for line in reading.lines_and_witnesses()) > 0,
    }
    return [reason for reason, is_found in findings.items() if is_found]


def may_read_better_now(reading: PageReading) -> bool:
    """Whether this is a doubtful scan that was read before the present cleaning."""
    is_scan = reading.method is not Method.TEXT_LAYER
    return is_scan and bool(reading.review_reasons) and reading.cleaning_revision < CLEANING_REVISION


def _doubt_struck_characters(line: Line, rules: Sequence[Box]) -> bool:
    if struck := struck_characters(line, rules):
        line.char_confidences = [
            min(confidence, _STRUCK_CONFIDENCE) if index in struck else confidence
            for index, confidence in enumerate(line.char_confidences)
        ]
    return bool(struck)
