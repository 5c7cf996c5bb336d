"""The one font of our pages. It comes from a package, so that every host gives the same boxes."""

import unicodedata
from functools import cache, lru_cache

from PIL import ImageFont
from pylopdf_fonts_zh_cn import sans_path

from chartlake.models.imaging.typography import is_wide
from chartlake.tasks.pages.reading.typeset.content import TextStyle

RAISED_SHARE = 0.65
FIXED_WIDTH = 0.6
"""In ems."""

_MEASURING_SIZE = 1000
_STAND_INS = {"☐": "□", "☑": "□✓", "☒": "□×", "✔": "✓", "✗": "×", "✘": "×"}


@lru_cache(maxsize=64)
def font_at(pixels: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(sans_path(), pixels, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=16384)
def glyphs_for(character: str) -> str:
    """The characters that are drawn, on top of one another, to show one that the font may lack."""
    if character in _STAND_INS:
        return _STAND_INS[character]
    if character.isascii() or _shape(character) != _missing_shape():
        return character
    return (
        unicodedata.normalize("NFKD", character)[0]
        if not unicodedata.name(character, "").startswith("VULGAR")
        else character
    )


def is_drawn_small(character: str) -> bool:
    """Whether it is a superscript that the font lacks, which a small digit stands in for."""
    return glyphs_for(character) != character and unicodedata.decomposition(character).startswith("<super>")


def advance(character: str, style: TextStyle, is_fixed_width: bool) -> float:
    if is_fixed_width:
        return style.size * FIXED_WIDTH * (1 + is_wide(character))
    return style.size * _ems(character) * (RAISED_SHARE if style.is_raised else 1)


@lru_cache(maxsize=16384)
def _ems(character: str) -> float:
    width = font_at(_MEASURING_SIZE).getlength(glyphs_for(character)[0]) / _MEASURING_SIZE
    return width * (RAISED_SHARE if is_drawn_small(character) else 1)


def _shape(character: str) -> bytes:
    return bytes(font_at(16).getmask(character))


@cache
def _missing_shape() -> bytes:
    return _shape("\uffff")
