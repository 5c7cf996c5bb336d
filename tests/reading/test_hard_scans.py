from io import BytesIO
from random import Random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from reportlab.lib.colors import Color

from chartlake.models.imaging.bands import with_bands_inverted
from chartlake.models.imaging.cleaning import clean
from chartlake.records.page import Crop, MarkKind
from chartlake.tasks.quality.measures import character_errors
from samples.drawing.damage import scan, specks
from tests.reading.pages import pdf_bytes, picture, read, reader, saved

SIZE = 400, 220
LINES = [
    "Digoxin 0.125 mg once daily",
    "Warfarin 2.5 mg every night",
    "Metformin 1000 mg with meals",
    "Base excess -3.4 mmol/L",
    "Review in the heart clinic",
]


def write(canvas):
    canvas.setFont("Courier", 11)
    for row, line in enumerate(LINES):
        canvas.drawString(30, 170 - 24 * row, line)


def damaged(quality, draw=write):
    ((image,), dpi) = scan(pdf_bytes(draw, size=SIZE), quality, Random(1))
    return image.convert("L").resize((image.width, round(SIZE[1] * dpi / 72)), Image.Resampling.BICUBIC)


def texts(reading):
    return [line.text for line in sorted(reading.lines, key=lambda line: line.bbox[1])]


def speckled(image):
    black = np.asarray(image.convert("L")) < 150
    return np.where(black | specks(black.shape, Random(0), 0.002), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("quality", ["clean", "ordinary", "faint", "low-dpi", "shadow", "perspective"])
def test_an_ordinary_page_is_left_as_it_is(quality):
    grey = np.asarray(damaged(quality))
    cleaned = clean(grey)
    assert cleaned.grey is grey and not cleaned.is_restored


@pytest.mark.parametrize("quality", ["fax-standard", "fax-fine", "speckled", "9-pin"])
def test_a_hard_scan_is_read_with_few_errors_and_no_marks(tmp_path, quality):
    reading = read(saved(tmp_path, damaged(quality)))
    assert (reading.is_restored, reading.marks) == (True, [])
    assert character_errors("".join(LINES), "".join(texts(reading))).rate < 0.04
    assert all(number in " ".join(texts(reading)) for number in ("2.5 mg", "-3.4"))


@pytest.mark.parametrize("turns", [1, 2])
def test_a_turned_fax_is_restored_too(tmp_path, turns):
    reading = read(saved(tmp_path, Image.fromarray(np.rot90(speckled(picture(write, SIZE)), turns))))
    assert reading.is_restored
    assert all(number in " ".join(texts(reading)) for number in ("0.125 mg", "2.5 mg", "1000 mg", "-3.4"))


def test_a_second_reading_sees_the_point_that_cleaning_lost(tmp_path, monkeypatch):
    def without_point(canvas):
        canvas.setFont("Courier", 11)
        canvas.drawString(30, 170, "Digoxin 0 125 mg once daily")

    wrong = 255 - np.asarray(picture(without_point, SIZE).convert("L"))
    monkeypatch.setattr("chartlake.models.imaging.cleaning.restored", lambda *_: wrong)
    path = saved(tmp_path, Image.fromarray(speckled(picture(write, SIZE))))
    reading = read(path)
    line = min(reading.lines, key=lambda line: line.bbox[1])
    (again,) = reader().read_crops(path, reading, [Crop(page_number=1, bbox=line.bbox)])
    assert "0.125" not in line.text and "0.125" in again.text


def test_writing_that_the_restorer_drops_is_put_back(tmp_path, monkeypatch):
    monkeypatch.setattr("chartlake.models.imaging.cleaning.restored", lambda darkness, _: np.zeros_like(darkness))
    reading = read(saved(tmp_path, Image.fromarray(speckled(picture(write, SIZE)))))
    assert len(reading.lines) >= len(LINES) and "Warfarin" in " ".join(texts(reading))


def test_a_struck_order_on_a_fax_stays_struck(tmp_path):
    def draw(canvas):
        write(canvas)
        canvas.line(28, 149, 212, 149)

    reading = read(saved(tmp_path, Image.fromarray(speckled(picture(draw, SIZE)))))
    assert [mark.kind for mark in reading.marks] == [MarkKind.STROKE]


def test_a_band_is_inverted_and_blacked_out_text_and_pictures_are_not():
    image = picture(write, SIZE).convert("L").point(lambda level: 255 * (level > 150))
    pen = ImageDraw.Draw(image)
    pen.rectangle((700, 300, 900, 500), fill=0)
    pen.ellipse((780, 380, 788, 420), fill=255)
    pen.rectangle((80, 520, 500, 560), fill=0)
    plain = np.asarray(image)
    banded = plain.copy()
    banded[108:152, 40:1000] = 255 - banded[108:152, 40:1000]
    assert (with_bands_inverted(banded) == plain).all()
    cleaned = clean(banded).grey
    assert cleaned[108:152, 40:1000].mean() > 200 and cleaned[320:370, 720:880].max() == 0


def test_a_streak_goes_and_a_tables_rule_stays():
    grey = speckled(picture(write, SIZE))
    grey[:, 800], grey[100:500, 900:902] = 0, 0
    cleaned = clean(grey).grey
    assert cleaned[:, 798:803].mean() > 250 and cleaned[110:490, 899:903].min(axis=1).max() < 100


@pytest.mark.parametrize("shape", [(1, 600_000), (600_000, 1), (20, 30_000), (800, 800)])
@pytest.mark.parametrize("black", [0, 0.003, 0.5, 1])
def test_any_image_keeps_its_size(shape, black):
    grey = 255 * (np.random.default_rng(0).random(shape) >= black).astype(np.uint8)
    assert clean(grey).grey.shape == shape


def test_a_thick_seal_neither_adds_to_a_number_nor_hides_it(tmp_path):
    def draw(canvas):
        write(canvas)
        red = Color(0.86, 0.12, 0.14, alpha=0.8)
        canvas.setStrokeColor(red)
        canvas.setFillColor(red)
        canvas.setLineWidth(3)
        canvas.circle(110, 140, 62)
        canvas.circle(101, 149, 14, stroke=0, fill=1)
        canvas.setFont("Times-Roman", 13)
        canvas.drawString(75, 104, "- CERTIFIED -")

    jpeg = BytesIO()
    picture(draw, SIZE).filter(ImageFilter.GaussianBlur(0.6)).save(jpeg, "JPEG", quality=70)
    assert texts(read(saved(tmp_path, jpeg.getvalue()))) == LINES
