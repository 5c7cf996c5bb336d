"""Lines row by row, and the boxes around them."""

from collections.abc import Iterable, Sequence

from chartlake.records import Box
from chartlake.records.page import Line


def in_rows(lines: Iterable[Line]) -> list[list[Line]]:
    """From the top down, each row from left to right."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.bbox[1] + line.bbox[3]):
        if not rows or (line.bbox[1] + line.bbox[3]) / 2 > rows[-1][0].bbox[3]:
            rows.append([])
        rows[-1].append(line)
    return [sorted(row, key=lambda line: line.bbox[0]) for row in rows]


def row_by_row(lines: Iterable[Line]) -> list[Line]:
    return [line for row in in_rows(lines) for line in row]


def around(boxes: Sequence[Box]) -> Box:
    x0, y0, x1, y1 = zip(*boxes, strict=True)
    return min(x0), min(y0), max(x1), max(y1)


def holds(area: Box, box: Box) -> bool:
    """Whether the box's middle lies in the area."""
    return area[0] <= (box[0] + box[2]) / 2 <= area[2] and area[1] <= (box[1] + box[3]) / 2 <= area[3]


def area_of(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
