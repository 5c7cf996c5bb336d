"""The characters of a page's text layer, as the file claims them."""

import ctypes
import math
import unicodedata
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pypdfium2 import raw

from chartlake.records import Box
from chartlake.tasks.pages.reading.pdf.page import PdfPage

UNKNOWN = "\ufffd"
_INVISIBLE_MODES = raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP
_SOFT_HYPHENS = "\x02\xad\ufffe"
_DINGBATS = {
    "zapfdingbats": {**dict.fromkeys("345678lnuH✓✔✕✖✗✘●■◆★", "☑"), **dict.fromkeys("opqr❏❐❑❒", "☐")},
    "wingdings": {**dict.fromkeys("\xfe\xfdx", "☑"), **dict.fromkeys("\xa8opqr", "☐"), "\xfc": "✓", "\xfb": "✗"}
    | dict.fromkeys("lnuv\xa7\xd8\x9f", "•"),
    "symbol": dict(zip("abgdm\xa3\xb3\xb1\xb4\xad\xaf\xae\xb0\xb7 ", "αβγδμ≤≥±×↑↓→°• ", strict=True)),
}
"""What the codes of the three common symbol fonts show. Producers store them as they are, or moved up by 0xF000."""
_RADICALS = dict(
    zip(
        "⺠⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰⻳",
        "民西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙龟",
        strict=True,
    )
)
"""Browsers and macOS store these radicals for the characters that look the same. NFKC mends only the Kangxi ones."""


@dataclass(frozen=True, slots=True)
class Style:
    font: int
    font_name: str
    is_embedded: bool
    is_invisible: bool
    em: float
    """In points on the page as shown, like all lengths here."""
    angle: int
    """In degrees, clockwise from level."""
    slant: float
    """Of type that is sheared to look italic."""


@dataclass(slots=True)
class Character:
    text: str
    style: Style
    ink: Box
    start: float
    """Along the direction of reading, where the pen stood before the character."""
    end: float
    baseline: float
    """Across the direction of reading."""
    after_space: bool
    is_unmapped: bool
    """The font does not say which character this is, so `text` is only its code."""


def read_characters(page: PdfPage) -> list[Character]:
    """In the order of drawing, without spaces."""
    (a, b, c), (d, e, f), _ = page.to_display().tolist()

    def shown(left: float, bottom: float, right: float, top: float) -> Box:
        x0, x1 = a * left + b * bottom + c, a * right + b * top + c
        y0, y1 = d * left + e * bottom + f, d * right + e * top + f
        return x0 if x0 < x1 else x1, y0 if y0 < y1 else y1, x1 if x0 < x1 else x0, y1 if y0 < y1 else y0

    left, right, bottom, top, x, y = (ctypes.c_double() for _ in range(6))
    loose = raw.FS_RECTF()
    styles: dict[int | None, Style] = {}
    characters: list[Character] = []
    after_space = False
    with closing(page.handle.get_textpage()) as text_page:
        layer = text_page.raw
        for index in range(raw.FPDFText_CountChars(layer)):
            code = raw.FPDFText_GetUnicode(layer, index)
            if code in (9, 10, 13, 32, 0xA0, 0x3000) or 0x2000 <= code <= 0x200A:
                after_space |= raw.FPDFText_IsGenerated(layer, index) != 1
                continue
            if 0xDC00 <= code <= 0xDFFF and characters and "\ud800" <= characters[-1].text <= "\udbff":
                characters[-1].text = chr(0x10000 + ((ord(characters[-1].text) - 0xD800) << 10) + code - 0xDC00)
                continue
            owner = raw.FPDFText_GetTextObject(layer, index)
            if not owner or code in (0x200B, 0x200C, 0x200D, 0x200E, 0x200F, 0x2060, 0xFEFF):
                continue
            address = ctypes.addressof(owner.contents)
            style = styles.get(address) or styles.setdefault(address, _style(layer, index, owner, (a, b, d, e)))
            raw.FPDFText_GetCharBox(layer, index, left, right, bottom, top)
            raw.FPDFText_GetCharOrigin(layer, index, x, y)
            raw.FPDFText_GetLooseCharBox(layer, index, loose)
            cell = shown(loose.left, loose.bottom, loose.right, loose.top)
            origin = a * x.value + b * y.value + c, d * x.value + e * y.value + f
            text = _as_shown(chr(code) if code <= 0x10FFFF else UNKNOWN, style.font_name)
            is_unmapped = raw.FPDFText_HasUnicodeMapError(layer, index) == 1
            ink = shown(left.value, bottom.value, right.value, top.value)
            characters.append(Character(text, style, ink, *_placed(origin, cell, style), after_space, is_unmapped))
            after_space = False
    return characters


def _style(layer: Any, index: int, owner: Any, display: tuple[float, float, float, float]) -> Style:
    a, b, d, e = display
    matrix, name = raw.FS_MATRIX(), ctypes.create_string_buffer(256)
    raw.FPDFText_GetMatrix(layer, index, matrix)
    font = raw.FPDFTextObj_GetFont(owner)
    raw.FPDFFont_GetBaseFontName(font, name, len(name))
    size = raw.FPDFText_GetFontSize(layer, index)
    across = abs(matrix.a * matrix.d - matrix.b * matrix.c) / (math.hypot(matrix.a, matrix.b) or 1)
    angle = math.atan2((d * matrix.a + e * matrix.b) * size, (a * matrix.a + b * matrix.b) * size)
    return Style(
        font=ctypes.addressof(font.contents) if font else 0,
        font_name=name.value.decode("latin-1").lower(),
        is_embedded=raw.FPDFFont_GetIsEmbedded(font) == 1,
        is_invisible=raw.FPDFTextObj_GetTextRenderMode(owner) in _INVISIBLE_MODES,
        em=max(abs(size) * across, 0.01),
        slant=max(
            0.0, (matrix.a * matrix.c + matrix.b * matrix.d) / (abs(matrix.a * matrix.d - matrix.b * matrix.c) or 1)
        ),
        angle=round(math.degrees(angle)) % 360,
    )


def _placed(origin: tuple[float, float], cell: Box, style: Style) -> tuple[float, float, float]:
    x, y = origin
    if style.angle == 0:
        return x, max(x, cell[2] - style.slant * (y - cell[1])), y
    cos, sin = math.cos(math.radians(style.angle)), math.sin(math.radians(style.angle))
    start = x * cos + y * sin
    middle = (cell[0] + cell[2]) / 2 * cos + (cell[1] + cell[3]) / 2 * sin
    return start, max(start, 2 * middle - start), y * cos - x * sin


@lru_cache(maxsize=16384)
def _as_shown(character: str, font_name: str) -> str:
    for family, shown in _DINGBATS.items():
        is_moved = "\uf020" <= character <= "\uf0ff"
        if family in font_name and (is_moved or family != "symbol"):
            code = chr(ord(character) - 0xF000) if is_moved else character
            is_known = font_name[-1] not in "23" and code in shown
            return shown[code] if is_known else character if code > "\xff" else UNKNOWN
    if character < "\x7f":
        return "-" if character in _SOFT_HYPHENS else character
    if "\u2f00" <= character <= "\u2fdf" or "\uf900" <= character <= "\ufb06":
        return unicodedata.normalize("NFKC", character)
    return "-" if character in _SOFT_HYPHENS else "☐" if character == "□" else _RADICALS.get(character, character)
