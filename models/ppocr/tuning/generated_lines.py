"""Lines of ordinary print, which stand for all that the recogniser could read before it was tuned."""

import string
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from chartlake.models.imaging.ink import Plane, bordered, rescale

_CHINESE_FONTS = tuple(("pylopdf_fonts_zh_cn", f"Noto{style}SC-Regular.otf") for style in ("Sans", "Serif"))
_LATIN_FONTS = (
    *(("fontpkg_pt_serif", f"files/PT_Serif-Web-{style}.ttf") for style in ("Regular", "Bold", "Italic")),
    *(("fontpkg_ibm_plex_mono", f"files/IBMPlexMono-{style}.ttf") for style in ("Regular", "Bold", "Italic")),
    *_CHINESE_FONTS,
)
FONT_PACKAGES = sorted({package for package, _ in _LATIN_FONTS})
_SIZE = 32
_UNITS = ("mg", "g", "mL", "mcg", "IU", "%", "g/L", "U/L", "mg/dL", "mmol/L", "10^9/L", "mmHg", "tid", "q8h", "")
_LATIN_JOINTS = (*[" "] * 8, ", ", ". ", ": ", "; ", "/", "-", " (", ") ", " <", " >", " = ", " + ", " #", "* ")
_CHINESE_JOINTS = (*[""] * 10, *"，，。、：；（）【】“”↑↓±≤≥×℃μⅡⅢ①②□√")


class LineGenerator:
    def __init__(self, words: Iterable[str]) -> None:
        """`words` are English and Chinese ones."""
        ordered = sorted(words)
        self._english = [word for word in ordered if word.isascii()]
        self._chinese = [word for word in ordered if not word.isascii()]
        # The common characters of both scripts, since the words hold only some.
        self._characters = _decoded("gb2312", range(0xB0, 0xD7)) * 2 + _decoded("big5", range(0xA4, 0xC6))

    def line(self, rng: Random, is_uneven: bool = False) -> tuple[str, Plane]:
        """An uneven line has bent and leaning strokes, as handwriting has."""
        is_chinese = rng.random() < 0.5
        word, joints = (self._chinese_word, _CHINESE_JOINTS) if is_chinese else (self._english_word, _LATIN_JOINTS)
        text, length = "", rng.randint(1, 9) * (1 if is_chinese else 2)
        while len(text) < length:
            text += (rng.choice(joints) if text else "") + (_number(rng) if rng.random() < 0.25 else word(rng))
        ink = _drawn(text, _font(*rng.choice(_CHINESE_FONTS if is_chinese else _LATIN_FONTS)))
        return text, _scanned(_bent(ink, rng) if is_uneven else ink, rng)

    def _english_word(self, rng: Random) -> str:
        return rng.choice([str.lower, str.lower, str.capitalize, str.upper])(rng.choice(self._english))

    def _chinese_word(self, rng: Random) -> str:
        return rng.choice(self._chinese) if rng.random() < 0.4 else "".join(rng.choices(self._characters, k=2))


def _number(rng: Random) -> str:
    def digits(most: int) -> str:
        return "".join(rng.choices(string.digits, k=rng.randint(1, most)))

    amount = f"{rng.randint(0, 10 ** rng.randint(1, 3))}" + rng.choice(["", f".{digits(3)}"])
    code = "".join(rng.choices(string.ascii_uppercase, k=rng.randint(0, 2))) + digits(8)
    day = rng.choice("-/.").join(map(str, (rng.randint(1930, 2040), rng.randint(1, 12), rng.randint(1, 31))))
    return rng.choice([f"{amount} {rng.choice(_UNITS)}".strip(), f"{amount}-{digits(3)}", amount, code, day])


def _decoded(encoding: str, first_bytes: range) -> str:
    return "".join(bytes([first, second]).decode(encoding) for first in first_bytes for second in range(0xA1, 0xFF))


@cache
def _font(package: str, name: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(str(files(package) / name), _SIZE, layout_engine=ImageFont.Layout.BASIC)


def _drawn(text: str, font: ImageFont.FreeTypeFont) -> Plane:
    """Ink on zeros, with the margins that the engine leaves around a line."""
    left, top, right, bottom = map(round, font.getbbox(text))
    image = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(image).text((-left, -top), text, 255, font)
    return bordered(np.asarray(image), round(max(0.14 * image.height, (_SIZE - image.height) / 2)), _SIZE // 6)


def _bent(ink: Plane, rng: Random) -> Plane:
    height, width = ink.shape
    coarse = np.random.default_rng(rng.getrandbits(32)).normal(0, rng.uniform(0.8, 2), (4, width // 12 + 2, 2))
    shifts = cv2.resize(coarse.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    rows, columns = np.indices(ink.shape, np.float32)
    leaning = columns + rng.uniform(-0.1, 0.3) * (rows - height / 2)
    return cv2.remap(ink, leaning + shifts[..., 0], rows + shifts[..., 1], cv2.INTER_LINEAR)


def _scanned(ink: Plane, rng: Random) -> Plane:
    soft = rescale(cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.3, 1)), rng.uniform(0.55, 1)) / 255
    darkness = soft ** rng.uniform(0.6, 1.3) * rng.uniform(150, 255)
    noise = np.random.default_rng(rng.getrandbits(32)).normal(0, rng.uniform(0, 7), soft.shape)
    return np.asarray((255 - darkness + noise).clip(0, 255), np.uint8)
