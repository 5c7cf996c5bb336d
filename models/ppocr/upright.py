"""Finds a page's lines and turns the page upright, with one pass of the detector unless it lies far askew."""

from dataclasses import dataclass, replace

import numpy as np

from chartlake.models.imaging.geometry import Matrix, map_points, quarter_turns, scaling, shift, warp
from chartlake.models.imaging.ink import Plane, guess_text_size, rescale
from chartlake.models.imaging.straighten import straightening
from chartlake.models.imaging.typography import is_wide
from chartlake.models.ppocr.detector import Core, Detector
from chartlake.models.ppocr.recogniser import Recogniser, Transcript
from chartlake.models.ppocr.segments import is_light_on_dark
from chartlake.models.ppocr.tracks import Track, fit_track

_DETECTED_TEXT_SIZE = 9.5
"""The detector sees the page at a scale where typical text is this many pixels high."""
_DETECTED_SIDES = 640, 4500
_WORKING_TEXT_SIZES = 17, 30
_WORKING_PIXELS = 24_000_000
_TEXT_SIZE_PER_TRACK_HEIGHT = 0.6
_PROBES = 6


@dataclass(frozen=True)
class UprightPage:
    grey: Plane
    text_size: float
    cores: list[Core]
    matrix: Matrix
    """From fractions of the given image to fractions of this one."""
    scale: float
    """Pixels of this image for each of the given one."""


def find_upright_page(grey: Plane, detector: Detector, recogniser: Recogniser) -> UprightPage:
    page = _detected(grey, guess_text_size(grey), detector)
    if not page.cores:
        return page
    tracks = [fit_track(core) for core in page.cores]
    lengths = [track.length / track.height for track in tracks]
    height = np.quantile([track.height for track in tracks], 0.4, weights=lengths, method="inverted_cdf")
    measured = float(height) * _TEXT_SIZE_PER_TRACK_HEIGHT
    if not 0.7 < measured / page.text_size < 2:
        page = _detected(grey, measured / page.scale, detector)
        tracks = [fit_track(core) for core in page.cores]
    if _is_negative(page.grey, tracks):
        page = replace(page, grey=255 - page.grey)
    direction = _reading_direction(tracks, page.grey, recogniser)
    if direction is None:
        return page
    turns = round(direction / (np.pi / 2))
    page = _straightened(_turned(page, turns), direction - turns * np.pi / 2)
    if abs(direction) > np.radians(4):
        return replace(page, cores=_find_cores(page.grey, page.text_size, detector))
    return page


def _detected(grey: Plane, text_size: float, detector: Detector) -> UprightPage:
    scale = float(np.clip(text_size, *_WORKING_TEXT_SIZES)) / text_size
    scale = min(scale, 4, (_WORKING_PIXELS / grey.size) ** 0.5, 30_000 / max(grey.shape))
    grey, text_size = rescale(grey, scale), text_size * scale
    return UprightPage(grey, text_size, _find_cores(grey, text_size, detector), np.eye(3), scale)


def _find_cores(grey: Plane, text_size: float, detector: Detector) -> list[Core]:
    scale = _DETECTED_TEXT_SIZE / text_size
    smallest, largest = (side / grey.size**0.5 for side in _DETECTED_SIDES)
    # A page of large type may still have small print, so it is not shrunk as far as its type would allow.
    return detector.find_cores(grey, min(max(scale, min(smallest, 1.6 * scale)), largest), text_size)


def _is_negative(grey: Plane, tracks: list[Track]) -> bool:
    """Whether most text is light on dark, as on microfilm or a screen in dark mode."""
    longest = sorted(tracks, key=lambda track: -track.length)[:15]
    return sum(is_light_on_dark(_opening(track, grey)) for track in longest) > 0.6 * len(longest)


def _opening(track: Track, grey: Plane) -> Plane:
    """The first few characters of a line."""
    end = min(track.end, track.start + 5 * track.height)
    return track.sample([grey], int(track.start), int(end) + 1, max(2, round(track.height / 2)))[0]


