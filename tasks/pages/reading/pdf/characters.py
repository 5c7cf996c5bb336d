"""The characters of a page's text layer, as the file claims them."""

import ctypes
import math
import unicodedata
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from pypdfium2 import raw

from chartlake.records import Box
from chartlake.tasks.pages.reading.pdf.page import PdfPage

UNKNOWN = "\ufffd"
_INVISIBLE_MODES = raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP
_EMPTY_GLYPH = 0.015
"""In points. PDFium gives a glyph without an outline a box that is 0.01 high."""
_SAME_PLACE = 0.1
"""In ems. It is the margin that redaction leaves around text."""
_SOFT_HYPHENS = "\x02\xad\ufffe"
DINGBATS = {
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
    """The font, size, direction and colour that the characters of one text object share."""

    font: int
    font_name: str
    is_embedded: bool
    is_invisible: bool
    em: float
    """The type size, in points on the page as shown, like all lengths here."""
    angle: int
    """The direction of reading, in degrees clockwise from level."""
    slant: float
    """How far the type is sheared to look italic."""
    is_under_image: bool
    """One of the page's largest images is drawn after this text."""
    grey: int | None
    """The grey level that a substitute font is filled with. None if the fill is transparent or the font embedded."""
    colour: tuple[float, ...]
    """The red, green and blue of the fill, as it shows on white paper."""


@dataclass(slots=True)
class Character:
    """A character of the text layer, with its place on the page as shown."""

    text: str
    style: Style
    ink: Box
    """The box of the glyph, or the room left for it if `lacks_glyph`."""
    cell: Box
    """The room that the font leaves for the character."""
    start: float
    """Where the character begins, along the direction of reading."""
    end: float
    baseline: float
    """Where the baseline lies, across the direction of reading."""
    after_space: bool
    is_unmapped: bool
    """The font does not say which character this is, so `text` is only its code."""
    lacks_glyph: bool
    """The font is not in the file, and its substitute draws nothing for this character."""


def read_characters(page: PdfPage) -> list[Character]:
    """Returns a page's characters in the order of drawing, without spaces."""
    (a, b, c), (d, e, f), _ = page.to_display().tolist()

    def shown(left: float, bottom: float, right: float, top: float) -> Box:
        x0, x1 = a * left + b * bottom + c, a * right + b * top + c
        y0, y1 = d * left + e * bottom + f, d * right + e * top + f
        return x0 if x0 < x1 else x1, y0 if y0 < y1 else y1, x1 if x0 < x1 else x0, y1 if y0 < y1 else y0

    left, right, bottom, top, x, y = (ctypes.c_double() for _ in range(6))
    loose = raw.FS_RECTF()
    styles = _Styles(page)
    characters: list[Character] = []
    after_space = False
    with closing(page.text_page()) as text_page:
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
            style = styles.of(layer, index, owner)
            raw.FPDFText_GetCharBox(layer, index, left, right, bottom, top)
            raw.FPDFText_GetCharOrigin(layer, index, x, y)
            raw.FPDFText_GetLooseCharBox(layer, index, loose)
            cell = shown(loose.left, loose.bottom, loose.right, loose.top)
            origin = a * x.value + b * y.value + c, d * x.value + e * y.value + f
            text = _as_shown(chr(code) if code <= 0x10FFFF else UNKNOWN, style.font_name)
            is_unmapped = raw.FPDFText_HasUnicodeMapError(layer, index) == 1
            ink = shown(left.value, bottom.value, right.value, top.value)
            lacks_glyph = not style.is_embedded and min(ink[2] - ink[0], ink[3] - ink[1]) < _EMPTY_GLYPH
            ink, place = cell if lacks_glyph else ink, _placed(origin, cell, style)
            characters.append(Character(text, style, ink, cell, *place, after_space, is_unmapped, lacks_glyph))
            after_space = False
    return characters


def are_in_place(characters: list[Character], expected: list[Character]) -> bool:
    """Tells whether each character stands where one was expected. A font without stated widths takes a substitute's."""
    places = defaultdict(list)
    for character in expected:
        places[character.text].append((character.start, character.baseline))
    return all(
        any(math.dist((each.start, each.baseline), place) < _SAME_PLACE * each.style.em for place in places[each.text])
        for each in characters
        if not each.style.is_invisible
    )


class _Look(NamedTuple):
    """What PDFium says of a text object, apart from its place."""

    font: int
    size: float
    matrix: tuple[float, float, float, float]
    fill: tuple[int, ...]
    mode: int
    is_under_image: bool


class _Styles:
    """The styles of one page. Browsers make a text object of each character, and thousands of them look alike."""

    def __init__(self, page: PdfPage) -> None:
        self._display = page.to_display()[:2, :2].tolist()
        self._under_images = {ctypes.addressof(text.contents) for text in page.text_under_images}
        self._by_object: dict[int, Style] = {}
        self._by_look: dict[_Look, Style] = {}
        self._matrix, self._fill = raw.FS_MATRIX(), [ctypes.c_uint() for _ in range(4)]

    def of(self, layer: Any, index: int, owner: Any) -> Style:
        address = ctypes.addressof(owner.contents)
        if address not in self._by_object:
            matrix, font = self._matrix, raw.FPDFTextObj_GetFont(owner)
            raw.FPDFText_GetMatrix(layer, index, matrix)
            is_filled = raw.FPDFPageObj_GetFillColor(owner, *self._fill)
            look = _Look(
                ctypes.addressof(font.contents) if font else 0,
                raw.FPDFText_GetFontSize(layer, index),
                (matrix.a, matrix.b, matrix.c, matrix.d),
                tuple([level.value if is_filled else 0 for level in self._fill]),
                raw.FPDFTextObj_GetTextRenderMode(owner),
                address in self._under_images,
            )
            if look not in self._by_look:
                self._by_look[look] = self._style(look, font)
            self._by_object[address] = self._by_look[look]
        return self._by_object[address]

    def _style(self, look: _Look, font: Any) -> Style:
        (a, b, c, d), (red, green, blue, alpha) = look.matrix, look.fill
        name = ctypes.create_string_buffer(256)
        raw.FPDFFont_GetBaseFontName(font, name, len(name))
        is_embedded = raw.FPDFFont_GetIsEmbedded(font) == 1
        area = abs(a * d - b * c)
        along_x, along_y = ((by_x * a + by_y * b) * look.size for by_x, by_y in self._display)
        return Style(
            font=look.font,
            font_name=name.value.decode("latin-1").lower(),
            is_embedded=is_embedded,
            is_invisible=look.mode in _INVISIBLE_MODES,
            em=max(abs(look.size) * (area / (math.hypot(a, b) or 1)), 0.01),
            slant=max(0.0, (a * c + b * d) / (area or 1)),
            angle=round(math.degrees(math.atan2(along_y, along_x))) % 360,
            is_under_image=look.is_under_image,
            grey=None if is_embedded or not alpha else round(0.3 * red + 0.59 * green + 0.11 * blue),
            colour=tuple(255 - (255 - level) * alpha / 255 for level in (red, green, blue)),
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
    for family, shown in DINGBATS.items():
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
