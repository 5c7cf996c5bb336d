import re

import numpy as np
import pypdf
import pypdf.annotations
import pytest
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont

from chartlake.records.page import Method, PageStatus
from chartlake.tasks.pages.reading.doubts import STRUCK_OUT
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


def draw_scan(canvas):
    canvas.drawImage(ImageReader(picture()), 0, 0, *SIZE)


def test_a_sound_layer_needs_no_engine(tmp_path):
    reading = read_without_engine(saved(tmp_path, pdf_bytes(write_orders)))
    assert (texts(reading), reading.method, reading.review_reasons) == (ORDERS, Method.TEXT_LAYER, [])
    assert reading.lines[0].text_height == pytest.approx(11 / SIZE[1], rel=0.01)


def test_a_table_gives_cells_rules_ticks_and_exponents(tmp_path):
    def draw(canvas):
        canvas.setFont("Helvetica", 10)
        canvas.grid([20, 80, 150, 240], [60, 80, 100])
        canvas.drawRightString(78, 86, "WBC")
        canvas.drawString(82, 86, "6.1")
        text = canvas.beginText(155, 86)
        text.textOut("10")
        text.setRise(4)
        text.textOut("9")
        text.setRise(0)
        text.textOut("/L")
        canvas.drawText(text)
        canvas.drawString(40, 30, "Fasting")
        canvas.rect(26, 29, 9, 9)

    reading = read_without_engine(saved(tmp_path, pdf_bytes(draw)))
    assert texts(reading) == ["WBC", "6.1", "10⁹/L", "☐", "Fasting"]
    assert len(reading.rules) == 7


def test_chinese_survives_a_font_that_is_not_in_the_file(tmp_path):
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))

    def draw(canvas):
        canvas.setFont("STSong-Light", 12)
        canvas.drawString(20, 100, "地高辛0.125mg每日一次")

    assert texts(read_without_engine(saved(tmp_path, pdf_bytes(draw)))) == ["地高辛0.125mg每日一次"]


def test_small_print_keeps_its_decimal_points(tmp_path):
    pdfmetrics.registerFont(TTFont("Vera", "Vera.ttf"))

    def draw(canvas):
        canvas.setFont("Vera", 5)
        for row in range(50):
            # Each row falls differently on the pixels.
            canvas.drawString(50 + 0.37 * row, 780 - 14.13 * row, ORDERS[0])

    assert texts(read_without_engine(saved(tmp_path, pdf_bytes(draw, size=(595, 842))))) == ORDERS[:1] * 50


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_boxes_follow_a_rotated_and_cropped_page(tmp_path, rotation):
    def turn(page):
        page.cropbox = pypdf.generic.RectangleObject([10, 40, 200, 125])
        page.rotate(rotation)

    path = saved(tmp_path, rewritten(pdf_bytes(write_orders), turn))
    reading = read_without_engine(path)
    assert texts(reading) == ORDERS
    first = min(reading.lines, key=lambda line: line.bbox[1])
    assert (first.bbox[0], first.text_height) == pytest.approx((10 / 190, 11 / 85), abs=0.005)
    assert not first.vertical
    rows, columns = np.nonzero(reader().render(path, reading)[..., 0] < 128)
    assert (columns.min() / reading.width, rows.min() / reading.height) == pytest.approx(first.bbox[:2], abs=0.03)


def test_hidden_text_is_left_out(tmp_path):
    def draw(canvas):
        write_orders(canvas)
        canvas.setFillGray(1)
        canvas.rect(15, 75, 200, 17, stroke=0, fill=1)
        canvas.drawString(20, 20, "white on white")
        canvas.setFillGray(0)
        canvas.drawString(400, 20, "off the page")

    assert texts(read(saved(tmp_path, pdf_bytes(draw)))) == [ORDERS[0], ORDERS[2]]


def test_a_correction_typed_over_a_value_wins(tmp_path):
    def draw(canvas):
        write_orders(canvas, ["Warfarin 7.5 mg every night"])
        canvas.setFillGray(1)
        canvas.rect(63, 96, 18, 14, stroke=0, fill=1)
        canvas.setFillGray(0)
        canvas.drawString(64.6, 100, "2.0")

    assert texts(read(saved(tmp_path, pdf_bytes(draw)))) == ["Warfarin 2.0 mg every night"]


