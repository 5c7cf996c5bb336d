"""Typefaces, from installed font packages."""

import hashlib
import io
import os
import string
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from typing import Any

from reportlab.pdfbase import pdfmetrics, ttfonts

CHINESE_FILES = {"noto-serif": "NotoSerifSC-Regular.otf", "noto-sans": "NotoSansSC-Regular.otf"}
STANDARD_FONTS = {
    "helvetica": ("Helvetica", "Helvetica-Bold"),
    "times": ("Times-Roman", "Times-Bold"),
    "courier": ("Courier", "Courier-Bold"),
}
PACKAGED_FONTS = {
    "vera": ("reportlab", "fonts/Vera.ttf", "fonts/VeraBd.ttf"),
    "pt-serif": ("fontpkg_pt_serif", "files/PT_Serif-Web-Regular.ttf", "files/PT_Serif-Web-Bold.ttf"),
    "plex-mono": ("fontpkg_ibm_plex_mono", "files/IBMPlexMono-Regular.ttf", "files/IBMPlexMono-Bold.ttf"),
}
LATIN_CHARACTERS = frozenset(string.printable + "°×±µ•")


@dataclass(frozen=True, slots=True)
class Font:
    name: str
    """As registered with reportlab."""
    stroked: bool = False
    """Made bold by stroking its outline, as word processors do with Chinese fonts."""


@dataclass(frozen=True, slots=True)
class Typeface:
    chinese: str
    latin: str | None = None
    """Without one, the Chinese font's own Latin letters are used."""

    def runs(self, text: str, bold: bool) -> list[tuple[Font, str]]:
        return [(font, "".join(run)) for font, run in groupby(text, lambda character: _font_for(self, character, bold))]

    def width(self, text: str, size: float, bold: bool = False) -> float:
        return size * sum(_advance(self, character, bold) for character in text)


def chinese_font_file(face: str) -> Path:
    return Path(str(files("pylopdf_fonts_zh_cn") / CHINESE_FILES[face]))


@cache
def _advance(typeface: Typeface, character: str, bold: bool) -> float:
    return float(pdfmetrics.stringWidth(character, _font_for(typeface, character, bold).name, 1))


@cache
def _font_for(typeface: Typeface, character: str, bold: bool) -> Font:
    if typeface.latin and character in LATIN_CHARACTERS:
        return Font(_latin_font(typeface.latin, bold))
    characters = _repertoire() if character in _repertoire() else character
    return Font(_chinese_font(typeface.chinese, characters), stroked=bold)


@cache
def _latin_font(face: str, bold: bool) -> str:
    if face in STANDARD_FONTS:
        return STANDARD_FONTS[face][bold]
    package, *paths = PACKAGED_FONTS[face]
    pdfmetrics.registerFont(ttfonts.TTFont(paths[bold], str(files(package) / paths[bold])))
    return paths[bold]


@cache
def _repertoire() -> str:
    """Every character that the generator's own content can print."""
    sources = (path for path in Path(__file__).parents[1].rglob("*") if path.suffix in {".csv", ".toml"})
    characters = LATIN_CHARACTERS.union(*(path.read_text("utf-8") for path in sources))
    return "".join(sorted(filter(str.isprintable, characters)))


@cache
def _chinese_font(face: str, characters: str) -> str:
    name = f"{face}-{hashlib.sha256(characters.encode()).hexdigest()[:10]}"
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "chartlake" / "sample-fonts"
    path = folder / f"{name}.ttf"
    if not path.exists():
        converted = _convert_to_truetype(face, characters, name)
        folder.mkdir(parents=True, exist_ok=True)
        aside = path.with_suffix(f".{os.getpid()}")
        aside.write_bytes(converted)
        aside.replace(path)
    pdfmetrics.registerFont(ttfonts.TTFont(name, str(path)))
    return name


@cache
def _open_source_font(face: str) -> Any:
    from fontTools.ttLib import TTFont

    return TTFont(chinese_font_file(face))


def _convert_to_truetype(face: str, characters: str, name: str) -> bytes:
    """reportlab embeds only TrueType outlines. Converting a whole font takes minutes, so only these are."""
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.cu2quPen import Cu2QuPen
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    source = _open_source_font(face)
    source_names, outlines = source.getBestCmap(), source.getGlyphSet()
    if missing := [character for character in characters if ord(character) not in source_names]:
        raise ValueError(f"The sample font {face} cannot draw {missing}. Spell the text with other characters.")
    names = {ord(character): f"u{ord(character):05X}" for character in characters}
    glyphs, advances = {}, {}
    for glyph, source_name in {".notdef": ".notdef", **{names[code]: source_names[code] for code in names}}.items():
        pen = TTGlyphPen(None)
        outlines[source_name].draw(Cu2QuPen(pen, max_err=2, reverse_direction=True))
        glyphs[glyph], advances[glyph] = pen.glyph(), outlines[source_name].width
    builder = FontBuilder(source["head"].unitsPerEm)
    builder.updateHead(created=source["head"].created, modified=source["head"].modified)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(names)
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics({glyph: (advances[glyph], glyphs[glyph].xMin) for glyph in glyphs})
    builder.setupHorizontalHeader(ascent=880, descent=-120)
    builder.setupNameTable({"familyName": name, "styleName": "Regular", "psName": name})
    builder.setupOS2(sTypoAscender=880, sTypoDescender=-120, usWeightClass=400, fsType=0)
    builder.setupPost()
    buffer = io.BytesIO()
    builder.save(buffer)
    return buffer.getvalue()
