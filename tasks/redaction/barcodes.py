"""Finds barcodes and two-dimensional codes, which hold the same numbers as the text beside them."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import zxingcpp

from chartlake.models.imaging.geometry import Points, map_points, shift, warp
from chartlake.models.imaging.ink import Plane, label_blobs, morph, rescale
from chartlake.records import Box

_SURVEY_SIDE = 2000
_WINDOW = 15
"""In pixels of the survey: about 2 mm of A4."""
_EDGE = 50
_DENSE, _PARALLEL = 0.3, 0.85
_EVEN = 0.5
"""The share of a patch's contrast that lies across its bars. Columns of type have less."""
_FEWEST_BARS = 17
"""The shortest codes have about 20. The word "minimum" has 15."""
_TILT_STEP, _TILTS_TRIED = 2, 3


class _Stripes(NamedTuple):
    points: Points
    degrees: float
    bars: int


def find_barcodes(grey: Plane) -> list[Box]:
    survey = rescale(grey, _SURVEY_SIDE / max(grey.shape))
    patches = list(_stripes(survey))
    boxes = [_box(patch.points, survey) for patch in patches if patch.bars >= _FEWEST_BARS]
    # A label is often stuck on askew, and the decoder allows little tilt.
    tilts: Counter[int] = Counter()
    for patch in patches:
        tilts[round(((patch.degrees + 45) % 90 - 45) / _TILT_STEP) * _TILT_STEP] += len(patch.points)
    del tilts[0]
    for tilt in (0, *(tilt for tilt, _ in tilts.most_common(_TILTS_TRIED))):
        boxes += [_box(corners, grey) for corners in _decoded(grey, tilt)]
    return boxes


def _decoded(grey: Plane, degrees: float) -> Iterator[Points]:
    """Also the codes that fail their checksum, which a better decoder might still read."""
    height, width = grey.shape
    turn = np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, 1), [0, 0, 1]])
    outline = map_points([(0, 0), (width, 0), (0, height), (width, height)], turn)
    turn = shift(*-outline.min(axis=0)) @ turn
    turned = warp(grey, turn, *np.ptp(outline, axis=0).astype(int).tolist()) if degrees else grey
    for code in zxingcpp.read_barcodes(turned, return_errors=True):
        place = code.position
        corners = np.array(
            [(p.x, p.y) for p in (place.top_left, place.top_right, place.bottom_right, place.bottom_left)]
        )
        if code.valid or _is_half_ink(turned, corners):
            yield map_points(corners, np.linalg.inv(turn))


def _is_half_ink(grey: Plane, corners: Points) -> bool:
    """As a code is. The decoder also takes ruled tables and grain for damaged codes."""
    area = np.zeros_like(grey)
    cv2.fillConvexPoly(area, corners.astype(np.int32), (1,))
    if not area.any():
        return False
    pixels = grey[area > 0]
    ink, paper = np.quantile(pixels, (0.1, 0.9))
    return bool(ink < 0.6 * paper and np.mean(pixels < (ink + paper) / 2) > 0.35)


def _stripes(grey: Plane) -> Iterator[_Stripes]:
    """Patches of close parallel edges, at any angle. This finds bars that are too worn to decode."""
    dx, dy = cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    xx, yy, xy = (cv2.blur(product, (_WINDOW, _WINDOW)) for product in (dx * dx, dy * dy, dx * dy))
    edges = cv2.blur((cv2.magnitude(dx, dy) > _EDGE).astype(np.float32), (_WINDOW, _WINDOW))
    is_striped = (edges > _DENSE) & (cv2.magnitude(xx - yy, 2 * xy) > _PARALLEL * (xx + yy))
    mask = morph(morph(is_striped.astype(np.uint8), cv2.MORPH_OPEN, 5, 5), cv2.MORPH_CLOSE, _WINDOW, _WINDOW)
    labels, blobs = label_blobs(mask)
    for label, (x, y, width, height, area) in enumerate(blobs, 1):
        if area < 3 * _WINDOW**2:
            continue
        rows, columns = np.nonzero(labels[y : y + height, x : x + width] == label)
        inside = rows + y, columns + x
        angle = np.arctan2(2 * xy[inside].sum(), (xx[inside] - yy[inside]).sum()) / 2
        across = columns * np.cos(angle) + rows * np.sin(angle)
        steps = np.round(across - across.min()).astype(int)
        profile = np.bincount(steps, grey[inside]) / np.maximum(np.bincount(steps), 1)
        # Dark bars that run the whole height of the patch. Text and ruled lines have few.
        is_dark = profile < cv2.blur(profile[None], (_WINDOW, 1))[0] - 0.3 * grey[inside].std()
        is_even = profile[steps].var() > _EVEN * grey[inside].var()
        bars = int(np.count_nonzero(is_dark[1:] & ~is_dark[:-1])) if is_even else 0
        yield _Stripes(np.column_stack(inside[::-1]), float(np.degrees(angle)), bars)


def _box(points: Points, image: Plane) -> Box:
    margin, size = max(image.shape) * _WINDOW / _SURVEY_SIDE, image.shape[::-1]
    (x0, y0), (x1, y1) = (points.min(axis=0) - margin) / size, (points.max(axis=0) + margin) / size
    return x0, y0, x1, y1
