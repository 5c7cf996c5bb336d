"""Finds strokes through a line of text: ruled, drawn as a shape, or made with a pen."""

import re
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from chartlake.models.imaging.ink import Plane, above, morph, runs_of
from chartlake.models.imaging.typography import is_wide
from chartlake.records.page import Line, Mark, MarkKind
from chartlake.tasks.pages.reading.marks.bands import Band, band_of, darkness_in

_BESIDE = 3.0
"""In ems. A stroke that runs on this far beyond the text may be a form's rule under print that is out of place."""
_MIDDLE = 0.27, 0.7
"""Where a stroke lies on average, in fractions of the line's height. The baseline is at 0.84."""
_LOWEST_SURE = 0.62
"""A lower one may be the line that handwriting stands on."""
_PEN_REACH = 0.1, 0.8
_THICKEST = 0.3
_SHORTEST_DRAWN, _SHORTEST_SCANNED = 0.4, 1.05
"""In ems."""
_FAINTEST = 28
_STEP = 4
"""A pen stroke rises or falls by at most one pixel in this many."""
_LEVEL_SHAPED = frozenset("一二三—–-_=+~～→←")
_LONG_STROKE, _CHINESE_WORD = 12, 4
"""In letters."""
_WORD_START, _WORD_END = re.compile(r"[A-Za-z]{1,4}|\d{1,4}"), re.compile(r"(?:[A-Za-z]{1,4}|\d{1,4})$")
Path = NDArray[np.intp]


def drawn_strokes(line: Line, backdrop: Plane) -> Iterator[Mark]:
    """The strokes through a line of a text layer. `backdrop` is the page without its text."""
    band = band_of(line, backdrop, _BESIDE)
    if band is None:
        return
    inside = band.grey[band.rows(*_MIDDLE), band.column(line.bbox[0]) : band.column(line.bbox[2])]
    if not inside.size or np.ptp(inside) < _FAINTEST // 2:
        return
    thin = morph(np.ascontiguousarray(band.grey), cv2.MORPH_BLACKHAT, 1, max(5, _THICKEST * band.em))
    ink = morph(above(thin, _FAINTEST), cv2.MORPH_CLOSE, 0.25 * band.em, 1)
    for start, path in _paths(ink, band, _SHORTEST_DRAWN):
        covered = _covered(band, start, start + len(path))
        is_flat = np.ptp(path) <= 1
        if (
            any(line.text[index].isalnum() for index in covered)
            and (is_flat or len(path) > 2 * band.em)
            and not _is_framed(band, start, path)
        ):
            yield _mark(band, start, path, is_sure=bool(is_flat or len(path) > 3 * band.em))


def scanned_strokes(line: Line, page: Plane) -> Iterator[Mark]:
    band = band_of(line, page, _BESIDE)
    if band is None or len(line.text) < 2:
        return
    darkness = darkness_in(band)
    inside = darkness[:, band.column(line.bbox[0]) : band.column(line.bbox[2])]
    if not inside.size:
        return
    ink = above(darkness, max(_FAINTEST, 0.38 * float(inside.max())))
    for start, path in _paths(ink, band, _SHORTEST_SCANNED):
        covered = _covered(band, start, start + len(path))
        letters = [index for index in covered if line.text[index].isalnum() and line.text[index] not in _LEVEL_SHAPED]
        if len(letters) < 2 or len(letters) < len(covered) / 2 or _left_out(line.text, letters) > len(letters) // 5:
            continue
        bare, evenness = _look(darkness, ink, band, start, path)
        # Blurred letters touch too, but leave no bare stroke between them, and are paler where they meet.
        if bare >= max(2, len(letters) / 3) and evenness > 0.6 and _crosses(ink, band, start, path, letters):
            is_central = path.mean() < band.rows(0, _LOWEST_SURE).stop
            is_whole = len(letters) >= _LONG_STROKE or not _left_out(line.text, letters)
            is_chinese = is_wide(line.text[letters[0]])
            is_long = len(letters) > 2 or not is_chinese
            # The level strokes of a few bold Chinese characters can join up.
            is_even = evenness > (0.85 if is_chinese and len(letters) <= _CHINESE_WORD else 0.7)
            yield _mark(band, start, path, is_sure=is_long and is_central and is_whole and is_even and bare >= 3)


def _left_out(text: str, letters: list[int]) -> int:
    """The letters that a stroke leaves of its first and last words. Bold letters run together only within a word."""
    first, last = letters[0], letters[-1]
    left = _WORD_END.search(text[max(0, first - 3) : first + 1])
    right = _WORD_START.match(text[last : last + 4])
    return sum(len(match[0]) - 1 for match in (left, right) if match)


