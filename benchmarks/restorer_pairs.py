"""Patches of generated pages for training the restorer, each damaged and as it was printed.

The damage ranges wider than that of the generator's qualities. Only the `development` family is used.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
import pypdfium2

from chartlake.models.imaging.ink import Plane, darkness_of, label_blobs, level_below, morph
from chartlake.models.imaging.restorer import STROKE_SHARE, WIDEST_STROKE
from samples import make_records
from samples.drawing.damage import specks, unevenness
from samples.drawing.dot_matrix import print_with_9_pins, print_with_24_pins, print_with_joined_dots
from samples.drawing.fonts import Typeface
from samples.drawing.page import Page, Text, draw_pdf

SIDE = 96
_DPI = 360
_RECORDS, _NUMBER_PAGES = 54, 12
_SCREEN = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]]) / 16 + 1 / 32
"""The thresholds with which a fax machine turns grey into dots."""


@dataclass(frozen=True)
class Source:
    printed: Plane
    ideal: Plane
    places: Plane
    """The x and y of points in its text."""


def sources(rng: Random) -> Iterator[Source]:
    """A third of them are in dot-matrix type."""
    pages = [record.pages[0] for record in make_records(_RECORDS, 700_000)]
    for index, page in enumerate([*pages, *(_numbers(rng) for _ in range(_NUMBER_PAGES))]):
        pdf = draw_pdf([page])
        drawn = pypdfium2.PdfDocument(pdf)[0]
        printed = ideal = drawn.render(_DPI / 72, grayscale=True).to_pil().convert("L")
        if index % 3 == 0 and rng.random() < 0.5:
            printed = print_with_24_pins(drawn, _DPI, rng)
        elif index % 3 == 0:
            printed = print_with_9_pins(drawn, _DPI, rng)
            ideal = print_with_joined_dots(pypdfium2.PdfDocument(pdf)[0], _DPI)
        places = [
            (text.x + page.typeface.width(text.text[:place], text.size), text.top + text.size / 2)
            for text in page.texts
            for place in range(len(text.text))
        ]
        grey = np.asarray(ideal)
        yield Source(grey if printed is ideal else np.asarray(printed), grey, np.array(places) * _DPI / 72)


def _numbers(rng: Random) -> Page:
    """Points and signs stand at random, so that only their ink tells that they are there."""
    texts = []
    for y in range(30, 400, 17):
        for x in range(20, 360, 64):
            digits = str(rng.randrange(10 ** rng.randint(1, 4)))
            number = rng.choice(["", "", "", "-", "<", "+"]) + digits + rng.choice([".", ".", "", ",", "-", ":", " "])
            word = rng.choice([number + str(rng.randrange(100))] * 8 + ["-", "+", "↑", "↓", "*"])
            texts.append(Text(x + rng.uniform(0, 8), y + rng.random(), word, rng.uniform(8, 11.5)))
    return Page(420, 420, Typeface("noto-serif", rng.choice([None, "helvetica", "times", "courier"])), texts)


def pair(source: Source, rng: Random) -> Plane:
    """The damaged darkness, the true darkness, and the weight of each pixel's error."""
    scale = rng.choice([200, 204, 204, 300, rng.uniform(140, 320)]) / _DPI
    centre = source.places[rng.randrange(len(source.places))] + [rng.gauss(0, 25), rng.gauss(0, 25)]
    turn = rng.choice([0] * 16 + [180, 180, 90, 270]) + rng.uniform(-2.5, 2.5)
    matrix = cv2.getRotationMatrix2D(centre.tolist(), turn, 2 * scale)
    matrix[:, 2] += SIDE - centre
    printed, ideal = (
        cv2.resize(cv2.warpAffine(plane, matrix, (2 * SIDE,) * 2, borderValue=(255,)), (SIDE, SIDE))
        for plane in (source.printed, source.ideal)
    )
    is_dotted = source.printed is not source.ideal
    ink = 1 - printed.astype(np.float32) / 255
    if is_dotted:
        ink = ink / max(0.3, float(ink.max()))
    damaged = _faxed(ink, rng, is_dotted) if rng.random() < (0.15 if is_dotted else 0.72) else _scanned(ink, rng)
    darkness = darkness_of(damaged, WIDEST_STROKE)
    level = level_below(darkness[ideal < 128], STROKE_SHARE) if (ideal < 128).any() else 255
    truth = np.minimum(1.2 * darkness_of(ideal, WIDEST_STROKE).astype(np.float32) / 255, 1)
    # Other print on the page may be much darker than this.
    full = min(255, max(level, 40) * rng.uniform(0.8, rng.choice([1.3, 1.3, 3])))
    return np.stack([darkness / full, truth, _weights(truth)]).astype("f")


