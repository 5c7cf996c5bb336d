"""Reads crops again from the file's own pixels, prepared so that the first reading's mistakes are not repeated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from chartlake.models.contract import Engine, Image
from chartlake.models.imaging.geometry import Matrix, as_matrix, scaling, shift, warp
from chartlake.models.imaging.ink import Plane, level_below, morph
from chartlake.models.imaging.seals import grey_without_seals
from chartlake.models.rows import row_by_row
from chartlake.records import Box
from chartlake.records.page import Crop, Line, PageReading


@dataclass(frozen=True)
class _Preparation:
    """How a crop is scaled and filtered for a second reading."""

    margin: float
    """The space above and below the text, in text heights. It sets how large the model sees the type."""
    stretch: float
    thickening: float = 0
    sharpening: float = 0


_PREPARATIONS = (
    _Preparation(margin=0.22, stretch=1.15),
    _Preparation(margin=0.1, stretch=1.0, sharpening=0.8),
    _Preparation(margin=0.32, stretch=1.4, thickening=0.4),
)
_SIDE_MARGIN = 0.3


def read_again(source: Image, reading: PageReading, crops: Sequence[Crop], engine: Engine) -> list[Line | None]:
    grey = grey_without_seals(source)
    to_page = scaling(reading.width, reading.height) @ as_matrix(reading.transform)
    to_page = to_page @ scaling(1 / grey.shape[1], 1 / grey.shape[0])
    singles = [crop for crop in crops if not crop.whole_block]
    blocks = [crop for crop in crops if crop.whole_block]
    hosts = [_host(crop.bbox, reading.lines) for crop in singles]
    images = [_line_image(grey, to_page, reading, *pair) for pair in zip(singles, hosts, strict=True)]
    lines = iter(engine.read_lines([np.dstack([image] * 3) for image in images]) if images else [])
    areas = iter(engine.read_blocks([_block_image(grey, to_page, reading, crop) for crop in blocks]) if blocks else [])
    found = [_joined(next(areas)) if crop.whole_block else next(lines) for crop in crops]
    return [
        line and replace(line, bbox=crop.bbox, char_starts=(), char_ends=())
        for crop, line in zip(crops, found, strict=True)
    ]


def _host(box: Box, lines: Sequence[Line]) -> Line | None:
    """Returns the line that the crop was cut from."""

    def overlap(line: Line) -> float:
        x0, y0, x1, y1 = line.bbox
        return max(0, min(x1, box[2]) - max(x0, box[0])) * max(0, min(y1, box[3]) - max(y0, box[1]))

    return max((line for line in lines if overlap(line)), key=overlap, default=None)


def _line_image(grey: Plane, to_page: Matrix, reading: PageReading, crop: Crop, host: Line | None) -> Plane:
    preparation = _PREPARATIONS[crop.variant % len(_PREPARATIONS)]
    stretch = preparation.stretch * (1 + 0.1 * (crop.variant // len(_PREPARATIONS)))
    x0, y0, x1, y1 = np.multiply(crop.bbox, (reading.width, reading.height) * 2).tolist()
    slope = host.slope * reading.height / reading.width if host else 0
    length, height = x1 - x0, max(y1 - y0 - abs(slope) * (x1 - x0), 0.4 * (y1 - y0))
    level = np.array([[1, 0, 0], [-slope, 1, 0], [0, 0, 1]])
    if host and host.vertical:
        length, height, level = y1 - y0, x1 - x0, np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    length, height = max(length, 1), max(height, 1)
    # Never smaller than the file's pixels, as warping does not average them.
    zoom = max(40 / height, 1 / np.sqrt(abs(np.linalg.det(to_page[:2, :2]))))
    size = round((length + 0.12 * height) * zoom * stretch), round(1.16 * height * zoom)
    size = min(size[0], 30_000), min(size[1], 2_000)
    to_crop = shift(size[0] / 2, size[1] / 2) @ scaling(zoom * stretch, zoom) @ level
    image = _prepared(warp(grey, to_crop @ shift(-(x0 + x1) / 2, -(y0 + y1) / 2) @ to_page, *size), preparation)
    # The margins are paper: real ones would show parts of the neighbouring characters.
    over, beside = (round(share * height * zoom) for share in (preparation.margin - 0.08, _SIDE_MARGIN))
    return np.pad(image, ((over, over), (beside, beside)), constant_values=int(np.median(image)))


def _prepared(image: Plane, preparation: _Preparation) -> Plane:
    if preparation.sharpening:
        blurred = cv2.GaussianBlur(image, (0, 0), len(image) / 25)
        image = cv2.addWeighted(image, 1 + preparation.sharpening, blurred, -preparation.sharpening, 0)
    if preparation.thickening:
        thick = morph(image, cv2.MORPH_ERODE, 3, 3)
        image = cv2.addWeighted(image, 1 - preparation.thickening, thick, preparation.thickening, 0)
    darkest, lightest = level_below(image, 0.01), level_below(image, 0.99)
    gain = min(3.0, 220 / max(1, lightest - darkest))
    return image if gain < 1.3 else cv2.addWeighted(image, gain, image, 0, 245 - gain * lightest)


def _block_image(grey: Plane, to_page: Matrix, reading: PageReading, crop: Crop) -> Image:
    x0, y0, x1, y1 = np.multiply(crop.bbox, (reading.width, reading.height) * 2).tolist()
    stretch = 1 + 0.1 * crop.variant
    block = warp(
        grey, scaling(stretch, 1) @ shift(4 - x0, 4 - y0) @ to_page, round((x1 - x0 + 8) * stretch), round(y1 - y0 + 8)
    )
    return np.dstack([np.pad(block, 16, constant_values=int(np.median(block)))] * 3)


def _joined(lines: Sequence[Line]) -> Line | None:
    ordered = row_by_row(lines)
    if not ordered:
        return None
    confidences = [confidence for line in ordered for confidence in (*line.char_confidences, 1.0)]
    return Line(text=" ".join(line.text for line in ordered), bbox=(0, 0, 1, 1), char_confidences=confidences[:-1])
