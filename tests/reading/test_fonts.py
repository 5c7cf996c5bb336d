"""PDFs whose fonts are not in the file, on hosts with and without fonts. Every person here is fictional."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from pypdf.generic import NameObject
from pypdfium2 import _library_scope, raw
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont

from chartlake.records.page import Crop, PageStatus
from chartlake.tasks.pages.reading.doubts import MISSING_FONT
from chartlake.tasks.pages.reading.pdf import text_layer
from chartlake.tasks.privacy.document import DocumentIdentifiers
from chartlake.tasks.redaction.places import boxes_to_cover
from chartlake.tasks.structure import build_structure
from tests.privacy.documents import content_of
from tests.reading.pages import (
    ORDERS,
    SIZE,
    pdf_bytes,
    picture,
    read,
    read_without_engine,
    reader,
    rewritten,
    saved,
    texts,
    write_orders,
)

DOSE = "地高辛0.125mg每日一次"
FAMILY = "HostSong"


def build_font(path):
    """A Chinese font of blocks. As with AR PL UMing, PDFium draws its full stop beside the box that it reports."""

    def block(left, right, top):
        pen = TTGlyphPen(None)
        pen.moveTo((left, 0))
        for corner in (left, top), (right, top), (right, 0):
            pen.lineTo(corner)
        pen.closePath()
        return pen.glyph()

    glyphs = {".notdef": TTGlyphPen(None).glyph(), "wide": block(50, 950, 800), "narrow": block(600, 900, 700)}
    glyphs["stop"] = block(300, 400, 100)
    names = dict.fromkeys(range(0x21, 0x7F), "narrow") | dict.fromkeys(range(0x4E00, 0xA000), "wide")
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(names | {ord("."): "stop"})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics({name: (1000, getattr(glyph, "xMin", 0)) for name, glyph in glyphs.items()})
    builder.setupHorizontalHeader(ascent=880, descent=-120)
    builder.setupNameTable({"familyName": FAMILY, "styleName": "Regular"})
    latin, simplified_chinese = 1, 1 << 18
    builder.setupOS2(ulCodePageRange1=latin | simplified_chinese)
    builder.setupPost()
    builder.save(path)


@pytest.fixture
def host(tmp_path_factory):
    """Gives a function that sets whether PDFium finds one font or none, in place of this machine's."""
    folders = {True: tmp_path_factory.mktemp("fonts"), False: tmp_path_factory.mktemp("no-fonts")}
    build_font(folders[True] / "host.ttf")
    paths, start = (ctypes.c_char_p * 2)(), raw.FPDF_InitLibraryWithConfig

    def start_with_paths(config):
        config.m_pUserFontPaths = ctypes.cast(paths, type(config.m_pUserFontPaths))
        start(config)

    def switch(*, has_fonts):
        _library_scope.destroy_lib()
        paths[0] = bytes(folders[has_fonts])
        _library_scope.init_lib()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(raw, "FPDF_InitLibraryWithConfig", start_with_paths)
        switch(has_fonts=True)
        yield switch
    _library_scope.destroy_lib()
    _library_scope.init_lib()


def write_chinese(canvas, text=DOSE, y=100):
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    canvas.setFont("STSong-Light", 12)
    canvas.drawString(20, y, text)


def with_font(content, old_name, **entries):
    """Changes entries of a font's dictionary."""

    def change(page):
        fonts = (font.get_object() for font in page["/Resources"]["/Font"].values())
        (font,) = (font for font in fonts if font["/BaseFont"] == f"/{old_name}")
        font.update({NameObject(f"/{key}"): NameObject(f"/{value}") for key, value in entries.items()})

    return rewritten(content, change)


def unmapped(content):
    """Leaves the Chinese font with codes that stand for no character."""

    def change(page):
        for font in page["/Resources"]["/Font"].values():
            for descendant in font.get_object().get("/DescendantFonts", []):
                del descendant["/CIDSystemInfo"]

    return rewritten(with_font(content, "STSong-Light", Encoding="Identity-H"), change)


def ink_of(image):
    return image[..., 0] < 128


def outside(ink, boxes):
    ink, (height, width) = ink.copy(), ink.shape
    for box in boxes:
        x0, y0, x1, y1 = (np.clip(box, 0, 1) * (width, height, width, height)).round().astype(int)
        ink[y0:y1, x0:x1] = False
    return ink


def to_cover(reading):
    structure = build_structure([reading])
    return boxes_to_cover([reading], structure, DocumentIdentifiers(content_of(), structure).find)[1]


def test_readings_are_the_same_with_and_without_host_fonts(tmp_path, host):
    path, found = saved(tmp_path, pdf_bytes(write_chinese)), []
    for has_fonts in False, True:
        host(has_fonts=has_fonts)
        pages = reader()
        (reading,) = pages.read_pages([(path, 1)])
        found.append((reading, pages.read_crops(path, reading, [Crop(page_number=1, bbox=reading.lines[0].bbox)])))
        pages.close_documents()
        assert (texts(reading), reading.review_reasons) == ([DOSE], [])
    assert found[0] == found[1]


@pytest.mark.parametrize("has_fonts", [False, True])
def test_people_see_host_fonts_and_later_readings_do_not(tmp_path, host, has_fonts):
    host(has_fonts=has_fonts)
    path, pages = saved(tmp_path, pdf_bytes(lambda canvas: write_chinese(canvas, "地高辛"))), reader()
    (first,) = pages.read_pages([(path, 1)])
    for _ in range(2):
        assert ink_of(pages.render(path, first)).any() == has_fonts
        assert pages.read_pages([(path, 1)]) == [first]


