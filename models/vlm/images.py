"""Images as a family wants them."""

import numpy as np

from chartlake.models.contract import Image
from chartlake.models.imaging.ink import resize
from chartlake.models.vlm.family import Sizing
from chartlake.records import Box

# Processors refuse a sliver, and lose one that is thinner than a patch.
_WIDEST, _THINNEST = 20, 32


def cut(page: Image, box: Box, margin: int) -> Image:
    height, width = page.shape[:2]
    x0, y0, x1, y1 = np.multiply(box, (width, height) * 2).round().astype(int).tolist()
    return page[max(y0 - margin, 0) : y1 + margin, max(x0 - margin, 0) : x1 + margin]


def without_sliver(image: Image) -> Image:
    """Paper is added below and to the right."""
    least = max(_THINNEST, max(image.shape[:2]) // _WIDEST)
    below, beside = (max(0, least - side) for side in image.shape[:2])
    if not below and not beside:
        return image
    return np.pad(image, ((0, below), (0, beside), (0, 0)), constant_values=int(np.quantile(image, 0.7)))


def scaled(image: Image, sizing: Sizing, *, is_page: bool) -> Image:
    height, width = image.shape[:2]
    scale = max(1.0, ((sizing.min_pixels or 0) / (width * height)) ** 0.5)
    if sizing.max_pixels:
        scale = min(scale, (sizing.max_pixels / (width * height)) ** 0.5)
    if sizing.longest_edge:
        to_edge = sizing.longest_edge / max(width, height)
        scale = to_edge if sizing.enlarge and is_page else min(scale, to_edge)
    return np.ascontiguousarray(image if scale == 1 else resize(image, round(width * scale), round(height * scale)))
