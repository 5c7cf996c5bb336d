"""Tells ink from paper, whatever the lighting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from chartlake.models.contract import Image

Plane = NDArray[Any]
"""One channel of bytes: grey levels, darkness (0 is paper) or a mask (0 or 1)."""

_FAINTEST_INK = 20
_SURVEY_PIXELS = 2_000_000
_SMALL_PIXELS, _LARGE_PIXELS = 30_000, 500_000


class Blob(NamedTuple):
    """A connected piece of a mask."""

    x: int
    y: int
    width: int
    height: int
    area: int

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    @property
    def corners(self) -> tuple[int, int, int, int]:
        return self.x, self.y, self.x + self.width, self.y + self.height


@dataclass(frozen=True)
class Ink:
    grey: Plane
    darkness: Plane
    text_size: float
    """The height of a typical capital letter or Chinese character."""
    faint_level: float
    """Darkness that the paper's own noise does not reach."""
    firm_level: float
    """Darkness that a printed stroke reaches."""

    @classmethod
    def of(cls, grey: Plane, text_size: float) -> "Ink":
        darkness = darkness_of(grey, 1.5 * text_size)
        sample = np.ascontiguousarray(darkness[::2, ::3])
        faint = noise_level(sample)
        return cls(grey, darkness, text_size, faint, max(faint, min(0.8 * otsu_level(sample), 90)))


def to_grey(image: Image) -> Plane:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def resize(image: Plane, width: float, height: float) -> Plane:
    size = max(1, round(width)), max(1, round(height))
    # Halving is fast, and after it linear sampling misses no pixel. OpenCV's general area filter is far slower.
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    shrink = min(size[0] / image.shape[1], size[1] / image.shape[0])
    method = cv2.INTER_CUBIC if shrink >= 1 else cv2.INTER_LINEAR if shrink > 0.7 else cv2.INTER_AREA
    return cv2.resize(image, size, interpolation=method)


def rescale(image: Plane, scale: float) -> Plane:
    return image if scale == 1 else resize(image, image.shape[1] * scale, image.shape[0] * scale)


def bordered(plane: Plane, over: int, beside: int) -> Plane:
    """With a border of zeros. On small images, numpy.pad takes many times as long."""
    result = np.zeros((plane.shape[0] + 2 * over, plane.shape[1] + 2 * beside), plane.dtype)
    result[over : over + plane.shape[0], beside : beside + plane.shape[1]] = plane
    return result


def morph(plane: Plane, operation: int, width: float, height: float) -> Plane:
    """Applies a rectangle of about this size. Its sides are odd, so that nothing shifts."""
    kernel = np.ones((int(height) | 1, int(width) | 1), np.uint8)
    if plane.size > _LARGE_PIXELS and operation != cv2.MORPH_ERODE:
        # Most rows of a page's mask are empty, and stay so unless they are within the kernel's reach of a mark.
        reach = np.ones((2 * len(kernel) + 1, 1), np.uint8)
        rows = np.flatnonzero(cv2.dilate(plane.max(axis=1)[:, None], reach))
        if len(rows) < 0.7 * len(plane):
            result = np.zeros_like(plane)
            if len(rows):
                result[rows] = cv2.morphologyEx(plane[rows], operation, kernel)
            return result
    return cv2.morphologyEx(plane, operation, kernel)


def without_repeated_rows(operation: Callable[[Plane], Plane], plane: Plane, reach: float) -> Plane:
    """Applies an operation that looks at most `reach` rows up and down. A stretch of equal rows is worked out once."""
    # On a scan, a few columns show that no two rows are equal.
    if plane.size <= _LARGE_PIXELS or (plane[1:, ::64] != plane[:-1, ::64]).any(axis=1).sum() >= len(plane) // 2:
        return operation(plane)
    changes = np.ones((len(plane), 1), np.uint8)
    changes[1:-1, 0] = (plane[1:-1] != plane[:-2]).any(axis=1)
    is_needed = cv2.dilate(changes, np.ones((2 * int(reach) + 3, 1), np.uint8)).ravel() > 0
    return np.asarray(operation(plane[is_needed])[is_needed.cumsum() - 1])


def above(plane: Plane, level: float) -> Plane:
    return cv2.threshold(plane, level, 1, cv2.THRESH_BINARY)[1]