def _reading_direction(tracks: list[Track], grey: Plane, recogniser: Recogniser) -> float | None:
    """The angle in which most text reads, clockwise from level. None if the page should stay as it is."""
    long = sorted((track for track in tracks if track.length > 1.5 * track.height), key=lambda track: -track.length)
    if not long:
        return None
    angles = np.array([track.direction for track in long])
    # Weighing by length alone would let one large watermark outvote the text.
    weights = np.array([track.length / track.height - 1 for track in long])
    offsets = (angles[None] - angles[:, None] + np.pi / 2) % np.pi - np.pi / 2
    agree = np.abs(offsets) < np.radians(10)
    # Level text wins a close vote: a chart's slanted labels do not make the page askew.
    leader = int(((agree @ weights) * np.where(np.abs(np.sin(2 * angles)) < 0.4, 3, 1)).argmax())
    offset = np.quantile(
        offsets[leader][agree[leader]], 0.5, weights=weights[agree[leader]] ** 2, method="inverted_cdf"
    )
    angle = float(angles[leader] + offset)
    probes = [
        track if np.cos(track.direction - angle) > 0 else track.reversed()
        for track, agrees in zip(long, agree[leader], strict=True)
        if agrees
    ]
    if np.cos(angle) < 0.5 and np.sin(angle) < 0:
        angle, probes = angle + np.pi, [probe.reversed() for probe in probes]
    return _probe(probes[:_PROBES], angle, grey, recogniser)


def _probe(tracks: list[Track], angle: float, grey: Plane, recogniser: Recogniser) -> float | None:
    """Reads the start of a few lines both ways up. A page that reads well as it lies costs two short readings."""
    images = [_opening(track, grey) for track in tracks]
    forward = recogniser.read(images[:2], 0.8)
    if min(transcript.mean for transcript in forward) < 0.93 or sum(map(_sure_characters, forward)) < 8:
        forward += recogniser.read(images[2:], 0.8)
        backward = recogniser.read([np.rot90(image, 2) for image in images], 0.8)
        ahead, behind = (sum(map(_sure_characters, reading)) for reading in (forward, backward))
        if behind > 1.2 * ahead + 1:
            return angle - np.pi
        if ahead < 3:
            return None
    is_sideways = abs(np.cos(angle)) < 0.5
    return None if is_sideways and _is_vertical_writing(images, forward, recogniser) else angle


def _sure_characters(transcript: Transcript) -> float:
    pairs = zip(transcript.text, transcript.confidences, strict=True)
    return sum(chance**4 * (2 if is_wide(character) else 1) for character, chance in pairs if character.isalnum())


def _is_vertical_writing(images: list[Plane], transcripts: list[Transcript], recogniser: Recogniser) -> bool:
    """The recogniser reads a column of Chinese and a page on its side alike. In a column each character is upright."""
    stood_up, expected = [], 0.0
    for image, transcript in zip(images, transcripts, strict=False):
        side, width = image.shape
        padded = np.pad(image, ((0, 0), (side, side)), mode="edge")
        pitch = int(np.clip(np.median(np.diff(transcript.centres)) * width, 2, side)) if transcript.text[1:] else side
        starts = [round(min(centre, 1) * width + side - pitch / 2) for centre in transcript.centres]
        if sum(map(is_wide, transcript.text)) > 0.6 * len(transcript.text):
            stood_up.append(np.hstack([np.rot90(padded[:, start : start + pitch], -1) for start in starts]))
        expected += _sure_characters(transcript)
    return sum(map(_sure_characters, recogniser.read(stood_up))) > 0.5 * expected


def _turned(page: UprightPage, turns: int) -> UprightPage:
    grey = np.ascontiguousarray(np.rot90(page.grey, turns))
    matrix = scaling(*grey.shape[::-1]) @ quarter_turns(turns) @ np.linalg.inv(scaling(*page.grey.shape[::-1]))
    return _moved(page, grey, matrix)


def _straightened(page: UprightPage, angle: float) -> UprightPage:
    height, width = page.grey.shape
    clouds = [core.points for core in page.cores]
    matrix = straightening(clouds, angle, page.text_size, width, height)
    if np.allclose(matrix, np.eye(3)):
        return page
    # The page keeps its size, unless that would cut off text.
    text = map_points(np.concatenate(clouds), matrix)
    low = np.minimum(text.min(axis=0) - 2 * page.text_size, 0).round()
    high = np.maximum(text.max(axis=0) + 2 * page.text_size, (width, height)).round()
    matrix = shift(*-low) @ matrix
    return _moved(page, warp(page.grey, matrix, *(high - low).astype(int).tolist()), matrix)


def _moved(page: UprightPage, grey: Plane, matrix: Matrix) -> UprightPage:
    in_fractions = np.linalg.inv(scaling(*grey.shape[::-1])) @ matrix @ scaling(*page.grey.shape[::-1])
    cores = [Core(map_points(core.points, matrix), core.cell) for core in page.cores]
    return replace(page, grey=grey, cores=cores, matrix=in_fractions @ page.matrix)
