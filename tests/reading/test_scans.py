import re

import cv2
import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageOps

from chartlake.records.page import Crop, PageStatus
from chartlake.tasks.pages.reading.doubts import UNEXPLAINED_INK
from samples import make_record, make_records, write_lines
from tests.reading.pages import ORDERS, SIZE, pdf_bytes, picture, read, reader, saved, texts, write_orders

PAGE = picture()


def shadowed():
    light = np.where(np.arange(PAGE.width) > 200, 0.35, 1.0)[None, :, None]
    return Image.fromarray((np.asarray(PAGE) * cv2.blur(light, (25, 1))[..., None]).astype(np.uint8))


def sealed():
    seal = Image.new("RGB", PAGE.size, "white")
    pen = ImageDraw.Draw(seal)
    pen.ellipse((120, 20, 340, 240), outline=(225, 50, 50), width=8)
    pen.regular_polygon((230, 130, 35), 5, fill=(225, 50, 50))
    return ImageChops.multiply(PAGE, seal)


def in_perspective():
    corners = (-30, -10, -5, PAGE.height + 5, PAGE.width, PAGE.height + 50, PAGE.width + 10, -60)
    return PAGE.transform(PAGE.size, Image.Transform.QUAD, corners, Image.Resampling.BICUBIC, fillcolor="white")


