"""Lifts round red seals off the text under them. Red text, red boxes and red tables stay."""

from collections.abc import Iterator

import cv2
import numpy as np

from chartlake.models.contract import Image
from chartlake.models.imaging.ink import Plane, above, morph, rescale, resize, to_grey
from chartlake.records import Box

_SURVEY_SIDE = 900
_SMALLEST_SEAL = 0.06
"""As a share of the page's mean side: 15 mm on A4."""


def grey_without_seals(image: Image) -> Plane:
    grey = to_grey(image)
    for seal in _seals(image):
        _lift(image, grey, resize(seal, grey.shape[1], grey.shape[0]))
    return grey


def seal_boxes(image: Image) -> list[Box]:
    """Where the seals are, in fractions of the image."""
    boxes = []
    for seal in _seals(image):
        (height, width), (x, y, across, down) = seal.shape, cv2.boundingRect(seal)
        boxes.append((x / width, y / height, (x + across) / width, (y + down) / height))
    return boxes


def _seals(image: Image) -> Iterator[Plane]:
    """The area of each seal, at a smaller scale."""
    step = max(1, round((image.shape[0] * image.shape[1]) ** 0.5 / _SURVEY_SIDE))
    # Most pages have no red, and picking pixels is many times quicker than averaging them.
    if not _red_mask(np.ascontiguousarray(image[:: 3 * step, :: 3 * step])).any():
        return
    red = _red_mask(rescale(image, 1 / step))
    outlines = cv2.findContours(morph(red, cv2.MORPH_CLOSE, 5, 5), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    for outline in outlines:
        is_large = min(cv2.boundingRect(outline)[2:]) > _SMALLEST_SEAL * red.size**0.5
        if is_large and (seal := _seal(outline, red)) is not None:
            yield seal


def _red_mask(image: Plane, least_redness: int = 35) -> Plane:
    red, green, blue = cv2.split(image)
    return above(cv2.subtract(red, cv2.max(green, blue)), least_redness)


def _seal(outline: Plane, red: Plane) -> Plane | None:
    """The area within the outline, if that is a red ring."""
    hull = cv2.convexHull(outline)
    if len(hull) < 12:
        return None
    centre, axes, angle = cv2.fitEllipse(hull)
    rim, area = np.zeros_like(red), np.zeros_like(red)
    if not 0 < max(axes) < min(2.2 * min(axes), max(red.shape)):
        return None
    cv2.ellipse(rim, (centre, axes, angle), 1, 1)
    cv2.ellipse(area, (centre, (axes[0] + 8, axes[1] + 8), angle), 1, -1)
    ringed = np.count_nonzero(rim & morph(red, cv2.MORPH_DILATE, 7, 7)) > 0.6 * np.count_nonzero(rim)
    hollow = np.count_nonzero(area & red) < 0.55 * np.count_nonzero(area)
    return area if ringed and hollow else None


def _lift(image: Image, grey: Plane, area: Plane) -> None:
    """Red ink is nearly white in the red channel, while black ink stays dark there even under red."""
    x, y, width, height = cv2.boundingRect(area)
    window = slice(y, y + height), slice(x, x + width)
    patch, inside = image[window], area[window] > 0
    red = patch[..., 0].astype(np.float32)
    stamped = _red_mask(patch) > 0
    if not stamped.any() or not (inside & ~stamped).any():
        return
    seal_level = max(float(np.quantile(red[stamped], 0.3)) - 12, 60)
    paper = float(np.quantile(grey[window][inside & ~stamped], 0.6))
    # JPEG smears colour, so a thin red stroke is nearly grey. What is left of it could pass for a point or a sign.
    near_seal = inside & (morph(_red_mask(patch, 15), cv2.MORPH_DILATE, 7, 7) > 0)
    lifted = np.minimum(red / seal_level, 1)
    if (solid := morph(_red_mask(patch, 80), cv2.MORPH_ERODE, 5, 5) > 0).any():
        # Thick ink, as in the star, hides most of the print, so what shows through is darkened.
        darkest, ground = np.quantile(red[solid], (0.003, 0.5)).tolist()
        lifted[solid] = np.minimum(lifted, np.clip(1 - (ground - 10 - red) / max(50, ground - darkest), 0, 1))[solid]
    grey[window][near_seal] = (lifted * paper)[near_seal]
