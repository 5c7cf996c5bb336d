"""Cleans a hard scan before its lines are detected. Nothing moves, and an ordinary page is returned as it is."""

from typing import NamedTuple

import cv2
import numpy as np

from chartlake.models.imaging.bands import with_bands_inverted
from chartlake.models.imaging.damage import is_black_and_white, is_damaged
from chartlake.models.imaging.ink import (
    Plane,
    above,
    darkness_of,
    label_blobs,
    level_below,
    morph,
    noise_level,
    rescale,
    resize,
    runs_of,
)
from chartlake.models.imaging.restorer import STROKE_SHARE, WIDEST_STROKE, restored

_MOST_PIXELS = 9_500_000
"""A4 at 310 dpi. The restorer knows no sharper scans, so they are reduced for it."""
_WIDEST_STREAK = 4
_DRAWN_SHARE = 0.25
"""Of a restored stroke. The rest is the page's own ink there, blurred and darkened."""
_SMUDGE, _FIRM = 50, 140
"""The restorer draws in grey what it doubts."""
_LEAST_LETTER, _LEAST_DASH = 22, 6
"""In firmly drawn pixels."""
_CLUSTER, _CLUSTER_SHARE = 25, 0.07
"""A square of this side that has lost this share of its pixels held more than specks."""


class CleanedPage(NamedTuple):
    grey: Plane
    is_restored: bool
    """Its strokes were redrawn, so its values need a reading of the file's own pixels to confirm them."""


def clean(grey: Plane) -> CleanedPage:
    is_hard = is_damaged(grey)
    # A band in a grey scan is read well as it is. In black and white, its thin strokes close up.
    positive = with_bands_inverted(grey) if is_hard or is_black_and_white(grey) else grey
    if not is_hard and positive is grey:
        return CleanedPage(grey, is_restored=False)
    small = rescale(positive, min(1, (_MOST_PIXELS / grey.size) ** 0.5))
    return CleanedPage(resize(_redrawn(_without_streaks(small)), *grey.shape[::-1]), is_restored=True)


def _without_streaks(grey: Plane) -> Plane:
    """Dirt on a feeder's glass draws a thin line from edge to edge, exactly upright however the sheet lies."""
    is_dark = grey < level_below(grey, 0.6) / 2
    shares = np.min([part.mean(axis=0) for part in np.array_split(is_dark, min(24, len(grey)))], axis=0)
    result = grey.copy()
    for start, end in runs_of(shares > 0.7):
        if end - start <= _WIDEST_STREAK and start > 0 and end < len(shares):
            result[:, start:end] = grey[:, [start - 1, end]].mean(axis=1, keepdims=True)
    return result


def _redrawn(grey: Plane) -> Plane:
    darkness = darkness_of(grey, WIDEST_STROKE)
    ink = above(darkness, noise_level(darkness))
    if not ink.any():
        return grey
    full = level_below(darkness[ink > 0], STROKE_SHARE)
    drawn = _without_strays(restored(darkness, full))
    # In type that it has not seen, the restorer finds the strokes better than it draws them.
    own = cv2.GaussianBlur(darkness * morph(above(drawn, 2 * _SMUDGE), cv2.MORPH_DILATE, 3, 3), (0, 0), 0.9)
    strokes = cv2.addWeighted(drawn, _DRAWN_SHARE, cv2.convertScaleAbs(own, alpha=460 / full), 1 - _DRAWN_SHARE, 0)
    # Pictures stay, and so does writing too faint to redraw: it is then read, or reported as unexplained ink.
    solid = morph((grey < level_below(grey, 0.6) / 2).astype(np.uint8), cv2.MORPH_OPEN, WIDEST_STROKE, WIDEST_STROKE)
    kept = morph(solid | _lost_clusters(ink, strokes), cv2.MORPH_DILATE, _CLUSTER, _CLUSTER)
    return np.where(kept, np.minimum(255 - strokes, np.where(solid, grey, 255 - darkness)), 255 - strokes)


def _without_strays(strokes: Plane) -> Plane:
    """Large specks get past the restorer, and would be read as 1 or L. Only what stands beside text is kept."""
    labels, blobs = label_blobs(morph(above(strokes, _SMUDGE), cv2.MORPH_CLOSE, 5, 3))
    firm = np.bincount(labels[strokes > _FIRM], minlength=len(blobs) + 1)[1:]
    is_dash = (firm >= _LEAST_DASH) & (blobs[:, 2] >= 2 * blobs[:, 3])
    text = np.append(False, is_dash | (firm >= _LEAST_LETTER)).astype(np.uint8)[labels]
    # The page may lie on its side.
    beside = morph(text, cv2.MORPH_DILATE, 41, 11) | morph(text, cv2.MORPH_DILATE, 11, 31)
    is_kept = np.bincount(labels[beside > 0], minlength=len(blobs) + 1) > 0
    return strokes * morph(np.append(False, is_kept[1:]).astype(np.uint8)[labels], cv2.MORPH_DILATE, 7, 7)


def _lost_clusters(ink: Plane, strokes: Plane) -> Plane:
    lost = cv2.subtract(ink, morph(above(strokes, 60), cv2.MORPH_DILATE, 5, 5))
    shares = cv2.blur(255 * lost, (_CLUSTER, _CLUSTER))
    return above(shares, 255 * _CLUSTER_SHARE + 6 * level_below(shares, 0.6))
