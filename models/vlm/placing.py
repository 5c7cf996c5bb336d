"""Finds which of ppocr's lines lie where each of the large model's regions does."""

from collections.abc import Sequence

from rapidfuzz import fuzz

from chartlake.models.alignment import comparable
from chartlake.models.rows import area_of, around, holds, row_by_row
from chartlake.models.vlm.grammar.tables import text_of_html
from chartlake.records import Box
from chartlake.records.page import Line, Region
from chartlake.records.structure import BlockKind

_ALIKE, _SAME = 70, 85
_TELLING_BYTES = 6
"""Shorter text turns up anywhere. Two Chinese characters are enough."""


def printed_text(region: Region) -> str:
    """Empty for a picture, whose text is a description."""
    return "" if region.kind == BlockKind.FIGURE else text_of_html(region.html) if region.html else region.text or ""


def lines_of_regions(regions: Sequence[Region], lines: Sequence[Line]) -> list[list[Line]]:
    """In the order of its text. A line may be in several regions, or in none."""
    texts = [comparable(printed_text(region)) for region in regions]
    likeness = [[_likeness(comparable(line.text), text) for text in texts] for line in lines]
    boxes = _boxes(regions, lines, likeness)
    found: list[list[Line]] = [[] for _ in regions]
    for line, scores in zip(lines, likeness, strict=True):
        for index in _owners(line, scores, texts, boxes):
            found[index].append(line)
    return [_in_order(lines, text) for lines, text in zip(found, texts, strict=True)]


def _in_order(lines: Sequence[Line], text: str) -> list[Line]:
    """Row by row, but a line follows the one above it where the text says that they are one wrapped cell."""
    cells: list[list[Line]] = []
    for line in row_by_row(lines):
        above = next((cell for cell in reversed(cells) if _is_over(cell[-1].bbox, line.bbox)), None)
        seam = comparable(above[-1].text)[-8:] + comparable(line.text)[:8] if above else ""
        if above and len(seam.encode()) >= _TELLING_BYTES and seam in text:
            above.append(line)
        else:
            cells.append([line])
    return [line for cell in cells for line in cell]


def _is_over(upper: Box, lower: Box) -> bool:
    return upper[0] < lower[2] and lower[0] < upper[2] and lower[1] - upper[3] < 1.5 * (lower[3] - lower[1])


def _likeness(line: str, text: str) -> float:
    """How well the text holds the line."""
    return fuzz.partial_ratio(line, text) if len(text) >= len(line) else fuzz.ratio(line, text)


def _boxes(regions: Sequence[Region], lines: Sequence[Line], likeness: Sequence[Sequence[float]]) -> list[Box]:
    """The model's box, unless the region's text is found elsewhere. Failing both, the gap between its neighbours."""
    anchors: list[list[Box]] = [[] for _ in regions]
    for line, scores in zip(lines, likeness, strict=True):
        holders = [index for index, score in enumerate(scores) if score >= _SAME]
        if len(holders) == 1 and len(line.text.encode()) >= _TELLING_BYTES:
            anchors[holders[0]].append(line.bbox)
    known = [
        around(own) if own and not (region.bbox and any(holds(region.bbox, box) for box in own)) else region.bbox
        for region, own in zip(regions, anchors, strict=True)
    ]
    return [box or _gap(known, index) for index, box in enumerate(known)]


def _gap(boxes: Sequence[Box | None], index: int) -> Box:
    top = next((box[3] for box in reversed(boxes[:index]) if box), 0.0)
    bottom = next((box[1] for box in boxes[index:] if box), 1.0)
    return 0.0, min(top, bottom), 1.0, max(top, bottom)


def _owners(line: Line, scores: Sequence[float], texts: Sequence[str], boxes: Sequence[Box]) -> set[int]:
    own, height = comparable(line.text), line.bbox[3] - line.bbox[1]
    distances = {index: _distance(line.bbox, box) for index, box in enumerate(boxes) if texts[index]}
    parts = {
        index
        for index, distance in distances.items()
        if distance < height / 4 and 1 < len(texts[index]) < len(own) and fuzz.partial_ratio(texts[index], own) >= _SAME
    }
    inside = [index for index in distances if holds(boxes[index], line.bbox)]
    alike = [index for index in distances if scores[index] >= _ALIKE]
    if both := [index for index in inside if index in alike]:
        return parts | {min(both, key=lambda index: (-scores[index], area_of(boxes[index])))}
    if parts:
        return parts
    if inside and not any(distances[index] < height for index in alike):
        return {min(inside, key=lambda index: area_of(boxes[index]))}
    return {min(alike, key=distances.__getitem__)} if alike else set()


def _distance(box: Box, other: Box) -> float:
    """Mostly of height, since a row of a table or a form is wide."""
    across, down = (max(box[axis] - other[axis + 2], other[axis] - box[axis + 2], 0) for axis in (0, 1))
    return down + across / 50
