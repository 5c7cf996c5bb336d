"""Cuts a track into the pieces that the recogniser reads: clean, tight, and without gaps or rules to cross."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from chartlake.models.imaging.geometry import Points
from chartlake.models.imaging.ink import (
    Ink,
    Plane,
    above,
    bordered,
    darkness_of,
    label_blobs,
    level_below,
    morph,
    noise_level,
    resize,
    runs_of,
)
from chartlake.models.imaging.rules import Rules
from chartlake.models.ppocr.tracks import Track

_CELL_GAP = 1.3
"""A gap of this many text heights parts two cells or fields."""
_MARGIN = 0.14
_SHOWN_CONTRAST = 0.5
_THERE_AND_BACK = np.linspace((0, 1), (1, 0), 7).T


@dataclass(frozen=True)
class LineSegment:
    track: Track
    darkness: Plane
    """Cut tight around the ink."""
    mask: Plane
    left: int
    """Along the track."""
    top: int
    """Across the track."""
    row_height: float
    """Of the row's text. A dash or a small letter is lower than its row."""
    image: Plane
    """For the recogniser: the ink with a margin, evenly lit. Underlines stay, since strokes and points lie on them."""
    margin: int
    """The image's columns before the ink."""
    is_inverted: bool = False
    """It was taken for light type on a dark ground."""

    @cached_property
    def image_top(self) -> float:
        """The page's row where the image begins."""
        over = (len(self.image) - len(self.mask)) / 2
        return float(self.track.points(self.left, self.top - over)[1])

    def outline(self, top: float, bottom: float, beside: float = 0) -> Points:
        """The page's polygon around these rows of the piece."""
        along = self.left - beside + _THERE_AND_BACK * (self.mask.shape[1] + 2 * beside)
        return self.track.points(along, np.array([[self.top + top], [self.top + bottom]])).reshape(-1, 2)