def _weights(truth: Plane) -> Plane:
    """Points and dashes count more, and so does the paper beside text, where a speck would be taken for one."""
    mask = (truth > 0.4).astype(np.uint8)
    labels, blobs = label_blobs(mask)
    is_small = np.concatenate([[False], (blobs[:, 3] < 7) & (blobs[:, 2] < 16)])
    small = morph(is_small[labels].astype(np.uint8), cv2.MORPH_DILATE, 3, 3)
    return np.asarray(1 + 0.5 * morph(mask, cv2.MORPH_DILATE, 15, 7) + 1.5 * small)


def _noise(shape: tuple[int, ...], rng: Random) -> Plane:
    return np.random.default_rng(rng.getrandbits(32)).standard_normal(shape, np.float32)


def _dirt(shape: tuple[int, ...], rng: Random, least: float, most: float) -> Plane:
    share = least * (most / least) ** rng.random()
    if rng.random() < 0.3:
        return np.asarray(np.random.default_rng(rng.getrandbits(32)).random(shape) < 2 * share)
    return specks(shape, rng, share)


def _faxed(ink: Plane, rng: Random, is_dotted: bool) -> Plane:
    rows = SIDE if rng.random() < 0.55 else round(SIDE * rng.uniform(0.47, 0.51))
    ink = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.2, 0.8))
    ink = cv2.resize(ink, (SIDE, rows), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.1:
        top, shade = rng.randrange(-rows // 2, rows // 2), rng.uniform(0.05, 0.3)
        screen = np.tile(_SCREEN, (SIDE // 4,) * 2)[:rows] < shade
        ink[max(0, top) : top + rows // 2] += screen[max(0, top) : top + rows // 2]
    threshold = rng.uniform(0.25, 0.42 if is_dotted else 0.56 if rows < SIDE else 0.7)
    black = ink + rng.uniform(0, 0.11) * _noise(ink.shape, rng) > threshold + 0.03 * unevenness(ink.shape, rng, 60, 60)
    black = black & ~_dirt(ink.shape, rng, 0.003, 0.07) | _dirt(ink.shape, rng, 0.0002, 0.008)
    if rng.random() < 0.4:
        row = rng.randrange(1, rows)
        black[row] = black[row - 1] & (rng.random() < 0.5)
    if rng.random() < 0.1:
        black[:, rng.randrange(SIDE)] = False
    method = rng.choice([cv2.INTER_CUBIC, cv2.INTER_CUBIC, cv2.INTER_NEAREST_EXACT])
    return cv2.resize(255 * (~black).astype(np.uint8), (SIDE, SIDE), interpolation=method)


def _scanned(ink: Plane, rng: Random) -> Plane:
    if rng.random() < 0.45:
        ink = np.maximum(ink * ~_dirt(ink.shape, rng, 0.01, 0.1), _dirt(ink.shape, rng, 0.001, 0.015))
    ink = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.4, 1))
    paper = rng.uniform(215, 252)
    grey = paper * (1 - rng.uniform(0.35, 1) * ink) + rng.uniform(1, 6) * _noise(ink.shape, rng)
    jpeg = cv2.imencode(".jpg", grey.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, rng.randint(50, 95)])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
