import struct
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader

from chartlake.errors import DocumentError, ErrorCode
from chartlake.records.page import PageStatus
from chartlake.settings import Settings
from chartlake.tasks.pages.reading.files import count_pages, open_document
from chartlake.tasks.pages.reading.fingerprint import engine_fingerprint
from tests.reading.pages import ORDERS, pdf_bytes, picture, read, reader, saved, texts, write_orders

SETTINGS = Settings()
PAGE = picture(dpi=100)


def rendered(path, page_number=1):
    with closing(open_document(path, SETTINGS)) as document:
        return document.render(page_number)


def refusal(path, **settings):
    with pytest.raises(DocumentError) as raised:
        count_pages(path, Settings(**settings))
    return raised.value.code


def assert_shows_page(pixels, tolerance=3):
    assert pixels.shape == (PAGE.height, PAGE.width, 3)
    assert np.abs(pixels.astype(int) - np.asarray(PAGE)).mean() < tolerance


def ink_on_nothing():
    image = Image.new("RGBA", PAGE.size, (0, 0, 0, 0))
    image.putalpha(PAGE.convert("L").point(lambda level: 255 - level))
    return image


@pytest.mark.parametrize(
    ("image", "file_format"),
    [
        *((PAGE, name) for name in ("PNG", "JPEG", "TIFF", "BMP", "WEBP")),
        (PAGE.convert("CMYK"), "JPEG"),
        (PAGE.convert("CMYK"), "TIFF"),
        (PAGE.quantize(64), "PNG"),
        (ink_on_nothing(), "PNG"),
        (Image.fromarray(np.asarray(PAGE.convert("L")).astype(np.uint16) * 257), "PNG"),
        (Image.fromarray(np.asarray(PAGE.convert("L")).astype(np.uint16) * 16), "TIFF"),
        (Image.fromarray(np.asarray(PAGE.convert("L")).astype(np.float32) / 255), "TIFF"),
    ],
    ids=lambda value: getattr(value, "mode", value),
)
def test_every_format_and_mode_gives_the_same_page(tmp_path, image, file_format):
    assert_shows_page(rendered(saved(tmp_path, image, file_format)))