def cut_pieces(track: Track, ink: Ink, rules: Rules | None = None, *, may_invert: bool = True) -> list[LineSegment]:
    height = track.height
    first = round(max(track.start - height, track.earliest))
    last = max(first + 2, round(min(track.end + height, track.latest)))
    reach = max(3, round(0.75 * height))
    planes = [ink.grey] if rules is None or track.angle else [ink.grey, rules.horizontal, rules.vertical]
    grey, *ruled = track.sample(planes, first, last, reach)
    body = slice(reach // 3, -(reach // 3)), slice(max(0, int(track.start - first)), max(1, int(track.end - first)))
    if not grey[body].size:
        return []
    if is_inverted := may_invert and is_light_on_dark(grey[body]):
        grey, ruled = 255 - grey, []
    shown = darkness_of(grey, 0.8 * height)
    darkness = _without_underlines(shown, ruled[0]) if ruled else shown
    walls = _erase_walls(darkness, shown, ruled[1], body[0]) if ruled else []
    paper, darkest = level_below(darkness, 0.4), level_below(np.ascontiguousarray(darkness[body]), 0.99)
    gain = min(6.0, 240 / max(1, darkest - paper))
    level = float(np.clip((noise_level(darkness) - 12 - paper) * gain, 70, 130))
    darkness = _amplified(darkness, paper, gain)
    # Full contrast would run a blurred decimal point into its digit.
    shown = _amplified(shown, paper, max(1, _SHOWN_CONTRAST * gain))
    mask, firm, foreign = _own_ink(darkness, level, height)
    darkness[foreign] = shown[foreign] = 0
    pieces = []
    for top, bottom in _rows(firm[:, body[1]], ink.text_size):
        row_height = max(bottom - top, min(0.55 * height, 0.9 * ink.text_size))
        # The dot of an i and a decimal point lie just outside the larger strokes.
        top, bottom = max(0, top - round(0.12 * row_height)), bottom + round(0.12 * row_height)
        runs = _within_reach(runs_of(mask[top:bottom].any(axis=0)), firm[top:bottom], body[1], row_height)
        for left, right in _cells(runs, walls, _CELL_GAP * row_height):
            if not firm[top:bottom, left:right].any():
                continue
            _, y, _, tall = cv2.boundingRect(mask[top:bottom, left:right])
            window = slice(max(0, top + y - 1), top + y + tall + 1), slice(max(0, left - 1), right + 1)
            origin = first + window[1].start, window[0].start - reach
            framed = _framed(shown, window, row_height)
            pieces.append(LineSegment(track, darkness[window], mask[window], *origin, row_height, *framed, is_inverted))
    return pieces


def is_light_on_dark(grey: Plane) -> bool:
    """Ink is what departs from the ground nearby. A shadow makes the ground of the whole line no guide."""
    grey = resize(grey, max(8, 16 * grey.shape[1] / len(grey)), 16)
    ground = cv2.medianBlur(grey, 21)
    if cv2.sumElems(cv2.subtract(grey, ground))[0] <= 1.5 * cv2.sumElems(cv2.subtract(ground, grey))[0]:
        return False
    # In very bold type the ink is the majority, but the paper still shows above or below it.
    return bool(np.median(np.maximum(grey[0], grey[-1]).astype(int) - ground[8]) < 0.4 * np.ptp(grey))


def _framed(darkness: Plane, window: tuple[slice, slice], row_height: float) -> tuple[Plane, int]:
    rows, columns = window
    height = len(darkness[rows])
    beside, over = round(0.15 * row_height), round(max(_MARGIN * height, (1.1 * row_height - height) / 2))
    real = min(over, round(0.1 * row_height))
    band = bordered(darkness[:, columns], real, 0)[rows.start : rows.start + height + 2 * real]
    return 255 - bordered(band, over - real, beside), beside


def _amplified(darkness: Plane, paper: int, gain: float) -> Plane:
    return cv2.addWeighted(darkness, gain, darkness, 0, -paper * gain)


def _without_underlines(darkness: Plane, horizontal: Plane) -> Plane:
    if not horizontal.any():
        return darkness
    bare = np.where(morph(horizontal, cv2.MORPH_DILATE, 3, 3), 0, darkness)
    return np.minimum(darkness, morph(bare, cv2.MORPH_CLOSE, 1, len(darkness) / 4))


def _erase_walls(darkness: Plane, shown: Plane, vertical: Plane, rows: slice) -> list[float]:
    """Erases upright rules that no stroke crosses, and returns their columns. They part two cells."""
    walls = []
    for start, end in runs_of(vertical[rows].any(axis=0)):
        if vertical[rows, start:end].any(axis=1).mean() < 0.85:
            continue
        columns = slice(max(0, start - 2), end + 2)
        wall = morph(np.ascontiguousarray(vertical[:, columns]), cv2.MORPH_DILATE, 1, len(vertical))
        bare = np.where(wall, 0, darkness[:, columns])
        crossing = np.minimum(bare[rows, 0], bare[rows, -1]) > 0.6 * darkness[rows, columns].max()
        if crossing.mean() < 0.04:
            darkness[:, columns], shown[:, columns] = bare, np.where(wall, 0, shown[:, columns])
            walls.append((start + end) / 2)
    return walls


def _own_ink(darkness: Plane, level: float, height: float) -> tuple[Plane, Plane, Plane]:
    """The line's ink, the same without dots, and what is foreign to it, such as parts of the lines around."""
    labels, blobs = label_blobs(above(darkness, level))
    _, tops, widths, heights, areas = blobs.T
    middle = len(darkness) / 2
    near_edge = np.maximum(tops - middle, middle - tops - heights)
    is_cut_off = (tops == 0) | (tops + heights == len(darkness))
    foreign = (near_edge > 0.42 * height) | (is_cut_off & (near_edge > 0.15 * height))
    is_blacked_out = (areas > 0.85 * widths * heights) & (heights > 0.5 * height) & (widths > 1.3 * heights)
    is_stray_rule = (widths > 2 * height) & (areas < 0.2 * height * widths) & (heights < 0.35 * height)
    foreign |= is_blacked_out | is_stray_rule
    own = ~foreign & (areas >= max(2, 0.002 * height**2))
    sides = np.maximum(widths, heights)
    firm = own & (sides >= min(0.17 * height, sides[own].max(initial=0)))
    kinds = np.concatenate([[0], foreign + 2 * own + 4 * firm]).astype(np.uint8).take(labels)
    mask = (kinds >> 1) & 1
    return mask, kinds >> 2, morph(kinds & 1, cv2.MORPH_DILATE, 5, 5) > morph(mask, cv2.MORPH_DILATE, 3, 3)


def _rows(mask: Plane, text_size: float) -> list[tuple[int, int]]:
    """The rows that the text fills: two or more where the detector ran the cells of a column together."""
    profile = mask.sum(axis=1)
    bands = runs_of(profile > 0)
    if not bands:
        return []
    if len(bands) > 1 and all(0.6 * text_size < end - start < 1.7 * text_size for start, end in bands):
        return bands
    top, bottom, quarter = bands[0][0], bands[-1][1], max(1, round(0.3 * len(mask)))
    # Where letters touch the next line, the thinnest row between the two is the border.
    if top == 0:
        top = quarter - int(profile[:quarter][::-1].argmin()) - 1
    if bottom == len(mask):
        bottom = len(mask) - quarter + int(profile[-quarter:].argmin()) + 1
    return [(top, bottom)] if bottom > top else []


def _within_reach(runs: list[tuple[int, int]], firm: Plane, body: slice, height: float) -> list[tuple[int, int]]:
    """The detector may stop short of a sign, a point or a last letter, so ink that closely follows is taken in."""
    inside = [index for index, (start, end) in enumerate(runs) if end > body.start and start < body.stop]
    if not inside:
        return []

    def follows(index: int, gap: int) -> bool:
        start, end = runs[index]
        is_whole = start > 0 and end < firm.shape[1]
        return gap < (0.5 if is_whole and firm[:, start:end].any() else 0.2) * height

    first, last = inside[0], inside[-1]
    while first > 0 and follows(first - 1, runs[first][0] - runs[first - 1][1]):
        first -= 1
    while last + 1 < len(runs) and follows(last + 1, runs[last + 1][0] - runs[last][1]):
        last += 1
    return runs[first : last + 1]


def _cells(runs: list[tuple[int, int]], walls: list[float], widest_gap: float) -> list[tuple[int, int]]:
    cells = runs[:1]
    for (_, previous), (start, end) in pairwise(runs):
        if start - previous > widest_gap or any(previous <= wall <= start for wall in walls):
            cells.append((start, end))
        else:
            cells[-1] = cells[-1][0], end
    return cells
