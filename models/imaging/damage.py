"""Recognises print that needs restoring, from a sample of the page's rows."""

import cv2
import numpy as np

from chartlake.models.imaging.ink import (
    Plane,
    above,
    darkness_of,
    label_blobs,
    levels_below,
    morph,
    noise_level,
    otsu_level,
    runs_of,
)
from chartlake.models.imaging.restorer import WIDEST_STROKE

_LEAST_PIXELS, _SAMPLE_PIXELS = 500_000, 600_000
_STRIP, _CELL = 96, 192
_SPECK, _SPECK_DARKNESS = 5, 100
"""The greatest side of a speck, and its least darkness: the grain of photographed paper is paler."""
_SPECKLED_SHARE = 0.75
_DOTTED_SHARE, _BROKEN_SHARE = 0.55, 0.12
_DENSE_PRINT = 0.12
"""Only close-set small type covers more of a page. Its strokes are in pieces however well it was printed."""
_SMALLEST_TYPE = 11
"""In pixels. In smaller type a decimal point is no larger than a speck, and whole letters look like dots."""


def is_black_and_white(grey: Plane) -> bool:
    counts = cv2.calcHist([np.ascontiguousarray(grey[::7])], [0], None, [8], [0, 256]).ravel()
    return bool(counts[1:-1].sum() < 0.05 * min(counts[0], counts[-1]))


def is_damaged(grey: Plane) -> bool:
    """Whether the page is speckled, or its strokes are broken or made of dots."""
    if grey.size < _LEAST_PIXELS:
        return False
    step = _STRIP * max(1, round(grey.size / _SAMPLE_PIXELS))
    darkness = darkness_of(np.vstack([grey[top : top + _STRIP] for top in range(0, len(grey), step)]), WIDEST_STROKE)
    noise = noise_level(darkness)
    usual_in_pieces = _BROKEN_SHARE if is_black_and_white(grey) else _DOTTED_SHARE
    is_speckled = _speckled_share(darkness, noise) > _SPECKLED_SHARE
    return (is_speckled or _share_in_pieces(darkness, noise) > usual_in_pieces) and _text_size(grey) >= _SMALLEST_TYPE


def _text_size(grey: Plane) -> float:
    """The usual height of a row of text, whichever way up the page is. Unlike blobs, rows show through damage."""
    darkness = darkness_of(grey, WIDEST_STROKE)
    return min(_row_height(darkness), _row_height(cv2.transpose(darkness)))


def _row_height(darkness: Plane) -> float:
    """Measured in narrow columns, in which a slanting row still lies level."""
    columns = cv2.resize(darkness, (max(1, darkness.shape[1] // 64), len(darkness)), interpolation=cv2.INTER_AREA)
    columns = morph(cv2.blur(columns, (1, 3)), cv2.MORPH_TOPHAT, 1, 61)
    paper, ink = levels_below(columns, 0.5, 0.98)
    levels = np.pad(columns, ((0, 1), (0, 0))).T.ravel()
    rows = [(start, end) for start, end in runs_of(levels > paper + 0.3 * (ink - paper)) if end - start > _SPECK + 2]
    heights, inks = [end - start for start, end in rows], [int(levels[start:end].sum()) for start, end in rows]
    return float(np.quantile(heights, 0.5, weights=inks, method="inverted_cdf")) if rows else 0.0


def _speckled_share(darkness: Plane, noise: float) -> float:
    """The share of the sample's cells that hold a speck with no other ink near it."""
    reach, mask = 3, above(darkness, max(noise, 0.6 * _SPECK_DARKNESS))
    labels, blobs = label_blobs(morph(mask, cv2.MORPH_DILATE, 2 * reach + 1, 2 * reach + 1))
    is_dark = np.bincount(labels[darkness > _SPECK_DARKNESS], minlength=len(blobs) + 1)[1:] > 0
    lone = blobs[is_dark & (blobs[:, 2:4].max(axis=1) <= _SPECK + 2 * reach)]
    cells = np.zeros((len(mask) // _STRIP + 1, mask.shape[1] // _CELL + 1), bool)
    cells[lone[:, 1] // _STRIP, lone[:, 0] // _CELL] = True
    whole = cells[:-1, :-1]
    return float(whole.mean()) if whole.size else 0.0


def _share_in_pieces(darkness: Plane, noise: float) -> float:
    """The share of the ink whose darkest parts are no longer than a speck. Rules do not count."""
    ink = above(darkness, max(noise, 0.8 * otsu_level(darkness)))
    if cv2.countNonZero(ink) > _DENSE_PRINT * ink.size:
        return 0.0
    _, blobs = label_blobs(ink & (darkness > cv2.convertScaleAbs(morph(darkness, cv2.MORPH_DILATE, 7, 7), alpha=0.75)))
    sides, areas = blobs[:, 2:4].max(axis=1), blobs[:, 4]
    return float(areas[sides <= _SPECK].sum() / areas[sides < 80].sum()) if (sides < 80).sum() > 30 else 0.0
