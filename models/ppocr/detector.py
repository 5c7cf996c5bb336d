"""Finds the cores of text lines: the narrow band along the middle of each that the detection model marks."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chartlake.models.imaging.geometry import Points
from chartlake.models.imaging.ink import Ink, Plane, above, label_blobs, level_below, morph, rescale
from chartlake.models.ppocr.networks import LARGEST_TILE, TILE_STEP, Networks

_OVERLAP = 64
"""Larger images go through in tiles, which bounds memory."""
_CORE_CHANCE, _LINE_CHANCE = 0.25, 0.45


@dataclass(frozen=True)
class Core:
    points: Points
    cell: float
    """The side of the square that each point stands for."""


class Detector:
    def __init__(self, networks: Networks) -> None:
        self._networks = networks

    def find_cores(self, grey: Plane, scale: float, text_size: float) -> list[Core]:
        small = rescale(grey, scale)
        rows, columns = _inked_rows_and_columns(small, text_size * scale)
        if not len(rows):
            return []
        chances = np.zeros(small.shape, np.float32)
        chances[np.ix_(rows, columns)] = self._chances(_with_full_contrast(small[np.ix_(rows, columns)]))
        labels, blobs = label_blobs((chances > _CORE_CHANCE).astype(np.uint8))
        to_page = np.array(grey.shape[::-1]) / small.shape[::-1]
        cores = []
        for label, (x, y, width, height, area) in enumerate(blobs.tolist(), start=1):
            ys, xs = np.nonzero(labels[y : y + height, x : x + width] == label)
            if area >= 6 and chances[ys + y, xs + x].mean() > _LINE_CHANCE:
                cores.append(Core(np.column_stack([xs + x + 0.5, ys + y + 0.5]) * to_page, 1 / scale))
        return cores

    def _chances(self, grey: Plane) -> NDArray[np.float32]:
        height, width = grey.shape
        padded = np.pad(
            grey, ((0, -height % TILE_STEP), (0, -width % TILE_STEP)), constant_values=level_below(grey, 0.6)
        )
        chances = np.zeros(padded.shape, np.float32)
        for top, bottom in _tiles(padded.shape[0]):
            for left, right in _tiles(padded.shape[1]):
                tile = self._networks.detect(padded[top:bottom, left:right])
                # Each tile overwrites the half of the overlap that is further from its own edge.
                down, across = (_OVERLAP // 2 if start else 0 for start in (top, left))
                chances[top + down : bottom, left + across : right] = tile[down:, across:]
        return chances[:height, :width]


def _tiles(length: int) -> list[tuple[int, int]]:
    count = max(1, -(-(length - _OVERLAP) // (LARGEST_TILE - _OVERLAP)))
    step = -(-(length - _OVERLAP) // (count * TILE_STEP)) * TILE_STEP
    return [(index * step, min(length, (index + 1) * step + _OVERLAP)) for index in range(count)]


def _inked_rows_and_columns(grey: Plane, text_size: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """Margins and wide gaps are left out of the image that the model sees."""
    ink = Ink.of(grey, text_size)
    marks = above(ink.darkness, ink.faint_level)
    # Without this, a frame around the page would count as ink in every row.
    marks -= morph(marks, cv2.MORPH_OPEN, 12 * text_size, 1) | morph(marks, cv2.MORPH_OPEN, 1, 12 * text_size)
    kept = [
        np.flatnonzero(morph((marks.sum(axis=axis) > 1).astype(np.uint8)[None], cv2.MORPH_DILATE, reach, 1))
        for axis, reach in ((1, 2 * text_size), (0, 4 * text_size))
    ]
    return (kept[0], kept[1]) if len(kept[1]) else (kept[1], kept[1])


def _with_full_contrast(grey: Plane) -> Plane:
    darkest, lightest = level_below(grey, 0.002), level_below(grey, 0.99)
    gain = min(3.0, 230 / max(1, lightest - darkest))
    return grey if gain < 1.2 else cv2.addWeighted(grey, gain, grey, 0, 250 - gain * lightest)
