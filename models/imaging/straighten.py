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
    homogeneous = np.vstack([points.T, np.ones(len(points))])

    def matrix(angle: float, fan: float) -> Matrix:
        cos, sin = np.cos(angle), np.sin(angle)
        return np.array([[cos, sin, 0], [-sin, cos, 0], [fan * cos, fan * sin, 1]])

    def sharpness(angle: float, fan: float) -> float:
        _, across, depth = matrix(angle, fan) @ homogeneous
        shrinking = 1 / depth
        # A fan squeezes one side of the page, which must not pass for sharper rows.
        rows = across * shrinking * (8 / text_size / shrinking.mean())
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

    def alignments(*pairs: tuple[float, float]) -> Points:
        leans, tapers = np.array(pairs).T
        mapped = ((x[:, None] - leans * y[:, None]) / (1 + tapers * y[:, None]) / (0.35 * text_size)).astype(np.float32)
        squares = np.minimum(np.square(mapped[first] - mapped[second]), _FAR_APART**2)
        # With a single margin many answers fit; the penalty picks the mildest.
        return np.asarray((1 - 0.3 * abs(leans) - 0.15 * abs(tapers)) * np.exp(-squares).sum(axis=0))

    def best(taper_reach: float) -> tuple[float, float]:
        lean = taper = 0.0
        for narrowing, steps in ((1, 21), (0.1, 7)):
            offsets = narrowing * np.linspace(-1, 1, steps)
            grid = list({(lean + 0.16 * i, taper + taper_reach * j): None for i in offsets for j in offsets})
            lean, taper = grid[alignments(*grid).argmax()]
        return lean, taper

    lean, taper = best(0.4)
    mapped = (x - lean * y) / (1 + taper * y)
    margins = mapped[(np.abs(mapped[:, None] - mapped) < 0.35 * text_size).sum(axis=1) >= 5]
    # A taper shows only between margins that lie well apart.
    if not len(margins) or np.ptp(margins) < 0.2:
        lean, taper = best(0)
    squared, as_it_is = alignments((lean, taper), (0, 0))
    if squared < max(15, 1.4 * as_it_is):
        return np.eye(3)
    return np.array([[1, -lean, 0], [0, 1, 0], [0, taper, 1]])
