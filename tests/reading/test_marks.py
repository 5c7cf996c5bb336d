"""Marks are seen alike on a digital page and on its scan."""

from contextlib import nullcontext
from dataclasses import replace
from math import cos, radians, sin
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from pypdf.generic import ArrayObject, DictionaryObject, FloatObject, NameObject
from reportlab.pdfbase.pdfmetrics import stringWidth

from chartlake.settings import Settings
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.actions import PageActions
from chartlake.tasks.pages.download import StoredDocument
from chartlake.tasks.pages.reading.doubts import MARKS_NOT_SOUGHT
from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.structure import build_structure
from samples import make_record
from tests.reading.pages import ORDERS, pdf_bytes, picture, read, reader, rewritten, saved, write_orders

both_ways = pytest.mark.parametrize("scanned", [False, True], ids=["digital", "scan"])
END = 20 + stringWidth(ORDERS[1], "Helvetica", 11)


def structure_of(tmp_path, draw, scanned=False, **options):
    content = picture(draw, **options).rotate(0.7, 3, fillcolor="white") if scanned else pdf_bytes(draw, **options)
    return build_structure([read(saved(tmp_path, content))])


def marked(structure):
    return [(each.marking, " ".join(line.text for line in each.lines)) for each in structure.marks[1].marked]


def with_orders(draw):
    return lambda canvas: (write_orders(canvas), draw(canvas))


STROKES = {
    "line": lambda canvas: canvas.line(19, 83.5, END + 1, 83.5),
    "thin rectangle": lambda canvas: canvas.rect(20, 83, END - 20, 0.7, stroke=0, fill=1),
    "pen": lambda canvas: (canvas.setStrokeColorRGB(0, 0, 0.6), canvas.bezier(17, 82, 60, 86, 110, 81, END + 4, 85)),
}


@both_ways
@pytest.mark.parametrize("stroke", STROKES)
def test_a_stroke_through_a_line(tmp_path, stroke, scanned):
    structure = structure_of(tmp_path, with_orders(STROKES[stroke]), scanned)
    assert [(marking, text[:8]) for marking, text in marked(structure)] == [("struck", "Warfarin")]
    assert "~~Warfarin" in structure.page_texts[1]


def test_a_stroke_through_part_of_a_number_only_puts_it_in_doubt(tmp_path):
    left = 20 + stringWidth("Warfarin 2.", "Helvetica", 11)
    structure = structure_of(tmp_path, with_orders(lambda canvas: canvas.line(left, 83.5, left + 7, 83.5)))
    assert marked(structure) == [("unclear", "5")]
    assert [line.text for line in structure.marks[1].standing.lines if "Warfarin" in line.text] == [ORDERS[1]]


