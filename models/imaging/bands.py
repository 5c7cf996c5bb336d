"""Turns bands of white type on black into black type on white."""

from collections.abc import Iterator

import cv2
import numpy as np

from chartlake.models.imaging.ink import Plane, label_blobs, level_below, morph

_THICKEST_WHITE_STROKE = 11
_LOWEST_BAND, _SHORTEST_BAND = 21, 150
"""In pixels."""
_LEAST_ELONGATION = 5
"""Length over thickness. Dark photographs and logos are more compact."""
_WHITE_SHARES = 0.005, 0.4
"""Of a band. With less it is a border or blacked-out text, and with more a picture or a barcode."""


def with_bands_inverted(grey: Plane) -> Plane:
    paper = level_below(grey, 0.9)
    white = (grey > paper / 2).astype(np.uint8)
    result = grey
    for window, area in _long_black_areas(white):
        inner = morph(area, cv2.MORPH_ERODE, 5, 5) > 0
        if _WHITE_SHARES[0] < white[window][inner].mean() < _WHITE_SHARES[1]:
            result = grey.copy() if result is grey else result
            # The band's ragged edge would be left as a frame of specks.
            result[window][morph(area, cv2.MORPH_DILATE, 5, 5) > 0] = paper
            result[window][inner] = np.minimum(255 - grey[window][inner], paper)
    return result


def _long_black_areas(white: Plane) -> Iterator[tuple[tuple[slice, slice], Plane]]:
    """The window of each, and its mask there, which includes the white letters on it."""
    long_runs = (morph(1 - white, cv2.MORPH_ERODE, *sides) for sides in ((75, 11), (11, 75)))
    if not any(map(cv2.countNonZero, long_runs)):
        return
    # Paper is whatever white is joined to a white patch that is thicker than any letter.
    labels, blobs = label_blobs(morph(white, cv2.MORPH_OPEN, 3, 3))
    is_paper = np.zeros(len(blobs) + 1, bool)
    is_paper[labels[morph(white, cv2.MORPH_ERODE, _THICKEST_WHITE_STROKE, _THICKEST_WHITE_STROKE) > 0]] = True
    solid = morph((~is_paper).astype(np.uint8)[labels], cv2.MORPH_OPEN, _LOWEST_BAND, _LOWEST_BAND)
    # A letter that touches the band's edge cuts a notch into it.
    labels, blobs = label_blobs(morph(solid, cv2.MORPH_CLOSE, 2 * _LOWEST_BAND, 1))
    for label, (x, y, width, height, area) in enumerate(blobs.tolist(), start=1):
        if max(width, height) >= max(_SHORTEST_BAND, (_LEAST_ELONGATION * area) ** 0.5):
            window = slice(max(0, y - 3), y + height + 3), slice(max(0, x - 3), x + width + 3)
            yield window, (labels[window] == label).astype(np.uint8)
