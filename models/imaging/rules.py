"""Finds ruled lines on an upright page."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from chartlake.models.imaging.ink import Blob, Ink, Plane, above, blobs_in, morph
from chartlake.records import Box


@dataclass(frozen=True)
class Rules:
    horizontal: Plane
    vertical: Plane
    boxes: list[Box]


def find_rules(ink: Ink) -> Rules:
    size = ink.text_size
    horizontal, boxes = _level_rules(ink.darkness, ink, shortest=3 * size)
    turned, turned_boxes = _level_rules(cv2.transpose(ink.darkness), ink, shortest=1.2 * size)
    vertical = cv2.transpose(turned)
    for y0, x0, y1, x1 in turned_boxes:
        columns = slice(max(0, int(x0) - 3), int(x1) + 3)
        ends_on_rules = all(horizontal[int(y), columns].any() for y in (y0 + 1, y1 - 2))
        ends_on_rules &= bool(vertical[int(y0) : int(y1), columns].any(axis=1).all())
        # A short upright stroke is a letter or a bracket, unless it is the side of a cell.
        if y1 - y0 >= 3.5 * size or ends_on_rules:
            boxes.append((x0, y0, x1, y1))
        else:
            vertical[int(y0) : int(y1), columns] = 0
    return Rules(horizontal, vertical, boxes)


def _level_rules(darkness: Plane, ink: Ink, shortest: float) -> tuple[Plane, list[Box]]:
    thickest = max(7.0, 0.45 * ink.text_size)
    # Thickening first keeps a rule whole where it steps from one row of pixels to the next.
    unbroken = morph(morph(darkness, cv2.MORPH_DILATE, 1, 3), cv2.MORPH_OPEN, shortest, 1)
    candidates = above(morph(unbroken, cv2.MORPH_TOPHAT, 1, thickest), ink.faint_level)
    mask = np.zeros_like(candidates)
    boxes: list[Box] = []
    for blob in blobs_in(morph(candidates, cv2.MORPH_CLOSE, 0.3 * ink.text_size, 1)):
        if blob.width >= shortest and _stands_clear(blob, candidates, darkness, ink.text_size):
            mask[blob.window] |= candidates[blob.window]
            boxes += _straight_pieces(blob, candidates, ink.text_size)
    return mask, boxes


def _stands_clear(blob: Blob, candidates: Plane, darkness: Plane, text_size: float) -> bool:
    """Whether paper lies on both sides. The serifs of blurred print also form unbroken rows, but have stems on top."""
    shape = candidates[blob.window]
    columns = np.flatnonzero(shape.any(axis=0))
    if not len(columns):
        return False
    tops = blob.y + shape[:, columns].argmax(axis=0)
    bottoms = blob.y + blob.height - 1 - shape[::-1, columns].argmax(axis=0)
    peaks = (darkness[blob.window] * shape).max(axis=0)[columns]
    strength = max(1.0, float(np.median(peaks)))
    flanks = [
        darkness[rows, blob.x + columns].mean() if rows.min() >= 0 and rows.max() < len(darkness) else 0
        for rows in (tops - 1, bottoms + 1)
    ]
    cleaner, dirtier = sorted(float(flank) / strength for flank in flanks)
    if blob.width > 12 * text_size:
        return dirtier < 0.45 or cleaner < 0.2
    # A line that strikes text out has strokes on both sides, and is as dark between letters as within them.
    is_even = bool(peaks[3:-3].min(initial=255) > 0.8 * strength)
    return dirtier < 0.15 or (is_even and 0.5 * dirtier < cleaner and dirtier < 0.45)


def _straight_pieces(blob: Blob, candidates: Plane, text_size: float) -> list[Box]:
    wander = blob.height - blob.area / blob.width
    count = int(np.clip(np.ceil(wander / (0.3 * text_size)), 1, max(1, blob.width // (4 * text_size))))
    pieces: list[Box] = []
    for left, right in pairwise(np.linspace(blob.x, blob.x + blob.width, count + 1).astype(int).tolist()):
        _, top, _, height = cv2.boundingRect(candidates[blob.y : blob.y + blob.height, left:right])
        if 0 < height < max(9, 0.8 * text_size):
            pieces.append((left, blob.y + top, right, blob.y + top + height))
    return pieces