def _paths(ink: Plane, band: Band, shortest: float) -> Iterator[tuple[int, Path]]:
    """Unbroken, nearly level ways through the ink: the first column, and the row in each column."""
    rows = band.rows(*_PEN_REACH)
    inked = ink[rows]
    least = max(2 * _STEP, shortest * band.em)
    # Only level pieces can be part of a stroke, which leaves most lines with nothing long enough to follow.
    level = cv2.erode(inked, np.ones((1, _STEP + 1), np.uint8), anchor=(0, 0))
    middle = band.rows(*_MIDDLE)
    for first, last in runs_of(level.max(axis=0)):
        if last - first + _STEP >= least:
            for start, steps in _longest_ways(level[:, first:last:_STEP], int(least / _STEP)):
                path = np.repeat(steps, _STEP) + rows.start
                if middle.start <= path.mean() < middle.stop:
                    yield first + start * _STEP, path[: ink.shape[1] - first - start * _STEP]


def _longest_ways(level: Plane, least: int) -> Iterator[tuple[int, Path]]:
    """Follows ink from column to column, one row up or down at most. A column's rows are the bits of a number."""
    columns = [int.from_bytes(bytes(bits), "little") for bits in np.packbits(level.T, axis=1, bitorder="little")]
    start = 0
    while start + least <= len(columns):
        reached = [columns[start]]
        for index in range(start + 1, len(columns)):
            last = reached[-1]
            if not (following := (last | last << 1 | last >> 1) & columns[index]):
                break
            reached.append(following)
        if len(reached) >= least:
            yield start, _way_back(reached)
        # A longer way may have begun beside this one's last letter.
        start += len(reached) if len(reached) >= least else 1


def _way_back(reached: list[int]) -> Path:
    """The way with the fewest steps up or down."""
    rows = [0] * len(reached)
    end, allowed = len(reached), -1
    while end:
        start, common = end - 1, reached[end - 1] & allowed
        while start and common & reached[start - 1]:
            start -= 1
            common &= reached[start]
        choices = [row for row in range(common.bit_length()) if common >> row & 1]
        row = choices[len(choices) // 2]
        rows[start:end] = [row] * (end - start)
        end, allowed = start, 0b111 << row >> 1
    return np.array(rows, np.intp)


def _look(darkness: Plane, ink: Plane, band: Band, start: int, path: Path) -> tuple[int, float]:
    """In how many places the stroke has only paper above and below, and how evenly dark it is."""
    columns = np.arange(start, start + len(path))
    around = np.clip(path + np.arange(-1, 2)[:, None], 0, len(ink) - 1)
    peaks = darkness[around, columns].max(axis=0)[_STEP // 2 : -_STEP // 2]
    body = ink[band.rows(0.12, 0.86), start : start + len(path)]
    is_bare = body.sum(axis=0) <= max(2.5, 0.2 * band.em)
    return len(runs_of(is_bare)), float(np.quantile(peaks, 0.04) / max(1.0, float(np.median(peaks))))


def _crosses(ink: Plane, band: Band, start: int, path: Path, letters: list[int]) -> bool:
    """Whether most letters have ink on both sides of it, unlike an underline, serifs, or the ground of white type."""
    window = ink[:, start : start + len(path)] > 0
    offsets = (np.arange(len(ink))[:, None] - path) / band.em
    least = 0.08 + 1 / band.em
    sides = [(window & (least < side) & (side < 0.45)).max(axis=0) for side in (offsets, -offsets)]
    edges = [[band.column(x[index]) - start for x in (band.line.char_starts, band.line.char_ends)] for index in letters]
    crossed = sum(all(side[max(0, left) : max(0, right)].any() for side in sides) for left, right in edges)
    return bool(crossed >= 0.65 * len(letters) and window[[0, -1]].mean() < 0.6)


def _covered(band: Band, start: int, end: int) -> list[int]:
    left, right = ((band.left + column) / band.page_width for column in (start, end))
    places = zip(band.line.char_starts, band.line.char_ends, strict=True)
    return [index for index, (first, last) in enumerate(places) if left <= (first + last) / 2 <= right]


def _is_framed(band: Band, start: int, path: Path) -> bool:
    """Whether it is the side of a small shape under the text, such as a box that a letter is typed into."""
    if len(path) > 2 * band.em:
        return False
    window = band.grey[:, max(0, start - _STEP) : start + len(path) + _STEP]
    return bool(((window < int(window.max()) - _FAINTEST).sum(axis=0) > 0.45 * band.em).any())


def _mark(band: Band, start: int, path: Path, *, is_sure: bool) -> Mark:
    end = start + len(path)
    runs_on = start < _STEP or end > band.grey.shape[1] - 2 * _STEP
    return Mark(MarkKind.STROKE, band.box(start, end), is_sure=is_sure and not runs_on)
