"""Measures type in the same way on scans and on digital pages."""

import unicodedata
from functools import lru_cache

import cv2
import numpy as np

from chartlake.models.imaging.ink import Plane

ASCENT, DESCENT = 0.84, 0.16
"""A line's box reaches this far above and below the baseline, in ems."""
SHORT_LETTERS = frozenset("acemnorsuvwxz")


@lru_cache(maxsize=16384)
def is_wide(character: str) -> bool:
    """Whether the character fills a whole em, as Chinese ones do."""
    return unicodedata.east_asian_width(character) in ("W", "F")


def reach_of(text: str) -> tuple[float, float] | None:
    """How far the ink of this text reaches above and below the baseline, in ems. None for mere punctuation."""
    letters = [character for character in text if character.isalnum()]
    if not letters:
        return None
    if any(map(is_wide, letters)):
        return 0.83, 0.11
    ascent = 0.53 if all(letter in SHORT_LETTERS or letter in "gpqyμ" for letter in letters) else 0.73
    descents = (0.2 if character in "gjpqyμ()[]{}|（）" else 0.12 if character in ",;Q" else 0 for character in text)
    return ascent, max(descents)


def stroke_width(darkness: Plane) -> float | None:
    """The mean width of the strokes: the ink's area over half its outline."""
    if not darkness.size:
        return None
    ink = darkness.astype(np.float32)
    outline = cv2.magnitude(cv2.Sobel(ink, -1, 1, 0, ksize=1), cv2.Sobel(ink, -1, 0, 1, ksize=1)).sum() / 2
    return float(2 * ink.sum() / outline) if outline else None