def darkness_of(grey: Plane, widest_stroke: float) -> Plane:
    """How much darker each pixel is than the paper around it. Shadows and shaded cells count as paper."""

    def of_part(part: Plane) -> Plane:
        paper = morph(cv2.blur(part, (3, 3)), cv2.MORPH_CLOSE, widest_stroke, widest_stroke)
        return cv2.divide(cv2.subtract(paper, part), np.maximum(paper, 48, out=paper), scale=255)

    return without_repeated_rows(of_part, grey, widest_stroke + 1)


def level_below(plane: Plane, share: float) -> int:
    """The level that this share of the pixels does not exceed."""
    return levels_below(plane, share)[0]


def levels_below(plane: Plane, *shares: float) -> list[int]:
    counts = cv2.calcHist([plane], [0], None, [256], [0, 256]).ravel().astype(np.float64).cumsum()
    return [int(counts.searchsorted(share * counts[-1])) for share in shares]


def noise_level(darkness: Plane) -> float:
    low, middle = levels_below(darkness, 0.2, 0.5)
    return max(_FAINTEST_INK + middle, middle + 5 * (middle - low))


def otsu_level(plane: Plane) -> float:
    return float(cv2.threshold(plane, 0, 1, cv2.THRESH_OTSU)[0])


def label_blobs(mask: Plane) -> tuple[NDArray[Any], NDArray[Any]]:
    """Labels from 1, and for each blob a row of x, y, width, height and area."""
    mask = np.ascontiguousarray(mask)
    if mask.size < _SMALL_PIXELS or cv2.countNonZero(mask) > mask.size / 5:
        _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask, connectivity=8)
        return labels, statistics[1:]
    # OpenCV's statistics visit the paper too, which takes several times as long as the labelling.
    count, labels = cv2.connectedComponents(mask, connectivity=8)
    places = np.flatnonzero(mask != 0)
    owners = labels.take(places).astype(np.intp)
    lows, highs = np.full((2, count), mask.size), np.zeros((2, count), np.intp)
    for low, high, positions in zip(lows, highs, np.divmod(places, mask.shape[1])[::-1], strict=True):
        np.minimum.at(low, owners, positions)
        np.maximum.at(high, owners, positions)
    return labels, np.column_stack([*lows, *(highs - lows + 1), np.bincount(owners, minlength=count)])[1:]


def blobs_in(mask: Plane) -> list[Blob]:
    """The outermost blobs; `area` counts all ink in the box. Quick on a mask that is mostly empty."""
    rows: Sequence[int] = range(len(mask))
    if mask.size > _LARGE_PIXELS:
        # One empty row parts blobs as well as many do.
        rows = np.flatnonzero(cv2.dilate(mask.max(axis=1)[:, None], np.ones((3, 1), np.uint8))).tolist() or [0]
        mask = mask[rows]
    boxes = map(cv2.boundingRect, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
    return [Blob(x, rows[y], w, h, cv2.countNonZero(mask[y : y + h, x : x + w])) for x, y, w, h in boxes]


def runs_of(flags: ArrayLike) -> list[tuple[int, int]]:
    """Start and end of each stretch of true values."""
    padded = np.zeros(np.size(flags) + 2, bool)
    padded[1:-1] = flags
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def guess_text_size(grey: Plane) -> float:
    """A first guess at `Ink.text_size` from the blobs of ink, whichever way up the page is."""
    scale = min(1.0, (_SURVEY_PIXELS / grey.size) ** 0.5)
    scale = 1.0 if scale > 0.9 else max(scale, min(1.0, 1000 / min(grey.shape)))
    ink = Ink.of(rescale(grey, scale), 16)
    _, blobs = label_blobs(above(ink.darkness, max(ink.firm_level, otsu_level(ink.darkness))))
    short, long = np.sort(blobs[:, 2:4], axis=1).T
    glyphs = (short >= 3) & (long >= 5) & (long < 12 * short) & (blobs[:, 4] > 0.15 * short * long)
    if glyphs.sum() < 4:
        return float(np.clip(grey.size**0.5 / 80, 12, 60))
    # Letters that touch form one long blob, whose short side still tells the size.
    sizes = np.minimum(long, 1.4 * short)[glyphs]
    return float(np.quantile(sizes, 0.65, weights=np.minimum(sizes, 20), method="inverted_cdf")) / scale
