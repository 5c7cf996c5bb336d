"""The type of an invented site: a coarse printer whose ink smears sideways."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from samples.drawing.damage import DAMAGE
from samples.drawing.fonts import chinese_font_file
from samples.drawing.page import Page

_DPI = 200
_PINS = 11
_SMEAR = 0.9
"""How dark the place after each dot gets."""


def save_as_printed(pages: Sequence[Page], path: Path, seed: str) -> Path:
    """An ordinary scan of the printed pages, as a TIFF file."""
    rng = Random(seed)
    first, *rest = (DAMAGE["ordinary"][1](_printed(page), rng) for page in pages)
    first.save(path, dpi=(_DPI, _DPI), save_all=True, append_images=rest)
    return path


def _printed(page: Page) -> Image.Image:
    scale = _DPI / 72
    image = Image.new("L", (round(page.width * scale), round(page.height * scale)), 255)
    for x, top, width, height, grey in sorted(page.patches, key=lambda patch: -patch.grey):
        x0, y0, x1, y1 = (round(edge * scale) for edge in (x, top, x + width, top + height))
        image.paste(round(255 * grey), (x0, y0, x1, y1))
    for x, top, text, size, bold in page.texts:
        for character in text:
            advance = page.typeface.width(character, size, bold)
            dots = _dots(character, round(advance * scale), round(size * scale))
            image.paste(0, (round(x * scale), round(top * scale)), dots)
            x += advance
    return image.filter(ImageFilter.GaussianBlur(0.5))


@cache
def _dots(character: str, width: int, size: int) -> Image.Image:
    font = _font()
    cell = Image.new("1", (max(1, round(font.getlength(character))), _PINS * 5 // 4))
    ImageDraw.Draw(cell).text((0, _PINS - 1), character, 1, font, anchor="ls")
    struck = np.asarray(cell) * 255.0
    struck[:, 1:] = np.maximum(struck[:, 1:], _SMEAR * struck[:, :-1])
    return Image.fromarray(struck.astype(np.uint8)).resize((max(1, width), size * 5 // 4), Image.Resampling.BOX)


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(chinese_font_file("noto-serif"), _PINS)