def test_bold_chinese_characters_that_touch_are_not_struck_but_a_short_word_with_a_stroke_is(tmp_path):
    def struck(reading):
        return [text for marking, text in marked(build_structure([reading])) if marking == "struck"]

    reading = read(page := make_record(110, "outpatient_note", "zh", "second").save(tmp_path / "note.pdf", "ordinary"))
    assert struck(reading) == []
    line = next(line for line in reading.lines if "自述" in line.text)
    level = reader().render(page, reading).copy()
    x0, y0, x1, y1 = np.multiply(line.span_box(0, 4), level.shape[1::-1] * 2).astype(int)
    level[(y0 + y1) // 2 : (y0 + y1) // 2 + 2, x0:x1] = 40
    assert list(map(len, struck(read(saved(tmp_path, Image.fromarray(level)))))) == [4]


def test_a_strike_out_annotation(tmp_path):
    def annotate(page):
        numbers = {"/Rect": [20, 77, END, 90], "/QuadPoints": [20, 90, END, 90, 20, 77, END, 77], "/C": [1, 0, 0]}
        annotation = {NameObject(key): ArrayObject(map(FloatObject, values)) for key, values in numbers.items()}
        annotation[NameObject("/Subtype")] = NameObject("/StrikeOut")
        page[NameObject("/Annots")] = ArrayObject([DictionaryObject(annotation)])

    reading = read(saved(tmp_path, rewritten(pdf_bytes(write_orders), annotate)))
    assert marked(build_structure([reading])) == [("struck", ORDERS[1])]


@both_ways
def test_underlines_rules_and_highlights_strike_nothing(tmp_path, scanned):
    def draw(canvas):
        canvas.setFillColorRGB(1, 1, 0.4)
        canvas.rect(18, 97, 150, 12, stroke=0, fill=1)
        canvas.setFillGray(0)
        write_orders(canvas)
        canvas.line(20, 78.5, END, 78.5)
        canvas.grid([15, 200], [56, 70])

    assert marked(structure_of(tmp_path, draw, scanned)) == []


@both_ways
def test_a_rule_across_the_page_only_puts_the_words_in_doubt(tmp_path, scanned):
    structure = structure_of(tmp_path, with_orders(lambda canvas: canvas.line(0, 83.5, 260, 83.5)), scanned)
    assert [marking for marking, _ in marked(structure)] == ["unclear"]


def ticked_by_hand(canvas, y):
    canvas.rect(6, y, 9, 9)
    canvas.lines([(7, y + 5, 10, y + 1), (10, y + 1, 17, y + 13)])


BOXES = {
    "crossed": (
        lambda canvas, y: canvas.rect(6, y, 9, 9),
        lambda canvas, y: (canvas.rect(6, y, 9, 9), canvas.lines([(6, y, 15, y + 9), (6, y + 9, 15, y)])),
    ),
    "by hand": (lambda canvas, y: canvas.rect(6, y, 9, 9), ticked_by_hand),
    "filled": (lambda canvas, y: canvas.rect(6, y, 9, 9), lambda canvas, y: canvas.rect(6, y, 9, 9, fill=1)),
    "round": (
        lambda canvas, y: canvas.circle(10, y + 4.5, 5),
        lambda canvas, y: (canvas.circle(10, y + 4.5, 5), canvas.circle(10, y + 4.5, 2, fill=1)),
    ),
}


@both_ways
@pytest.mark.parametrize("kind", BOXES)
def test_drawn_boxes(tmp_path, kind, scanned):
    empty, ticked = BOXES[kind]
    draw = with_orders(lambda canvas: (ticked(canvas, 99), empty(canvas, 79), ticked(canvas, 59)))
    assert marked(structure_of(tmp_path, draw, scanned)) == [("unticked", ORDERS[1])]


@pytest.mark.parametrize("style", ["check", "cross", "circle"])
def test_the_boxes_of_a_fillable_form(tmp_path, style):
    def draw(canvas):
        for row in range(3):
            canvas.acroForm.checkbox(name=f"b{row}", x=5, y=98 - 20 * row, size=11, checked=row != 1, buttonStyle=style)

    assert marked(structure_of(tmp_path, with_orders(draw))) == [("unticked", ORDERS[1])]


@both_ways
def test_a_raised_digit_does_not_join_its_number(tmp_path, scanned):
    def draw(canvas):
        for y, before, digit in ((100, "Ferritin 48", "2"), (80, "Viral load 3.1 x 10", "4"), (60, "Sodium 1424", "")):
            canvas.setFont("Helvetica", 11)
            canvas.drawString(20, y, before)
            canvas.setFont("Helvetica", 7.5)
            canvas.drawString(20.3 + stringWidth(before, "Helvetica", 11), y + 4, digit)

    text = structure_of(tmp_path, draw, scanned).page_texts[1]
    assert all(number in text for number in ("48²", "10⁴", "1424"))


def turned(canvas, text, x, y, angle):
    canvas.saveState()
    canvas.translate(x, y)
    canvas.rotate(angle)
    canvas.drawCentredString(0, 0, text)
    canvas.restoreState()


def test_a_seal_keeps_its_letters_and_leaves_a_red_result(tmp_path):
    def draw(canvas):
        canvas.setFont("Helvetica", 11)
        canvas.drawString(20, 60, "Potassium")
        canvas.setFillColorRGB(0.85, 0.1, 0.1)
        canvas.setStrokeColorRGB(0.85, 0.1, 0.1)
        canvas.drawString(140, 60, "6.2")
        canvas.circle(150, 65, 50)
        canvas.drawString(125, 35, "CHECKED")
        for letter, angle in zip("CLINIC", range(50, -51, -20), strict=True):
            turned(canvas, letter, 150 - 36 * sin(radians(angle)), 65 + 36 * cos(radians(angle)), angle)

    structure = structure_of(tmp_path, draw)
    assert sorted(line.text for line in structure.marks[1].standing.lines) == ["6.2", "Potassium"]
    assert [block.text.replace(" ", "") for block in structure.blocks if block.kind == "figure"] == ["CLINICCHECKED"]


@pytest.mark.parametrize("angle", [0, 20])
def test_a_tiled_watermark_is_running_furniture(tmp_path, angle):
    def draw(canvas):
        write_orders(canvas)
        canvas.setFillGray(0.8)
        canvas.setFontSize(8)
        for x, y in ((x, y) for x in (50, 220) for y in (20, 140, 200)):
            turned(canvas, "Clerk 30418", x, y, angle)

    structure = structure_of(tmp_path, draw, size=(270, 230))
    assert " ".join(block.text for block in structure.blocks if not block.running).split() == " ".join(ORDERS).split()
    assert structure.page_texts[1].count("Clerk 30418") == 6


@both_ways
def test_an_earlier_reading_is_completed_without_ocr(tmp_path, scanned):
    def refuse(_):
        raise AssertionError("the page was sent to OCR")

    draw = with_orders(STROKES["line"])
    path = saved(tmp_path, picture(draw) if scanned else pdf_bytes(draw))
    reading = read(path)
    assert reading.marks
    assert (
        PageReader(ReadingSettings(), load=refuse).complete(path, replace(reading, marks=[], marks_revision=0))
        == reading
    )


@pytest.mark.parametrize("may_read", [True, False])
def test_a_checkpoint_keeps_the_marks_that_it_was_given_or_its_page_is_flagged(tmp_path, may_read):
    path = saved(tmp_path, pdf_bytes(with_orders(STROKES["line"])))
    whole = read(path)
    earlier = replace(whole, marks=[], marks_revision=0)
    actions = PageActions(SimpleNamespace(settings=Settings(), stage=nullcontext), reader())
    document = StoredDocument(path, str(tmp_path), None, str(tmp_path / "lake"), "engine", "0" * 64)
    actions.checkpoints(document).save(earlier)

    completed = actions.completed(document, earlier, may_read)

    assert completed.marks == actions.checkpoints(document).load(1).marks == (whole.marks if may_read else [])
    assert (MARKS_NOT_SOUGHT in completed.review_reasons) is not may_read
