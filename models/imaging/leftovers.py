"""Sorts the ink that neither a line of text nor a rule accounts for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from chartlake.models.imaging.geometry import map_box, scaling
from chartlake.models.imaging.ink import Blob, Ink, Plane, above, blobs_in, level_below, morph, runs_of
from chartlake.models.imaging.rules import Rules
from chartlake.models.imaging.shapes import SHAPE_CONFIDENCE, read_shape
from chartlake.records import Box
from chartlake.records.page import Line


@dataclass
class Leftovers:
    mask: Plane
    marks: list[Blob] = field(default_factory=list)
    """Strokes that may be writing, grouped along rows."""
    figures: list[Blob] = field(default_factory=list)
    dashed_rules: list[Box] = field(default_factory=list)


def find_leftovers(ink: Ink, rules: Rules, explained: Plane | None = None) -> Leftovers:
    """Specks, barcodes, punch holes, blacked-out text and the shadow of the page's edge are dropped."""
    size = ink.text_size
    covered = morph(rules.horizontal | rules.vertical, cv2.MORPH_DILATE, 3, 3)
    mask = cv2.subtract(
        above(ink.darkness, ink.firm_level), covered if explained is None else cv2.max(covered, explained)
    )
    leftovers = Leftovers(mask)
    if not cv2.countNonZero(mask):
        return leftovers
    _erase_specks(mask, ink)
    paper = level_below(np.ascontiguousarray(ink.grey[::8, ::8]), 0.7)
    pictured = np.zeros_like(mask)
    for blob in blobs_in(morph(mask, cv2.MORPH_CLOSE, size, size)):
        if min(blob.width, blob.height) > 4 * size and _is_picture(blob, ink, paper):
            pictured[blob.window] = 1
    if pictured.any():
        leftovers.figures = _whole_pictures(pictured, ink, paper)
    for figure in leftovers.figures:
        mask[figure.window] = 0
    for blob in blobs_in(morph(mask, cv2.MORPH_CLOSE, size, 0.25 * size)):
        strokes = mask[blob.window]
        if (
            blob.width > 3 * size
            and blob.area < (0.55 if blob.width > 12 * size else 0.35) * size * blob.width
            and blob.height < size
        ):
            leftovers.dashed_rules.append(blob.corners)
        elif strokes.any() and not is_barcode(strokes) and not _is_blot_or_edge(blob, ink, strokes):
            leftovers.marks.append(blob._replace(area=cv2.countNonZero(strokes)))
    leftovers.marks.sort(key=lambda mark: (mark.y, mark.x))
    return leftovers


def row_beside(mark: Box, lines: Sequence[Line]) -> Line | None:
    """The nearest line in whose row the mark sits. Both are in fractions."""
    x, y = (mark[0] + mark[2]) / 2, (mark[1] + mark[3]) / 2

    def is_in_row(line: Line) -> bool:
        x0, y0, x1, y1 = line.bbox
        height = y1 - y0 - abs(line.slope) * (x1 - x0)
        return abs((y0 + y1) / 2 + line.slope * (x - (x0 + x1) / 2) - y) < 0.3 * height

    row = [line for line in lines if not line.vertical and is_in_row(line)]
    return min(row, key=lambda line: max(line.bbox[0] - x, x - line.bbox[2]), default=None)


def read_mark(mark: Blob, leftovers: Leftovers, lines: Sequence[Line], text_size: float) -> Line | None:
    """Reads a dash, an arrow or a tick box that stands in a row of text."""
    text = read_shape(leftovers.mask[mark.window], text_size)
    height, width = leftovers.mask.shape
    x0, y0, x1, y1 = box = map_box(mark.corners, scaling(1 / width, 1 / height))
    row = row_beside(box, lines) if text else None
    if not text or not row:
        return None
    reach = max(y1 - y0, row.text_height or 0) / 2
    return Line(
        text=text,
        bbox=(x0, max(0, (y0 + y1) / 2 - reach), x1, min(1, (y0 + y1) / 2 + reach)),
        char_confidences=[SHAPE_CONFIDENCE],
        char_starts=[x0],
        char_ends=[x1],
        text_height=row.text_height,
    )


def _erase_specks(mask: Plane, ink: Ink) -> None:
    for blob in blobs_in(mask):
        is_tiny = max(blob.width, blob.height) < 0.22 * ink.text_size
        if is_tiny or _is_part_of_faint_line(blob, ink) or ink.darkness[blob.window].max() < 1.25 * ink.firm_level:
            mask[blob.window] = 0


