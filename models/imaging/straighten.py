"""Works out the skew and perspective of a page from where its lines of text lie."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from chartlake.models.imaging.geometry import Matrix, Points, map_points, scaling, shift

_SLIGHT_SKEW = np.radians(0.12)
_MOST_POINTS = 6000
_FAR_APART = 6
"""Offsets beyond this add nothing to an alignment, and their exponentials are slow."""


def straightening(lines: Sequence[Points], angle: float, text_size: float, width: int, height: int) -> Matrix:
    """The map that levels the lines, which are clouds of points, and squares the margins. `angle` is a first guess."""
    unit = max(width, height)
    to_centre = scaling(1 / unit, 1 / unit) @ shift(-width / 2, -height / 2)
    clouds = [map_points(line, to_centre) for line in lines]
    level = _levelling(np.concatenate(clouds), angle, text_size / unit)
    clouds = [map_points(cloud, level) for cloud in clouds]
    starts = np.array([(cloud[:, 0].min(), cloud[:, 1].mean()) for cloud in clouds])
    return np.asarray(np.linalg.inv(to_centre) @ _squaring(starts, text_size / unit) @ level @ to_centre)


def _levelling(points: Points, guess: float, text_size: float) -> Matrix:
    points = points[:: max(1, len(points) // _MOST_POINTS)]

    def matrix(angle: float, fan: float) -> Matrix:
        cos, sin = np.cos(angle), np.sin(angle)
        return np.array([[cos, sin, 0], [-sin, cos, 0], [fan * cos, fan * sin, 1]])

    def sharpness(angle: float, fan: float) -> float:
        mapped = map_points(points, matrix(angle, fan))
        # A fan squeezes one side of the page, which must not pass for sharper rows.
        squeeze = 1 / (1 - fan * mapped[:, 0]).mean()
        rows = mapped[:, 1] * squeeze / (text_size / 8)
        profile = np.convolve(np.bincount((rows - rows.min()).astype(int)), [1.0, 4, 6, 4, 1])
        return float(profile @ profile)

    def best_angle(around: float, fan: float, reach: float) -> float:
        return _peak(lambda angle: sharpness(angle, fan), around, np.radians(reach))

    skew = best_angle(best_angle(guess, 0, 1.5), 0, 0.25)
    angle, fan = skew, 0.0
    if np.ptp(points[:, 1]) > 8 * text_size:
        for fan_reach, angle_reach in ((0.3, 1.5), (0.08, 0.5), (0.02, 0.15)):
            fan = _peak(partial(sharpness, angle), fan, fan_reach)
            angle = best_angle(angle, fan, angle_reach)
    if sharpness(angle, fan) > 1.04 * sharpness(skew, 0):
        return matrix(angle, fan)
    is_skewed = abs(skew) > _SLIGHT_SKEW and sharpness(skew, 0) > 1.01 * sharpness(0, 0)
    return matrix(skew, 0) if is_skewed else np.eye(3)


def _peak(score: Callable[[float], float], around: float, reach: float) -> float:
    return float(max(around + np.linspace(-reach, reach, 11), key=score))


def _squaring(starts: Points, text_size: float) -> Matrix:
    """Finds the lean and taper under which most lines start above one another, as they do at margins and columns."""
    starts = starts[:: max(1, len(starts) // 120)]
    x, y = starts.T
    first, second = np.triu_indices(len(starts), 1)
    near = (np.abs(x[first] - x[second]) < 0.3 * np.abs(y[first] - y[second])) & (abs(y[first] - y[second]) > 0.05)
    first, second = first[near], second[near]

    def alignment(lean: float, taper: float) -> float:
        mapped = (x - lean * y) / (1 + taper * y)
        offsets = (mapped.take(first) - mapped.take(second)) / (0.35 * text_size)
        # With a single margin many answers fit; the penalty picks the mildest.
        mildness = 1 - 0.3 * abs(lean) - 0.15 * abs(taper)
        return mildness * float(np.exp(-(offsets[np.abs(offsets) < _FAR_APART] ** 2)).sum())

    def best(taper_reach: float) -> tuple[float, float]:
        lean = taper = 0.0
        for narrowing, steps in ((1, 21), (0.1, 7)):
            offsets = narrowing * np.linspace(-1, 1, steps)
            grid = {(lean + 0.16 * i, taper + taper_reach * j): None for i in offsets for j in offsets}
            lean, taper = max(grid, key=lambda pair: alignment(*pair))
        return lean, taper

    lean, taper = best(0.4)
    mapped = (x - lean * y) / (1 + taper * y)
    margins = mapped[(np.abs(mapped[:, None] - mapped) < 0.35 * text_size).sum(axis=1) >= 5]
    # A taper shows only between margins that lie well apart.
    if not len(margins) or np.ptp(margins) < 0.2:
        lean, taper = best(0)
    if alignment(lean, taper) < max(15, 1.4 * alignment(0, 0)):
        return np.eye(3)
    return np.array([[1, -lean, 0], [0, 1, 0], [0, taper, 1]])