@pytest.mark.parametrize("file_format", ["JPEG", "TIFF", "PNG", "WEBP"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(2, Image.Transpose.FLIP_LEFT_RIGHT), (6, Image.Transpose.ROTATE_90), (8, Image.Transpose.ROTATE_270)],
)
def test_stored_orientation_is_applied(tmp_path, file_format, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    with closing(open_document(saved(tmp_path, PAGE.transpose(stored), file_format, exif=exif), SETTINGS)) as document:
        assert_shows_page(document.render(1))
        assert_shows_page(document.render(1))


@pytest.mark.parametrize("file_format", ["TIFF", "PNG", "JPEG"])
def test_a_fax_gets_square_pixels(tmp_path, file_format):
    squashed = PAGE.resize((PAGE.width, PAGE.height // 2))
    height, width, _ = rendered(saved(tmp_path, squashed, file_format, dpi=(200, 100))).shape
    assert (width, height) == (PAGE.width, pytest.approx(PAGE.height, abs=1))


@pytest.mark.parametrize("file_format", ["TIFF", "PNG", "WEBP"])
def test_every_frame_is_a_page(tmp_path, file_format):
    frames = [Image.new("RGB", (40, 30), (level,) * 3) for level in (0, 100, 200)]
    path = saved(tmp_path, frames[0], file_format, save_all=True, append_images=frames[1:], lossless=True)
    assert count_pages(path, SETTINGS) == 3
    assert [rendered(path, number)[0, 0, 0] for number in (1, 2, 3)] == [0, 100, 200]


def test_heic(tmp_path):
    """The file is PAGE, stored on its side with an orientation. It is kept because pi-heif cannot encode."""
    content = Path(__file__).with_name("orders.heic").read_bytes()
    assert_shows_page(rendered(saved(tmp_path, content)))
    assert read(saved(tmp_path, content[: len(content) * 2 // 3])).error_code is ErrorCode.TRUNCATED_FILE


def test_a_cameras_preview_is_no_page(tmp_path):
    path = saved(tmp_path, PAGE, "MPO", save_all=True, append_images=[PAGE.reduce(4)])
    assert count_pages(path, SETTINGS) == 1


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", ErrorCode.EMPTY_FILE),
        (b"\0" * 5000, ErrorCode.CORRUPT_FILE),
        (b"<html>Access denied</html>", ErrorCode.UNSUPPORTED_FORMAT),
        (b"BMI 23.4, weight 61 kg, height 160 cm", ErrorCode.UNSUPPORTED_FORMAT),
        (b"%PDF-1.7\n" + b"noise " * 100 + b"\n%%EOF\n", ErrorCode.CORRUPT_FILE),
    ],
    ids=["empty", "zeros", "html", "text", "noise"],
)
def test_what_is_no_document_is_refused(tmp_path, content, code):
    assert refusal(saved(tmp_path, content)) is code


@pytest.mark.parametrize("kept", [0.02, 0.5, 0.9])
@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "TIFF", "BMP", "WEBP", "PDF"])
def test_a_file_cut_short_is_never_half_read(tmp_path, file_format, kept):
    whole = saved(tmp_path, PAGE, file_format).read_bytes()
    reading = read(saved(tmp_path, whole[: int(len(whole) * kept)]))
    assert (reading.status, reading.error_code) == (PageStatus.FAILED, ErrorCode.TRUNCATED_FILE)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
@pytest.mark.parametrize("kept", [0.34, 0.5, 0.67, 0.95])
def test_a_tiff_does_not_lose_its_last_pages_silently(tmp_path, compression, kept):
    whole = saved(tmp_path, PAGE, "TIFF", save_all=True, append_images=[PAGE] * 2, compression=compression).read_bytes()
    assert refusal(saved(tmp_path, whole[: int(len(whole) * kept)])) is ErrorCode.TRUNCATED_FILE


def test_a_jpeg_that_was_closed_early_is_refused(tmp_path):
    whole = saved(tmp_path, PAGE, "JPEG").read_bytes()
    assert read(saved(tmp_path, whole[: len(whole) // 2] + b"\xff\xd9")).error_code is ErrorCode.TRUNCATED_FILE


def test_padding_around_a_pdf_is_harmless(tmp_path):
    assert texts(read(saved(tmp_path, b"\xef\xbb\xbf\r\n" + pdf_bytes(write_orders) + b"\0" * 9000))) == ORDERS


@pytest.mark.parametrize("draw", [write_orders, lambda canvas: canvas.drawImage(ImageReader(PAGE), 0, 0, 260, 130)])
def test_a_damaged_page_fails_alone(tmp_path, draw):
    content = bytearray(pdf_bytes(draw, lambda canvas: write_orders(canvas, ["Second page"])))
    start = content.index(b"stream\n") + 60
    content[start : start + 20] = b"5" * 20
    path = saved(tmp_path, bytes(content))
    first, second = reader().read_pages([(path, 1), (path, 2)])
    assert (first.status, first.error_code) == (PageStatus.FAILED, ErrorCode.PAGE_UNREADABLE)
    assert texts(second) == ["Second page"]


@pytest.mark.parametrize("passwords", [["wrong", "s3,cret"], "s3,cret", '["s3,cret"]', "wrong\ns3,cret"])
def test_passwords(tmp_path, passwords):
    path = saved(tmp_path, pdf_bytes(write_orders, encrypt=StandardEncryption("s3,cret", strength=128)))
    assert refusal(path, pdf_passwords=["wrong"]) is ErrorCode.PASSWORD_REQUIRED
    assert texts(read(path, pdf_passwords=passwords)) == ORDERS


def test_an_owner_password_is_no_obstacle(tmp_path):
    locked = pdf_bytes(write_orders, encrypt=StandardEncryption("", "owner", canCopy=0))
    assert texts(read(saved(tmp_path, locked))) == ORDERS


def test_too_many_pages(tmp_path):
    pdf = saved(tmp_path, pdf_bytes(*[write_orders] * 3))
    tiff = saved(tmp_path, PAGE, "TIFF", save_all=True, append_images=[PAGE] * 2)
    for path in (pdf, tiff):
        assert refusal(path, max_pages=2) is ErrorCode.TOO_MANY_PAGES
        assert count_pages(path, Settings(max_pages=3)) == 3


def test_a_huge_page_is_refused_by_its_header(tmp_path):
    content = bytearray(saved(tmp_path, PAGE).read_bytes())
    content[16:24] = struct.pack(">II", 60_000, 60_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    assert refusal(saved(tmp_path, bytes(content))) is ErrorCode.PAGE_TOO_LARGE
    poster = saved(tmp_path, pdf_bytes(write_orders, size=(20_000, 20_000)))
    assert read(poster).error_code is ErrorCode.PAGE_TOO_LARGE
    scan = saved(tmp_path, picture(dpi=600), "PDF", resolution=600)
    assert read(scan, max_page_megapixels=1).error_code is ErrorCode.PAGE_TOO_LARGE


def test_a_long_pdf_is_read_across_reopenings(tmp_path):
    pages = [lambda canvas, number=number: write_orders(canvas, [f"Page {number}"]) for number in range(1, 19)]
    path = saved(tmp_path, pdf_bytes(*pages))
    readings = reader().read_pages([(path, number) for number in range(1, 19)])
    assert [texts(reading) for reading in readings] == [[f"Page {number}"] for number in range(1, 19)]


def test_a_replaced_file_is_opened_again(tmp_path):
    pages, path = reader(), saved(tmp_path, pdf_bytes(write_orders))
    pages.read_pages([(path, 1)])
    saved(tmp_path, pdf_bytes(lambda canvas: write_orders(canvas, ["Another file"]))).replace(path)
    assert texts(pages.read_pages([(path, 1)])[0]) == ["Another file"]


def test_the_fingerprint_ignores_what_cannot_change_a_reading():
    same = Settings(engine_threads=4, pdf_passwords=["x"], max_pages=1, max_page_megapixels=1, device="cpu")
    assert engine_fingerprint(same) == engine_fingerprint(SETTINGS)
    assert engine_fingerprint(Settings(device="tensorrt")) != engine_fingerprint(SETTINGS)


def test_the_fingerprint_imports_no_ocr_library():
    code = (
        "import sys, tasks.pages.reading.formats, tasks.pages.reading.fingerprint as f;"
        "f.engine_fingerprint(f.Settings()); print({'cv2', 'onnxruntime', 'pypdfium2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