DAMAGE = {
    "none": lambda: PAGE,
    **{f"turned {angle}": lambda angle=angle: PAGE.rotate(angle, expand=True) for angle in (90, 180, 270)},
    **{
        f"skewed {angle}": lambda angle=angle: PAGE.rotate(angle, Image.Resampling.BICUBIC, True, fillcolor="white")
        for angle in (-3, 20, 184)
    },
    "faint": lambda: PAGE.point(lambda level: 200 + level // 5),
    "negative": lambda: ImageOps.invert(PAGE),
    "red": lambda: ImageOps.colorize(PAGE.convert("L"), "red", "white"),
    "shadow": shadowed,
    "seal": sealed,
    "perspective": in_perspective,
    "600 dpi": lambda: picture(dpi=600),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_changes_neither_reading(tmp_path, damage):
    path = saved(tmp_path, DAMAGE[damage]())
    reading = read(path)
    assert (texts(reading), reading.review_reasons) == (ORDERS, [])
    line = min(reading.lines, key=lambda line: line.bbox[1])
    crops = [Crop(page_number=1, bbox=line.span_box(8, 13), variant=variant) for variant in (0, 1, 2)]
    assert [again.text for again in reader().read_crops(path, reading, crops)] == ["0.125"] * 3


def test_a_scan_is_measured_like_its_digital_page(tmp_path):
    def draw(canvas):
        write_orders(canvas)
        canvas.setFont("Helvetica-Bold", 14)
        canvas.drawString(20, 25, "Discharge plan")
        canvas.line(20, 48, 240, 48)

    scan, digital = read(saved(tmp_path, picture(draw))), read(saved(tmp_path, pdf_bytes(draw)))
    for reading in (scan, digital):
        *body, heading = sorted(reading.lines, key=lambda line: line.bbox[1])
        assert heading.stroke_weight > 1.2 * max(line.stroke_weight for line in body)
        assert [line.text_height * SIZE[1] for line in (*body, heading)] == pytest.approx([11, 11, 11, 14], rel=0.1)
        assert reading.rules == [pytest.approx((20 / 260, 82 / 130, 240 / 260, 82 / 130), abs=0.012)]


def test_lone_signs_in_cells_are_kept(tmp_path):
    rows = ["尿蛋白\t-\t阴性", "尿潜血\t+\t阴性", "血红蛋白\t98\t↓", "白细胞\t11.2\t↑", "剩余碱\t-2.5\t%"]
    write_lines(tmp_path / "table.png", rows)
    found = sorted(read(tmp_path / "table.png").lines, key=lambda line: line.text)
    assert [line.text for line in found] == sorted(cell for row in rows for cell in row.split("\t"))


def test_a_rule_parts_two_cells_that_nearly_touch(tmp_path):
    def draw(canvas):
        canvas.setFont("Helvetica", 11)
        canvas.grid([20, 120, 220], [40, 60, 80, 100])
        for row, (left, right) in enumerate([("Sodium 14", "25 units"), ("Urea 3", "10 units")]):
            canvas.drawRightString(117.5, 86 - 20 * row, left)
            canvas.drawString(122.5, 86 - 20 * row, right)

    assert texts(read(saved(tmp_path, picture(draw)))) == ["Sodium 14", "25 units", "Urea 3", "10 units"]


def test_vertical_chinese_is_not_taken_for_a_turned_page(tmp_path):
    write_lines(tmp_path / "line.png", ["患者今日病情稳定"])
    row = Image.open(tmp_path / "line.png").convert("L")
    left, top, right, bottom = ImageOps.invert(row).point(lambda level: level > 100).getbbox()
    pitch = (right - left + 2) / 8
    page = Image.new("L", (300, round(10 * pitch)), 255)
    for index in range(8):
        glyph = row.crop((round(left - 1 + index * pitch), top - 1, round(left - 1 + (index + 1) * pitch), bottom + 1))
        for x in (80, 180):
            page.paste(glyph, (x, round((index + 1) * pitch)))
    upright = read(saved(tmp_path, page))
    assert [(line.text, line.vertical) for line in upright.lines] == [("患者今日病情稳定", True)] * 2
    assert upright.transform == ()
    turned = read(saved(tmp_path, row.rotate(-90, expand=True)))
    assert [(line.text, line.vertical) for line in turned.lines] == [("患者今日病情稳定", False)]


def test_a_grey_noisy_punched_page_is_blank(tmp_path):
    noise = np.random.default_rng(0)
    pixels = noise.normal(205, 7, (1100, 800)).clip(0, 255).astype(np.uint8)
    pixels[noise.integers(0, 1100, 300), noise.integers(0, 800, 300)] = 30
    pixels[:, :6] = 20
    for y in (300, 800):
        cv2.circle(pixels, (45, y), 13, 15, -1)
    reading = read(saved(tmp_path, Image.fromarray(pixels)))
    assert (reading.status, reading.lines, reading.review_reasons) == (PageStatus.BLANK, [], [])


def test_a_scribble_marks_the_page_for_review(tmp_path):
    page = PAGE.copy()
    turns = np.linspace(0, 40, 900)
    loops = zip(120 + 10 * turns + 35 * np.sin(2.3 * turns), 285 + 45 * np.cos(3.1 * turns), strict=True)
    ImageDraw.Draw(page).line(list(loops), fill="navy", width=2)
    reading = read(saved(tmp_path, page))
    assert texts(reading)[:3] == ORDERS
    assert UNEXPLAINED_INK in reading.review_reasons


def test_a_block_is_read_again_as_one_line(tmp_path):
    path = saved(tmp_path, PAGE)
    block = Crop(page_number=1, bbox=(0.05, 0.1, 0.9, 0.45), whole_block=True)
    (line,) = reader().read_crops(path, read(path), [block])
    assert line.text == " ".join(ORDERS[:2])
    assert len(line.char_confidences) == len(line.text)


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (40_000, 12)])
def test_odd_sizes_are_no_error(tmp_path, size):
    assert read(saved(tmp_path, Image.new("L", size, 255))).status is PageStatus.BLANK


def test_no_digit_is_dropped_from_a_run_of_equal_ones(tmp_path):
    rows = [
        "如有疑问请联系门诊医生，随访电话18700009228。",
        "Heparin 100000 units, lot 2211000, 1.000 mL",
        "住院号：0000111122",
    ]
    write_lines(tmp_path / "digits.png", rows)
    found = sorted(read(tmp_path / "digits.png").lines, key=lambda line: line.bbox[1])
    assert [re.findall(r"[\d.]+", line.text) for line in found] == [re.findall(r"[\d.]+", row) for row in rows]


def test_the_rest_of_a_rule_gives_no_words_and_a_bold_heading_on_grey_is_read(tmp_path):
    [record] = make_records(1)
    lines = read(record.save(tmp_path / "lab.pdf", "ordinary")).lines
    assert lines and set("".join(line.text for line in lines)) - set(record.labels.pages[0].text) <= set(" :：")
    assert [line.text for line in lines].count("结果") == 2


def test_a_speck_within_a_spaced_label_is_no_question_mark(tmp_path):
    record = make_record(2106, "lab_report", "zh", family="second", planted="sex_conflict")
    assert {"性", "别", "?"} & set(texts(read(record.save(tmp_path / "lab.pdf", "ordinary")))) == {"性", "别"}
