"""Signs that a reading may have cost content. They send a page to the large model, and to a person."""

from collections.abc import Sequence
from statistics import median

from chartlake.models.contract import EngineReading
from chartlake.models.rows import area_of
from chartlake.records import Box
from chartlake.records.page import Line, PageReading

_SPECKS = 0.0003
"""The share of a page that marks may take while it still counts as blank: 4 x 4 mm of A4."""
_UNSURE_SHARE = 0.02
"""The expected share of wrong characters above which a page is doubtful."""
_UNEXPLAINED_SQUARE_EMS = 6
_LETTERHEAD = 0.15

Reading = EngineReading | PageReading


def is_stained(reading: Reading) -> bool:
    return sum(map(area_of, reading.unexplained_ink)) >= _SPECKS


def character_doubts(line: Line) -> list[float]:
    pairs = zip(line.text, line.char_confidences, strict=False)
    return [1 - confidence for character, confidence in pairs if character.isalnum()]


def is_unsure(lines: Sequence[Line]) -> bool:
    doubts = [doubt for line in lines for doubt in character_doubts(line)]
    return sum(doubts) > max(1.0, _UNSURE_SHARE * len(doubts))


def em_of(reading: Reading) -> float:
    """The usual height of the type, in pixels."""
    return median([line.text_height for line in reading.lines if line.text_height] or [0.012]) * reading.height


def unread_writing(reading: Reading) -> list[Box]:
    """The unexplained marks that could be writing. Empty if all together are too small to hold any."""
    em = em_of(reading)
    sizes = {
        box: ((box[2] - box[0]) * reading.width / em, (box[3] - box[1]) * reading.height / em)
        for box in reading.unexplained_ink
    }
    marks = [box for box, size in sizes.items() if min(size) > 0.45 and not _is_emblem(*size, box[3])]
    return marks if sum(sizes[box][0] * sizes[box][1] for box in marks) > _UNEXPLAINED_SQUARE_EMS else []


def _is_emblem(width: float, height: float, bottom: float) -> bool:
    return bottom < _LETTERHEAD and width < 2.5 * height and height < 12


def struck_characters(line: Line, rules: Sequence[Box]) -> set[int]:
    x0, y0, x1, y1 = line.bbox
    if line.vertical or not line.char_starts or line.slope:
        return set()
    low, high = y0 + 0.3 * (y1 - y0), y0 + 0.7 * (y1 - y0)
    strokes = [rule for rule in rules if low < (rule[1] + rule[3]) / 2 < high and rule[0] < x1 and rule[2] > x0]
    struck = {
        index
        for left, top, right, bottom in strokes
        for index, character in enumerate(line.text)
        if character.isalnum() and character != "一" and bottom - top < 0.5 * (y1 - y0)
        if left <= (line.char_starts[index] + line.char_ends[index]) / 2 <= right
    }
    return struck if len(struck) > 1 else set()
