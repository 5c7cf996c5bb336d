"""Corrections that take the whole page into account."""

import re
from dataclasses import replace

from chartlake.models.contract import EngineReading
from chartlake.models.imaging.leftovers import row_beside
from chartlake.models.imaging.typography import is_wide
from chartlake.records import Box
from chartlake.records.page import Line

_DRAWN_LINE = re.compile(r"[-_.·…—–=~* ]{7,}")
_STROKES = "1", "I", "l", "|", "-"


def tidied(page: EngineReading) -> EngineReading:
    figures = [region.bbox for region in page.regions if region.bbox]
    words = [line for line in page.lines if len(line.text) > 1]
    drawn = [line for line in words if _DRAWN_LINE.fullmatch(line.text)]
    lines = [line for line in page.lines if line not in drawn and not _is_stray(line, words, figures)]
    # The long stroke of a large character is no rule, and nor is an edge in a photograph.
    rules = [
        rule
        for rule in page.rules
        if not any(_is_within(rule, figure) for figure in figures)
        and not (_is_upright(rule, page) and any(_is_within(rule, line.bbox) for line in words))
    ]
    return replace(
        page,
        lines=[_mended(line, words, page) if len(line.text) == 1 else line for line in lines],
        rules=rules + [_as_rule(line) for line in drawn],
    )


def _is_within(box: Box, outer: Box) -> bool:
    slack = 0.002
    return all(outer[axis] - slack <= box[axis] and box[axis + 2] <= outer[axis + 2] + slack for axis in (0, 1))


def _is_upright(rule: Box, page: EngineReading) -> bool:
    return (rule[3] - rule[1]) * page.height > (rule[2] - rule[0]) * page.width


def _is_stray(line: Line, words: list[Line], figures: list[Box]) -> bool:
    """A detail of a photograph, or the edge of the sheet where no column of text runs."""
    x0, _, x1, _ = line.bbox
    if any(_is_within(line.bbox, figure) for figure in figures):
        return line.text in _STROKES or min(line.char_confidences) < (0.9 if len(line.text) < 3 else 0.2)
    is_at_side = line.text in _STROKES and not 0.02 < x0 < 0.98
    return is_at_side and not any(word.bbox[0] < x1 and word.bbox[2] > x0 for word in words)


def _mended(line: Line, words: list[Line], page: EngineReading) -> Line:
    """Alone, s and S look the same, and so do a dash and 一. The row's other text tells them apart."""
    row = row_beside(line.bbox, words) if line.text in "-CSUVWXZcsuvwxz" else None
    if not row or not row.text_height or not line.text_height:
        return line
    if line.text == "-":
        em = row.text_height * page.height / page.width
        gap = max(row.bbox[0] - line.bbox[2], line.bbox[0] - row.bbox[2])
        is_in_prose = sum(map(is_wide, row.text)) > 6 and gap < 1.6 * em
        return replace(line, text="一") if is_in_prose and line.bbox[2] - line.bbox[0] > 0.75 * em else line
    # Taken for a capital, a small letter makes the type seem smaller than its row's.
    ratio = line.text_height / row.text_height
    if ratio < 0.85 if line.text.isupper() else ratio > 1.2:
        return replace(line, text=line.text.swapcase(), text_height=row.text_height)
    return line


def _as_rule(line: Line) -> Box:
    x0, y0, x1, y1 = line.bbox
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    return (x, y0, min(1, x + 0.001), y1) if line.vertical else (x0, y, x1, min(1, y + 0.001))
