"""Finds barcodes and two-dimensional codes, which hold the same numbers as the text beside them."""

from collections.abc import Iterator

import cv2
import numpy as np
import zxingcpp

from chartlake.records import Box
from models.imaging.ink import Plane, label_blobs, morph, rescale

_SURVEY_SIDE = 2000
_WINDOW = 15
"""In pixels of the survey: about 2 mm of A4."""
_EDGE = 50
_DENSE, _PARALLEL = 0.3, 0.85
_SHORTEST_CODE = 5 * _WINDOW


def find_barcodes(grey: Plane) -> list[Box]:
    return [*_decoded(grey), *_striped(rescale(grey, _SURVEY_SIDE / max(grey.shape)))]


def _decoded(grey: Plane) -> Iterator[Box]:
    """Also those that fail their checksum, which a better decoder might still read."""
    for code in zxingcpp.read_barcodes(grey, return_errors=True):
        place = code.position
        corners = np.array(
            [(p.x, p.y) for p in (place.top_left, place.top_right, place.bottom_left, place.bottom_right)]
        )
        yield _with_margin(*corners.min(axis=0), *corners.max(axis=0), grey, 0.005 * max(grey.shape))


def _striped(grey: Plane) -> Iterator[Box]:
    """Patches of close parallel edges, at any angle. This finds bars that are too worn to decode."""
    dx, dy = (cv2.Sobel(grey, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    xx, yy, xy = (cv2.blur(product, (_WINDOW, _WINDOW)) for product in (dx * dx, dy * dy, dx * dy))
    edges = cv2.blur((cv2.magnitude(dx, dy) > _EDGE).astype(np.float32), (_WINDOW, _WINDOW))
    is_striped = (edges > _DENSE) & (cv2.magnitude(xx - yy, 2 * xy) > _PARALLEL * (xx + yy))
    mask = morph(morph(is_striped.astype(np.uint8), cv2.MORPH_OPEN, 5, 5), cv2.MORPH_CLOSE, _WINDOW, _WINDOW)
    labels, blobs = label_blobs(mask)
    for label, (x, y, width, height, _) in enumerate(blobs, 1):
        if max(width, height) < _SHORTEST_CODE:
            continue
        window = slice(y, y + height), slice(x, x + width)
        inside = labels[window] == label
        angle = np.arctan2(2 * xy[window][inside].sum(), (xx[window] - yy[window])[inside].sum()) / 2
        rows, columns = np.nonzero(inside)
        # A ruled line has parallel edges too, but it is short in the direction that crosses them.
        across = np.ptp(columns * np.cos(angle) + rows * np.sin(angle))
        if across >= _SHORTEST_CODE and inside.sum() >= 0.6 * _WINDOW * across:
            yield _with_margin(x, y, x + width, y + height, grey, _WINDOW)


def _with_margin(x0: float, y0: float, x1: float, y1: float, image: Plane, margin: float) -> Box:
    height, width = image.shape
    return (x0 - margin) / width, (y0 - margin) / height, (x1 + margin) / width, (y1 + margin) / height