def _is_part_of_faint_line(blob: Blob, ink: Ink) -> bool:
    """A worn rule is dark only here and there, and those places look like dashes."""
    reach = round(0.5 * ink.text_size)
    if blob.height > 0.3 * ink.text_size or blob.width > 3 * ink.text_size:
        return False
    rows, right = slice(max(0, blob.y - 2), blob.y + blob.height + 2), blob.x + blob.width
    sides = ink.darkness[rows, max(0, blob.x - reach) : blob.x], ink.darkness[rows, right : right + reach]
    return any(side.size and side.max(axis=0).min() > ink.faint_level for side in sides)


def _whole_pictures(pictured: Plane, ink: Ink, paper: int) -> list[Blob]:
    """The smooth parts of a photograph show no strokes, so each find grows to the dark area around it."""
    toned = morph((ink.grey < 0.8 * paper).astype(np.uint8), cv2.MORPH_OPEN, 0.5 * ink.text_size, 0.5 * ink.text_size)
    figures = []
    for area in blobs_in(pictured | toned):
        finds = blobs_in(np.ascontiguousarray(pictured[area.window]))
        is_shadow = area.width * area.height > 0.6 * pictured.size
        figures += (
            [find._replace(x=find.x + area.x, y=find.y + area.y) for find in finds]
            if is_shadow
            else [area] * bool(finds)
        )
    return figures


def _is_picture(blob: Blob, ink: Ink, paper: int) -> bool:
    """Photographs and solid artwork cover the paper, which writing leaves mostly bare."""
    is_page_border = blob.width * blob.height > 0.85 * ink.grey.size and blob.area < 0.2 * ink.grey.size
    is_compact = blob.area > 0.25 * blob.width * blob.height
    return not is_page_border and is_compact and bool((ink.grey[blob.window] < 0.8 * paper).mean() > 0.35)


def is_barcode(strokes: Plane) -> bool:
    upper = strokes[len(strokes) // 10 : max(1, int(0.65 * len(strokes)))]
    cover = upper.mean(axis=0)
    return len(runs_of(cover > 0.85)) >= 8 and bool((cover > 0.85).sum() > 0.8 * (cover > 0.15).sum())


def _is_blot_or_edge(blob: Blob, ink: Ink, strokes: Plane) -> bool:
    size, (height, width) = ink.text_size, ink.grey.shape
    from_side, from_end = min(blob.x, width - blob.x - blob.width), min(blob.y, height - blob.y - blob.height)
    if min(from_side, from_end) < 2 and (blob.height > 3 * size or min(blob.width, blob.height) < 0.5 * size):
        return True
    area = cv2.countNonZero(strokes)
    if (
        max(blob.width, blob.height) > 6 * size
        and area < 0.3 * size * max(blob.width, blob.height)
        and _is_straight(strokes)
    ):
        return True
    if blob.height <= 0.3 * size:
        return False
    thickness = min(0.45 * size, 0.6 * max(blob.width, blob.height))
    solid = morph(np.pad(strokes, 1), cv2.MORPH_OPEN, thickness, thickness)
    return cv2.countNonZero(solid) > 0.6 * area or _borders_dark_area(blob, ink, strokes)


def _is_straight(strokes: Plane) -> bool:
    """Whether this is one line or a corner of two, like the edge of a photographed sheet or a slash across a form."""
    hull = cv2.convexHull(cv2.findNonZero(strokes))
    outline = np.zeros_like(strokes)
    cv2.polylines(outline, [hull], isClosed=True, color=1, thickness=9)
    return int(np.count_nonzero(strokes & outline)) > 0.85 * cv2.countNonZero(strokes)


def _borders_dark_area(blob: Blob, ink: Ink, strokes: Plane) -> bool:
    """The ragged rim of a large black area shows up as strokes."""
    margin = round(ink.text_size)
    x0, y0, x1, y1 = blob.corners
    around = ink.grey[max(0, y0 - margin) : y1 + margin, max(0, x0 - margin) : x1 + margin]
    level = float(np.quantile(ink.grey[blob.window][strokes > 0], 0.7))
    dark = morph((around <= level + 10).astype(np.uint8), cv2.MORPH_OPEN, 0.6 * margin, 0.6 * margin)
    return cv2.countNonZero(dark) > cv2.countNonZero(strokes)
