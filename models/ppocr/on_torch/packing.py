"""The few shapes that the models are run in, since a GPU library plans anew for each, and how lines fill them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chartlake.models.ppocr.networks import LARGEST_TILE, WIDEST

COLUMNS_PER_STEP = 8
_ROW_WIDTH = 2048
BATCH_SHAPES = ((1, 512), *((rows, _ROW_WIDTH) for rows in (1, 2, 4, 8, 16)), (1, WIDEST))
"""Rows and width. Lines lie side by side in the rows."""
TILE_SIDES = tuple(LARGEST_TILE * quarters // 4 for quarters in (1, 2, 3, 4))
_GAP = 32
"""Between two lines. The widest convolution reaches 24 columns."""


@dataclass(frozen=True)
class LineBatch:
    pixels: NDArray[np.uint8]
    owners: NDArray[np.int32]
    """The index of each column's line, or -1."""
    steps: dict[int, tuple[int, slice]]
    """For each line, by its index, the row and the steps that hold its result."""


def pack_lines(lines: Sequence[NDArray[Any]]) -> list[LineBatch]:
    """Each batch has the first of the shapes that holds it. A line that is wider than a row goes alone."""
    rows = fill_rows(lines, _ROW_WIDTH)
    usual = [row for row in rows if row_width(lines, row) <= _ROW_WIDTH]
    most = max(count for count, _ in BATCH_SHAPES)
    groups = [usual[start : start + most] for start in range(0, len(usual), most)]
    groups += [[row] for row in rows if row_width(lines, row) > _ROW_WIDTH]
    batches = []
    for group in groups:
        widest = max(row_width(lines, row) for row in group)
        count, width = next(shape for shape in BATCH_SHAPES if shape[0] >= len(group) and shape[1] >= widest)
        batches.append(lay_out(lines, group, count, width))
    return batches


def fill_rows(lines: Sequence[NDArray[Any]], width: int) -> list[list[int]]:
    """The indices of each row's lines. The widest are placed first."""
    rows: list[list[int]] = []
    room: list[int] = []
    for index in sorted(range(len(lines)), key=lambda index: -lines[index].shape[1]):
        needed = lines[index].shape[1] + _GAP
        row = next((row for row, left in enumerate(room) if left >= needed), len(rows))
        if row == len(rows):
            rows.append([])
            room.append(width + _GAP)
        rows[row].append(index)
        room[row] -= needed
    return rows


def row_width(lines: Sequence[NDArray[Any]], row: Sequence[int]) -> int:
    return int(sum(lines[index].shape[1] + _GAP for index in row) - _GAP)


def lay_out(lines: Sequence[NDArray[Any]], rows: Sequence[Sequence[int]], count: int, width: int) -> LineBatch:
    batch = LineBatch(np.zeros((count, len(lines[0]), width), np.uint8), np.full((count, width), -1, np.int32), {})
    for number, row in enumerate(rows):
        start = 0
        for index in row:
            end = start + lines[index].shape[1]
            batch.pixels[number, :, start:end], batch.owners[number, start:end] = lines[index], index
            batch.steps[index] = number, slice(start // COLUMNS_PER_STEP, end // COLUMNS_PER_STEP)
            start = end + _GAP
    return batch
