"""Puts what was seen on the page into its lines: boxes that were missed or misread, and raised digits."""

from dataclasses import replace

from chartlake.models.height_index import HeightIndex, index_boxes
from chartlake.models.rows import holds
from chartlake.records import Box
from chartlake.records.page import Line, Mark, MarkKind, PageReading
from chartlake.tasks.structure.marks.lines import Glyph, characters_in, glyphs_of, is_level_with, respelled, with_glyphs

_SUPERSCRIPTS = str.maketrans("0123456789-−+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁺")
_NEVER_SQUARE = "Iijlft1"
_SEEN_CONFIDENCE = 0.95
_WIDER_THAN_BOX = 1.3
"""A character that spans this many widths of a box was read beside it, and not from it."""


def with_drawn_marks(reading: PageReading) -> PageReading:
    if not reading.marks:
        return reading
    marks = [mark for mark in reading.marks if mark.kind in (MarkKind.BOX, MarkKind.RAISED)]
    strokes = index_boxes(mark.bbox for mark in reading.marks if mark.kind is MarkKind.STROKE)
    lines = [line for line in reading.lines if not _is_stroke(line, strokes)]
    near = HeightIndex(range(len(lines)), lambda number: (lines[number].bbox[1], lines[number].bbox[3]))
    for mark in marks:
        hosts = [number for number in near.near(mark.bbox[1], mark.bbox[3]) if is_level_with(lines[number], mark.bbox)]
        if mark.kind is MarkKind.RAISED:
            for number in hosts:
                lines[number] = _with_raised(lines[number], mark.bbox)
            continue
        middle = (mark.bbox[0] + mark.bbox[2]) / 2
        around = [number for number in hosts if lines[number].bbox[0] < middle < lines[number].bbox[2]]
        if around and lines[around[0]].char_starts and not lines[around[0]].from_text_layer:
            lines[around[0]] = _with_box(lines[around[0]], mark)
        else:
            lines.append(_box_line(mark))
    boxes = index_boxes(mark.bbox for mark in marks if mark.kind is MarkKind.BOX)
    ink = [ink for ink in reading.unexplained_ink if not any(_explains(box, ink) for box in boxes.near(ink[1], ink[3]))]
    return replace(reading, lines=lines, unexplained_ink=ink)


def _is_stroke(line: Line, strokes: HeightIndex[Box]) -> bool:
    """A short stroke on a digital page is also read as a dash."""
    is_dash = line.text == "-" and not line.from_text_layer
    return is_dash and any(holds(box, line.bbox) for box in strokes.near(line.bbox[1], line.bbox[3]))


def _with_raised(line: Line, box: Box) -> Line:
    return respelled(line, {index: line.text[index].translate(_SUPERSCRIPTS) for index in characters_in(line, box)})


def _with_box(line: Line, mark: Mark) -> Line:
    """The box takes the place of what was read from it, and its room from a neighbour that reached over it."""
    x0, _, x1, _ = mark.bbox
    before, after = [], []
    for glyph in glyphs_of(line):
        middle = (glyph.start + glyph.end) / 2
        is_wider = glyph.end - glyph.start > _WIDER_THAN_BOX * (x1 - x0)
        is_beside = glyph.text.isalnum() and (is_wider or glyph.text in _NEVER_SQUARE) and glyph.text != "口"
        if x0 <= middle <= x1 and not is_beside:
            continue
        if middle < (x0 + x1) / 2:
            before.append(glyph._replace(end=max(glyph.start, min(glyph.end, x0))))
        else:
            after.append(glyph._replace(start=min(glyph.end, max(glyph.start, x1))))
    return replace(with_glyphs(line, [*before, Glyph(mark.text, x0, x1, _SEEN_CONFIDENCE), *after]), bbox=line.bbox)


def _box_line(mark: Mark) -> Line:
    x0, y0, x1, y1 = mark.bbox
    return Line(
        text=mark.text,
        bbox=mark.bbox,
        char_confidences=[_SEEN_CONFIDENCE],
        char_starts=[x0],
        char_ends=[x1],
        text_height=y1 - y0,
    )


def _explains(box: Box, ink: Box) -> bool:
    return holds(ink, box) and ink[2] - ink[0] < 2 * (box[2] - box[0]) and ink[3] - ink[1] < 2 * (box[3] - box[1])