def test_a_reading_does_not_depend_on_the_pages_before_it(tmp_path, host):
    host(has_fonts=False)
    path = saved(tmp_path, pdf_bytes(write_chinese))
    other = saved(tmp_path, pdf_bytes(lambda canvas: write_chinese(canvas, "illi")))
    first, _, again = read(path), read(other), read(path)
    assert first == again


def test_documents_can_be_read_in_turn(tmp_path):
    paths = [saved(tmp_path, pdf_bytes(lambda canvas, line=line: write_orders(canvas, [line]))) for line in ORDERS]
    readings = reader().read_pages([(path, 1) for path in paths * 2])
    assert [text for reading in readings for text in texts(reading)] == ORDERS * 2


@pytest.mark.parametrize("has_fonts", [False, True])
def test_characters_that_are_placed_one_by_one_are_kept(tmp_path, host, has_fonts):
    def draw(canvas):
        for character in DOSE:
            write_chinese(canvas, character)
            canvas.translate(canvas.stringWidth(character), 0)

    host(has_fonts=has_fonts)
    assert texts(read_without_engine(saved(tmp_path, pdf_bytes(draw)))) == [DOSE]


@pytest.mark.parametrize(("ground", "ink", "is_read"), [(0, 1, True), (0, 0, False), (1, 1, False), (1, 0.8, True)])
def test_a_character_without_a_glyph_is_judged_by_its_colour(tmp_path, ground, ink, is_read):
    def draw(canvas):
        write_orders(canvas, ORDERS[:1])
        canvas.setFillGray(ground)
        canvas.rect(19, 57, 38, 14, stroke=0, fill=1)
        canvas.setFillGray(ink)
        write_chinese(canvas, "地高辛", y=60)

    assert texts(read(saved(tmp_path, pdf_bytes(draw)))) == ORDERS[:1] + ["地高辛"] * is_read


@pytest.mark.parametrize(("place", "is_read"), [("over", True), ("under", False), ("transparent", False)])
def test_chinese_on_a_scan_is_read_only_if_it_is_typed_over_it(tmp_path, place, is_read):
    def draw(canvas):
        if place == "under":
            write_chinese(canvas, "地高辛")
        canvas.drawImage(ImageReader(picture()), 0, 0, *SIZE)
        if place != "under":
            canvas.setFillAlpha(0 if place == "transparent" else 1)
            write_chinese(canvas, "地高辛")

    assert ("地高辛" in texts(read(saved(tmp_path, pdf_bytes(draw))))) == is_read


@pytest.mark.parametrize("fault", ["off its box", "no glyph"])
def test_a_small_character_that_a_substitute_misdraws_is_kept(tmp_path, monkeypatch, fault):
    read_characters = text_layer.read_characters

    def misdrawn(character):
        x0, y0, x1, y1 = character.ink
        if fault == "no glyph":
            return replace(character, lacks_glyph=True)
        return replace(character, ink=(x0, y0 - 15, x1, y1 - 15))

    monkeypatch.setattr(
        text_layer,
        "read_characters",
        lambda page: [misdrawn(each) if each.text in ".,-'" else each for each in read_characters(page)],
    )
    line = "Don't give 0.125 mg or 5,000 IU for 1-2 days"
    reading = read_without_engine(saved(tmp_path, pdf_bytes(lambda canvas: write_orders(canvas, [line]))))
    assert (texts(reading), reading.review_reasons) == ([line], [])


def test_a_decimal_point_that_does_not_show_needs_review(tmp_path):
    def draw(canvas):
        text = canvas.beginText(20, 100)
        for piece, grey in ("Warfarin 2 ", 0), (".", 1), (" 5 mg", 0):
            text.setFillGray(grey)
            text.textOut(piece)
        canvas.drawText(text)

    reading = read_without_engine(saved(tmp_path, pdf_bytes(draw)))
    assert (texts(reading), reading.review_reasons) == (["Warfarin 2 5 mg"], [MISSING_FONT])


@pytest.mark.parametrize("others", [[], ORDERS[:1]])
def test_text_that_can_be_neither_taken_nor_drawn_needs_review(tmp_path, host, others):
    def draw(canvas):
        write_orders(canvas, others)
        write_chinese(canvas, "地高辛每日一次", y=60)

    reading = read(saved(tmp_path, unmapped(pdf_bytes(draw))))
    assert (reading.status, texts(reading)) == (PageStatus.OK, others)
    assert MISSING_FONT in reading.review_reasons


@pytest.mark.parametrize(("label", "secret"), [("姓名：", "任重道"), ("住院号：", "0482913"), ("", "龘齉爨灪")])
def test_redaction_covers_what_a_host_font_draws(tmp_path, host, label, secret):
    """The rare characters are taken for a garbled font, so they are drawn for people but never read."""

    def drawn(text):
        path, pages = saved(tmp_path, pdf_bytes(lambda canvas: write_chinese(canvas, text))), reader()
        (reading,) = pages.read_pages([(path, 1)])
        return ink_of(pages.render(path, reading)), to_cover(reading)

    (label_ink, _), (ink, boxes) = drawn(label), drawn(label + secret)
    assert (ink & ~label_ink).any()
    assert not outside(ink & ~label_ink, boxes).any()


def test_a_host_font_does_not_move_text_out_of_its_boxes(tmp_path, host):
    content = pdf_bytes(lambda canvas: write_orders(canvas, ["MRN: 4471902"]))
    path = saved(tmp_path, with_font(content, "Helvetica", BaseFont=FAMILY))
    reading = read_without_engine(path)
    ink = ink_of(reader().render(path, reading))
    ink[:, : round(reading.lines[0].char_starts[len("MRN: ")] * reading.width)] = False
    assert ink.any()
    assert not outside(ink, to_cover(reading)).any()
