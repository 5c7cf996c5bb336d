"""Finds where on its pages a document's identifiers are printed. What cannot be placed exactly is covered widely."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from chartlake.records import Box
from chartlake.records.page import Line, PageReading
from chartlake.records.structure import Block, Structure
from chartlake.tasks.chunks.parts import spans_of
from chartlake.tasks.privacy.spans import IdentifierSpan, fold

FindIdentifiers = Callable[[str], list[IdentifierSpan]]

_WHOLE_PAGE = (0.0, 0.0, 1.0, 1.0)
_LEGIBLE = 0.8
"""A line with a lower mean confidence may be a signature that was read as something else."""
# Margins in line heights. OCR knows only roughly where a character begins.
_ALONG, _ALONG_TEXT_LAYER, _ACROSS = 0.18, 0.1, 0.12


class _Printed(NamedTuple):
    text: str
    page_number: int
    within: Box | None


def boxes_to_cover(
    readings: Sequence[PageReading], structure: Structure, find: FindIdentifiers
) -> dict[int, list[Box]]:
    """By page number."""
    pages = {reading.page_number: reading for reading in readings}
    boxes: defaultdict[int, list[Box]] = defaultdict(list)
    for block in structure.blocks:
        for printed in dict.fromkeys(_in_block(block, find(block.text))):
            boxes[printed.page_number] += _placed(printed, pages[printed.page_number])
    for reading in readings:
        boxes[reading.page_number] += reading.unexplained_ink
        # Blocks leave some lines out, such as a table's repeated header.
        for line in reading.lines_and_witnesses():
            is_legible = not line.char_confidences or fmean(line.char_confidences) >= _LEGIBLE
            ranges = [(span.start, span.end) for span in find(line.text)] if is_legible else [(0, len(line.text))]
            boxes[reading.page_number] += [_box(line, start, end, reading) for start, end in ranges]
    return {number: list(dict.fromkeys(boxes[number])) for number in pages}


def _in_block(block: Block, identifiers: Sequence[IdentifierSpan]) -> Iterator[_Printed]:
    if block.cells:
        cells = [(_packed(cell.text), cell) for cell in block.cells]
        pieces = (piece for span in identifiers for piece in re.split(r"[\t\n]", block.text[span.start : span.end]))
        for piece in dict.fromkeys(filter(None, map(_packed, pieces))):
            holders = [cell for text, cell in cells if piece in text] or block.cells
            yield from (_Printed(piece, cell.page_number, cell.bbox) for cell in holders)
        return
    for span in identifiers:
        for line in spans_of(block):
            if piece := _packed(block.text[max(span.start, line.start) : min(span.end, line.end)]):
                yield _Printed(piece, line.page_number, line.bbox)


def _placed(printed: _Printed, reading: PageReading) -> list[Box]:
    area = printed.within or _WHOLE_PAGE
    lines = sorted(
        (line for line in reading.lines_and_witnesses() if _lies_in(line.bbox, area)),
        key=lambda line: line.bbox[0] if _is_one_row(area, line) else line.bbox[1],
    )
    characters = [(line, index) for line in lines for index, letter in enumerate(line.text) if not letter.isspace()]
    text = fold("".join(line.text[index] for line, index in characters))
    found = [characters[match.start() : match.end()] for match in re.finditer(re.escape(printed.text), text)]
    boxes = []
    for match in found:
        for line in lines:
            if indices := [index for holder, index in match if holder is line]:
                boxes.append(_box(line, indices[0], indices[-1] + 1, reading))
    return boxes or [area]


def _lies_in(line: Box, area: Box) -> bool:
    """A line can run through several cells, but the row above only grazes one."""
    width, height = (min(line[axis + 2], area[axis + 2]) - max(line[axis], area[axis]) for axis in (0, 1))
    return width > 0 and height > 0.5 * min(line[3] - line[1], area[3] - area[1])


def _is_one_row(area: Box, line: Line) -> bool:
    return area[3] - area[1] < 1.7 * (line.bbox[3] - line.bbox[1])


def _box(line: Line, start: int, end: int, reading: PageReading) -> Box:
    # Without the characters' own places, their share of the text says little about where they are.
    x0, y0, x1, y1 = line.span_box(start, end) if line.char_starts else line.bbox
    along = _ALONG_TEXT_LAYER if line.from_text_layer else _ALONG
    size = (x1 - x0) * reading.width if line.vertical else (y1 - y0) * reading.height
    sideways, upwards = (_ACROSS, along) if line.vertical else (along, _ACROSS)
    dx, dy = sideways * size / reading.width, upwards * size / reading.height
    return x0 - dx, y0 - dy, x1 + dx, y1 + dy


def _packed(text: str) -> str:
    return "".join(fold(text).split())
