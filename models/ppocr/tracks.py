"""The path that a line of text follows across the page: level, slanted, curved or upright."""

import math
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from chartlake.models.imaging.geometry import Points
from chartlake.models.imaging.ink import Ink, Plane, runs_of
from chartlake.models.ppocr.detector import Core

UPRIGHT = np.pi / 2
_STEEP = np.radians(12)
_GROWTH = 1.5
"""How far a line reaches beyond its core, as in the detection model's own decoding."""


@dataclass(frozen=True)
class Track:
    """Positions are `along` the direction of reading and `across` it, from the line's middle."""

    angle: float
    middle: tuple[float, ...]
    """A polynomial in `along`."""
    start: float
    end: float
    height: float
    earliest: float = -np.inf
    """Ink before this, or after `latest`, belongs to a neighbour."""
    latest: float = np.inf

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def direction(self) -> float:
        rise = np.polyval(self.middle, self.end) - np.polyval(self.middle, self.start)
        return self.angle + float(np.arctan2(rise, self.length))

    def points(self, along: ArrayLike, across: ArrayLike) -> Points:
        u = np.asarray(along, dtype=np.float64)
        v = (
            np.polyval(self.middle, np.minimum(np.maximum(u, self.start), self.end))
            if self.middle[1:]
            else self.middle[0]
        )
        v = v + np.asarray(across)
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        xs = u * cos - v * sin
        points = np.empty((*xs.shape, 2))
        points[..., 0], points[..., 1] = xs, u * sin + v * cos
        return points

    def sample(self, planes: list[Plane], first: int, last: int, reach: int) -> list[Plane]:
        """The band from `first` to `last`, and `reach` to either side, laid out straight."""
        height, width = planes[0].shape
        if not self.angle and not self.middle[1:] and self.middle[0] % 1 == 0:
            top, bottom = int(self.middle[0]) - reach, int(self.middle[0]) + reach
            if 0 <= first < last <= width and 0 <= top < bottom <= height:
                return [plane[top:bottom, first:last].copy() for plane in planes]
        middle = self.points(np.arange(first, last) + 0.5, 0).astype(np.float32) - 0.5
        across = np.arange(-reach, reach, dtype=np.float32)[:, None] + 0.5
        xs, ys = middle[:, 0] - across * math.sin(self.angle), middle[:, 1] + across * math.cos(self.angle)
        # remap takes no image with a side of over 32,767 pixels, so it gets only the part it needs.
        left, top = min(max(int(xs.min()), 0), width - 1), min(max(int(ys.min()), 0), height - 1)
        window = slice(top, max(top, int(ys.max())) + 2), slice(left, max(left, int(xs.max())) + 2)
        xs, ys = xs - left, ys - top
        return [cv2.remap(plane[window], xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for plane in planes]

    def reversed(self) -> "Track":
        powers = np.arange(len(self.middle))[::-1]
        middle = tuple((-np.array(self.middle) * (-1.0) ** powers).tolist())
        return Track(self.angle - np.pi, middle, -self.end, -self.start, self.height)


def fit_track(core: Core) -> Track:
    _, sides, degrees = cv2.minAreaRect(core.points.astype(np.float32))
    angle = (np.radians(degrees + (90 if sides[1] > sides[0] else 0)) + UPRIGHT) % np.pi - UPRIGHT
    if max(sides) + core.cell < 2.5 * (min(sides) + core.cell) or abs(angle) < _STEEP:
        angle = 0.0
    elif abs(angle) > UPRIGHT - _STEEP:
        angle = UPRIGHT
    along = core.points @ (np.cos(angle), np.sin(angle))
    across = core.points @ (-np.sin(angle), np.cos(angle))
    length = float(np.ptp(along)) + core.cell
    thickness = 1.1 * len(along) * core.cell**2 / length
    growth = _GROWTH * length * thickness / (length + thickness)
    middle = _centre_line(along, across, length / thickness, tolerance=0.07 * (thickness + growth))
    overhang = (core.cell + growth) / 2
    return Track(float(angle), middle, float(along.min() - overhang), float(along.max() + overhang), thickness + growth)


def _centre_line(along: NDArray[Any], across: NDArray[Any], elongation: float, tolerance: float) -> tuple[float, ...]:
    """The simplest curve that stays within the tolerance of the best one."""
    step = max(1, len(along) // 400)
    along, across = along[::step], across[::step]
    highest = 3 if elongation > 40 else 2 if elongation > 20 else 1 if elongation > 5 else 0
    level = (round(float(across.mean())),)
    if not highest:
        return level
    scaled = (along - along.mean()) / (np.ptp(along) or 1)
    # In an orthogonal basis, each degree's fit is the one before it and one more term.
    basis = np.linalg.qr(np.vander(scaled, highest + 1, increasing=True))[0].T
    fits = (basis * (basis @ across)[:, None]).cumsum(axis=0)
    degree = next(
        degree for degree, fit in enumerate(fits) if np.abs(fit - fits[-1]).max() < tolerance * (1.5 if degree else 1)
    )
    return tuple(np.polyfit(along, across, degree).tolist()) if degree else level


def lay_tracks(cores: list[Core], ink: Ink) -> list[Track]:
    """Fits a track to each core, so that no ink is read twice and no word or number is cut in two."""
    tracks = [fit_track(core) for core in cores]
    joined = dict(enumerate(cores))
    for left, right in _neighbours(tracks):
        blank = _widest_blank(tracks[left], tracks[right], ink)
        height = min(tracks[left].height, tracks[right].height)
        overlap = tracks[left].end - tracks[right].start
        is_one_line = blank[1] - blank[0] < 0.13 * height and overlap > -0.3 * height
        if is_one_line and left in joined and right in joined and tracks[left].length < 3 * height:
            points = np.concatenate([joined.pop(left).points, joined[right].points])
            joined[right] = Core(points, cores[right].cell)
            tracks[right] = replace(fit_track(joined[right]), earliest=tracks[left].earliest)
        else:
            tracks[left] = replace(tracks[left], latest=sum(blank) / 2)
            tracks[right] = replace(tracks[right], earliest=sum(blank) / 2)
    return [tracks[index] for index in joined]


def _neighbours(tracks: list[Track]) -> list[tuple[int, int]]:
    """Pairs of level tracks that follow each other closely in a row, from left to right."""
    level = sorted((index for index, track in enumerate(tracks) if track.angle == 0), key=lambda i: tracks[i].start)
    starts, ends, heights = (np.array([getattr(tracks[i], name) for i in level]) for name in ("start", "end", "height"))
    first_rows = np.array([np.polyval(tracks[index].middle, tracks[index].start) for index in level])
    pairs = []
    for place, index in enumerate(level):
        track = tracks[index]
        in_row = np.abs(first_rows - np.polyval(track.middle, track.end)) < 0.35 * np.maximum(heights, track.height)
        follows = (ends > track.end) & (np.abs(starts - track.end) < 2 * np.maximum(heights, track.height))
        found = np.flatnonzero((in_row & follows)[place + 1 :])
        if len(found):
            pairs.append((index, level[place + 1 + found[0]]))
    return pairs


def _widest_blank(left: Track, right: Track, ink: Ink) -> tuple[float, float]:
    height = min(left.height, right.height)
    first = int(min(left.end, right.start) - 0.15 * height)
    last = int(max(left.end, right.start) + 0.15 * height) + 2
    (band,) = left.sample([ink.darkness], first, last, max(1, round(0.33 * height)))
    columns = band.max(axis=0)
    lightest = int(band.sum(axis=0).argmin())
    start, end = max(runs_of(columns < ink.firm_level), key=lambda run: run[1] - run[0], default=(lightest, lightest))
    return first + start, first + end
