"""Makes one upright reading of a page's text layer and of what OCR found in its pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from rapidfuzz import fuzz

from chartlake.models.contract import EngineReading
from chartlake.models.imaging.geometry import (
    Matrix,
    as_matrix,
    as_transform,
    map_box,
    map_line,
    quarter_turns,
    scaling,
    shift,
)
from chartlake.records import Box
from chartlake.records.page import Line, Region
from chartlake.tasks.pages.reading.pdf.text_layer import WHOLE_PAGE, TextLayer


def merge(layer: TextLayer, readings: Sequence[EngineReading]) -> EngineReading:
    """Merges a text layer with the readings of its pictures. A scan with more text than the layer sets the rotation."""
    page = layer.reading
    size = (page.height, page.width) if layer.turns % 2 else (page.width, page.height)
    matrix = quarter_turns(layer.turns)
    is_whole = bool(readings) and layer.pictures[0].bbox == WHOLE_PAGE
    is_scan = is_whole and _length(readings[0]) > _length(page)
    if is_scan:
        size, matrix = (readings[0].width, readings[0].height), as_matrix(readings[0].transform)
    page = _moved(page, WHOLE_PAGE, matrix, *size)
    pictured = [_moved(read, part.bbox, matrix, *size) for part, read in zip(layer.pictures, readings, strict=True)]
    pictured = [_without_repeated_blocks(part, page.lines) for part in pictured]
    found = [line for part in pictured for line in part.lines if not any(_repeats(line, old) for old in page.lines)]
    # A dash or a box that was known by its shape may be part of a line that OCR has now read whole.
    kept = [
        old for old in page.lines if old.from_text_layer or all(_covered(old.bbox, new.bbox) < 0.5 for new in found)
    ]
    blocks = [region for part in pictured for region in part.regions if region.text or region.html]
    return replace(
        page,
        lines=kept + found,
        regions=pictured[0].regions if is_scan else page.regions + blocks,
        rules=pictured[0].rules if is_scan and pictured[0].rules else page.rules,
        unexplained_ink=[mark for part in (page, *pictured) for mark in part.unexplained_ink],
    )


def _moved(reading: EngineReading, place: Box, target: Matrix, width: int, height: int) -> EngineReading:
    """Moves the reading of a place on the file's page to the page that `target` maps to."""
    x0, y0, x1, y1 = place
    matrix = target @ shift(x0, y0) @ scaling(x1 - x0, y1 - y0) @ np.linalg.inv(as_matrix(reading.transform))
    if np.allclose(matrix, np.eye(3), atol=1e-6):
        return replace(reading, width=width, height=height)
    return EngineReading(
        width=width,
        height=height,
        transform=as_transform(target),
        lines=[map_line(line, matrix, reading.height / reading.width) for line in reading.lines],
        regions=[_moved_region(region, matrix, reading.height / reading.width) for region in reading.regions],
        rules=[map_box(rule, matrix) for rule in reading.rules],
        unexplained_ink=[map_box(mark, matrix) for mark in reading.unexplained_ink],
    )


def _moved_region(region: Region, matrix: Matrix, proportion: float) -> Region:
    witnesses = [map_line(line, matrix, proportion) for line in region.witnesses]
    return replace(region, bbox=region.bbox and map_box(region.bbox, matrix), witnesses=witnesses)


def _length(reading: EngineReading) -> int:
    witnesses = (line for region in reading.regions for line in region.witnesses)
    return sum(len(line.text) for line in (*reading.lines, *witnesses))


def _without_repeated_blocks(reading: EngineReading, known: Sequence[Line]) -> EngineReading:
    """Replaces each block that repeats part of the text layer by its lines, which can be left out one by one."""
    blocks, lines = [], {id(line): line for line in reading.lines}
    for region in reading.regions:
        if any(_repeats(line, old) for line in region.witnesses for old in known):
            lines |= {id(line): line for line in region.witnesses}
        else:
            blocks.append(region)
    return replace(reading, regions=blocks, lines=list(lines.values()))


def _repeats(line: Line, known: Line) -> bool:
    """Tells whether the picture shows the same words in the same place as the text layer."""
    if not known.from_text_layer or _covered(line.bbox, known.bbox) < 0.5:
        return False
    return fuzz.partial_ratio(line.text.replace(" ", ""), known.text.replace(" ", "")) > 80


def _covered(box: Box, cover: Box) -> float:
    width, height = min(box[2], cover[2]) - max(box[0], cover[0]), min(box[3], cover[3]) - max(box[1], cover[1])
    return width * height / ((box[2] - box[0]) * (box[3] - box[1])) if min(width, height) > 0 else 0.0