def test_text_drawn_twice_for_boldness_counts_once(tmp_path):
    def draw(canvas):
        write_orders(canvas)
        canvas.translate(0.3, 0)
        write_orders(canvas)

    assert texts(read_without_engine(saved(tmp_path, pdf_bytes(draw)))) == ORDERS


@pytest.mark.parametrize("hiding", ["invisible", "under the scan"])
def test_another_programs_ocr_layer_is_not_trusted(tmp_path, hiding):
    def draw(canvas):
        if hiding == "invisible":
            draw_scan(canvas)
        canvas.drawString(20, 100, "Digoxin 0.725 mg once daily", mode=3 if hiding == "invisible" else 0)
        if hiding != "invisible":
            draw_scan(canvas)

    reading = read(saved(tmp_path, pdf_bytes(draw)))
    assert (texts(reading), reading.method) == (ORDERS, Method.OCR)


def test_a_shuffled_character_map_goes_to_ocr(tmp_path):
    pdfmetrics.registerFont(TTFont("Vera", "Vera.ttf"))

    def draw(canvas):
        canvas.setFont("Vera", 11)
        canvas.drawString(20, 100, ORDERS[0])

    def shuffle(page):
        fonts = [font.get_object() for font in page["/Resources"]["/Font"].values()]
        (table,) = (font["/ToUnicode"] for font in fonts if "/ToUnicode" in font)
        table.set_data(re.sub(rb"> <00([67].)>", lambda m: b"> <00%02X>" % (97 + int(m[1], 16) % 26), table.get_data()))

    assert read_without_engine(saved(tmp_path, pdf_bytes(draw))).method is Method.TEXT_LAYER
    reading = read(saved(tmp_path, rewritten(pdf_bytes(draw), shuffle)))
    assert (texts(reading), reading.method) == (ORDERS[:1], Method.OCR)


def test_a_typed_stamp_does_not_hide_the_scan_under_it(tmp_path):
    def draw(canvas):
        draw_scan(canvas)
        canvas.drawString(20, 15, "Received 2024-03-01")

    reading = read(saved(tmp_path, pdf_bytes(draw)))
    assert (texts(reading), reading.method) == ([*ORDERS, "Received 2024-03-01"], Method.MIXED)


def test_text_in_a_picture_is_read_once_and_in_its_place(tmp_path):
    def draw(canvas):
        write_orders(canvas, ORDERS[:1])
        canvas.drawImage(ImageReader(picture().crop((40, 110, 500, 150))), 20, 40, 166, 14.4)

    reading = read(saved(tmp_path, pdf_bytes(draw)))
    assert (texts(reading), reading.method) == (ORDERS[:2], Method.MIXED)
    assert reading.lines[1].bbox[1] == pytest.approx(1 - 53 / SIZE[1], abs=0.03)


def test_form_fields_and_annotations_are_read(tmp_path):
    def draw(canvas):
        write_orders(canvas, ["Name"])
        canvas.acroForm.textfield("Jane Roe", name="name", x=80, y=95, width=100, height=18, borderWidth=0, fontSize=11)

    def annotate(page):
        note = pypdf.annotations.FreeText(text="Allergic to penicillin", rect=(20, 40, 200, 60), border_color=None)
        page.pdf.add_annotation(0, note)

    found = texts(read(saved(tmp_path, rewritten(pdf_bytes(draw), annotate))))
    assert found == ["Name", "Jane Roe", "Allergic to penicillin"]


def test_a_struck_out_dose_is_doubted(tmp_path):
    def draw(canvas):
        write_orders(canvas)
        canvas.line(20, 103.5, 160, 103.5)

    reading = read_without_engine(saved(tmp_path, pdf_bytes(draw)))
    assert reading.review_reasons == [STRUCK_OUT]
    assert [min(line.char_confidences) for line in reading.lines] == [0.5, 1, 1]


def test_an_empty_page_is_blank(tmp_path):
    assert read_without_engine(saved(tmp_path, pdf_bytes(lambda _: None))).status is PageStatus.BLANK
