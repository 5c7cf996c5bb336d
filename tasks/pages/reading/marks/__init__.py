"""Looks at a page that has been read for what its characters do not tell: strokes, boxes, raised digits and overlays.

This needs no OCR, so a checkpoint from before `MARKS_REVISION` is completed from the source file.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2

from chartlake.models.contract import Image
from chartlake.models.doubts import em_of
from chartlake.models.height_index import HeightIndex
from chartlake.models.imaging.geometry import as_matrix, map_box, scaling, shift
from chartlake.models.imaging.ink import Plane, rescale
from chartlake.models.imaging.seals import grey_without_seals
from chartlake.models.rows import holds
from chartlake.records.page import Line, Mark, MarkKind, PageReading, PageStatus
from chartlake.tasks.pages.reading.marks.boxes import find_boxes
from chartlake.tasks.pages.reading.marks.raised import raised_digits
from chartlake.tasks.pages.reading.marks.strokes import drawn_strokes, scanned_strokes
from chartlake.tasks.pages.reading.pdf.text_layer import WHOLE_PAGE, TextLayer

MARKS_REVISION = 1
"""Raise this with any change to the marks that are found."""

_LIST_GAP = 20
"""In heights of a box."""
_LARGEST_EM = 40
"""In pixels. A sharper scan is looked at in half its size."""


def lacks_marks(reading: PageReading) -> bool:
    return reading.status is PageStatus.OK and reading.marks_revision < MARKS_REVISION


def with_marks(reading: PageReading, layer: TextLayer | None, images: Sequence[Image]) -> PageReading:
    """`layer` and `images` are what the reading was made from."""
    lines = list({id(line): line for line in reading.lines_and_witnesses()}.values())
    marks = [_on_reading(mark, reading) for mark in layer.marks] if layer else []
    overlaid = {mark.bbox for mark in marks if mark.kind is not MarkKind.RAISED}
    lines = [line for line in lines if line.bbox not in overlaid]
    typed, scanned = ([line for line in lines if line.from_text_layer is kind] for kind in (True, False))
    page = None
    if layer and layer.backdrop is not None:
        page = _upright(layer.backdrop, reading)
        marks += [mark for line in typed for mark in drawn_strokes(line, page)]
    if images and scanned and (layer is None or layer.pictures[0].bbox == WHOLE_PAGE):
        grey = grey_without_seals(images[0])
        page = _upright(rescale(grey, 0.5 if em_of(reading) > _LARGEST_EM else 1), reading)
    if page is not None and lines:
        marks += [mark for line in scanned for mark in (*scanned_strokes(line, page), *raised_digits(line, page))]
        boxes = find_boxes(page, lines, em_of(reading) * len(page) / reading.height)
        marks += _new_boxes(list(boxes), lines)
    return replace(reading, marks=marks, marks_revision=MARKS_REVISION)


def _upright(plane: Plane, reading: PageReading) -> Plane:
    """The plane with the reading's turn and proportions, at about its own scale."""
    if not reading.transform:
        return plane
    scale = (plane.size / (reading.width * reading.height)) ** 0.5
    size = max(1, round(reading.width * scale)), max(1, round(reading.height * scale))
    matrix = scaling(*size) @ as_matrix(reading.transform) @ scaling(1 / plane.shape[1], 1 / plane.shape[0])
    matrix = shift(-0.5, -0.5) @ matrix @ shift(0.5, 0.5)
    # Linear sampling is several times quicker than that of `upright`, and shapes need no more.
    if matrix[2, :2].any():
        return cv2.warpPerspective(plane, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    return cv2.warpAffine(plane, matrix[:2], size, borderMode=cv2.BORDER_REPLICATE)


def _on_reading(mark: Mark, reading: PageReading) -> Mark:
    return replace(mark, bbox=map_box(mark.bbox, as_matrix(reading.transform))) if reading.transform else mark


def _new_boxes(boxes: Sequence[Mark], lines: Sequence[Line]) -> list[Mark]:
    """Leaves out the boxes that a line has already, and the dots and squares that are bullets or parts of pictures."""
    read = [
        Mark(MarkKind.BOX, line.span_box(index, index + 1), letter)
        for line in lines
        if "☐" in line.text or "☑" in line.text
        for index, letter in enumerate(line.text)
        if letter in "☐☑"
    ]
    near_read = HeightIndex(read, lambda mark: (mark.bbox[1], mark.bbox[3]))
    near = HeightIndex([*read, *boxes], lambda mark: (mark.bbox[1], mark.bbox[3]))
    new = []
    for box in boxes:
        _, top, _, bottom = box.bbox
        states = {mark.text != "☐" for mark in near_read.near(top, bottom) if holds(mark.bbox, box.bbox)}
        others = near.around(top, _LIST_GAP * (bottom - top))
        is_listed = box.text in "☐☑" or any(_are_opposites(box, other) for other in others)
        if is_listed and states != {box.text not in "☐○"}:
            new.append(replace(box, is_sure=box.is_sure and True not in states))
    return new


def _are_opposites(one: Mark, other: Mark) -> bool:
    """Whether they are in one row or one column, and only one is filled."""
    lines_up = any(
        one.bbox[axis] < (other.bbox[axis] + other.bbox[axis + 2]) / 2 < one.bbox[axis + 2] for axis in (0, 1)
    )
    return lines_up and {one.text, other.text} in ({"☐", "■"}, {"○", "●"})
