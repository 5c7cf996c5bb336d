"""What scanners, fax machines and phones do to a page."""

import io
import math
from collections.abc import Callable
from functools import partial
from random import Random

import cv2
import numpy as np
import pypdfium2
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

from samples.drawing.dot_matrix import print_with_9_pins, print_with_24_pins
from samples.drawing.fonts import chinese_font_file

SEAL_TEXT = "虚构样本专用章"
SEAL_RED = (225, 55, 60)
FAX_LINES_PER_INCH = {"fax-standard": 98, "fax-fine": 196}
"""These two qualities have pixels that are not square."""
_FAX_DPI = 204
_PRINTERS = {"9-pin": print_with_9_pins, "24-pin": print_with_24_pins}


def scan(pdf: bytes, quality: str, rng: Random) -> tuple[list[Image.Image], int]:
    """The pages as images, and their dots per inch across."""
    if quality == "poor":
        quality = rng.choice(POOR_KINDS)
    resolutions, damage = DAMAGE[quality]
    dpi = rng.choice(resolutions)
    document = pypdfium2.PdfDocument(pdf)
    try:
        return [damage(_PRINTERS.get(quality, _print)(page, dpi, rng), rng) for page in document], dpi
    finally:
        document.close()


def _print(page: pypdfium2.PdfPage, dpi: int, _: Random) -> Image.Image:
    image: Image.Image = page.render(dpi / 72, grayscale=True).to_pil()
    return image.convert("L")


def _skew(image: Image.Image, rng: Random, degrees: float) -> Image.Image:
    turn = cv2.getRotationMatrix2D((image.width / 2, image.height / 2), rng.uniform(-degrees, degrees), 1)
    return Image.fromarray(cv2.warpAffine(np.asarray(image), turn, image.size, borderValue=(255, 255, 255)))


def _grain(image: Image.Image, rng: Random, sigma: float, ink: float, paper: float) -> Image.Image:
    pixels = np.asarray(image, np.float32) * ((paper - ink) / 255) + ink
    pixels += np.random.default_rng(rng.getrandbits(32)).standard_normal(pixels.shape, np.float32) * sigma
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _compress(image: Image.Image, quality: int) -> Image.Image:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return Image.open(buffer).copy()


def _ordinary(image: Image.Image, rng: Random) -> Image.Image:
    image = _skew(image, rng, 1.5).filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.7)))
    image = _grain(image, rng, rng.uniform(2, 6), ink=rng.uniform(0, 35), paper=rng.uniform(235, 252))
    return _compress(image, rng.randint(55, 85))


def _fax(image: Image.Image, rng: Random) -> Image.Image:
    """Standard mode: black or white, at half the vertical resolution, with specks and a streak."""
    coarse = _skew(image, rng, 2).resize((image.width, image.height // 2), Image.Resampling.BOX)
    black = np.asarray(_grain(coarse, rng, 18, ink=0, paper=255)) < rng.uniform(160, 185)
    black |= np.random.default_rng(rng.getrandbits(32)).random(black.shape, np.float32) < 0.0004
    black[:, rng.randrange(image.width)] = True
    return Image.fromarray(~black).resize(image.size, Image.Resampling.NEAREST)


def _faint(image: Image.Image, rng: Random) -> Image.Image:
    image = _skew(image, rng, 2).filter(ImageFilter.GaussianBlur(0.8))
    return _compress(_grain(image, rng, 5, ink=rng.uniform(140, 175), paper=240), 60)


def _shadow(image: Image.Image, rng: Random) -> Image.Image:
    angle = rng.uniform(0, math.tau)
    y, x = np.mgrid[-1:1:200j, -1:1:200j]
    across = x * math.cos(angle) + y * math.sin(angle) - rng.uniform(-0.3, 0.3)
    light = 255 * (1 - rng.uniform(0.45, 0.65) / (1 + np.exp(-across * rng.uniform(5, 30))))
    shade = Image.fromarray(light.astype(np.uint8)).resize(image.size, Image.Resampling.BILINEAR)
    return _ordinary(ImageChops.multiply(image, shade), rng)


def _perspective(image: Image.Image, rng: Random) -> Image.Image:
    """A photograph of the page on a dark desk."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    inset = np.array([[rng.uniform(0.01, 0.11), rng.uniform(0.01, 0.07)] for _ in corners], np.float32)
    size = np.array(image.size, np.float32)
    view = cv2.getPerspectiveTransform(corners * size, np.abs(corners - inset) * size)
    photo = cv2.warpPerspective(np.asarray(image), view, image.size, borderValue=(rng.randint(60, 120),))
    return _compress(_grain(Image.fromarray(photo).filter(ImageFilter.GaussianBlur(0.7)), rng, 5, 25, 225), 65)


def _seal(image: Image.Image, rng: Random) -> Image.Image:
    """A round red seal, pressed on some of the text."""
    radius = min(image.size) // 9
    stamp = Image.new("RGB", (2 * radius, 2 * radius), "white")
    font = ImageFont.truetype(chinese_font_file("noto-serif"), radius * 0.32)
    for character in SEAL_TEXT:
        ImageDraw.Draw(stamp).text((radius, radius * 0.3), character, SEAL_RED, font, anchor="mm", stroke_width=1)
        stamp = stamp.rotate(36, Image.Resampling.BILINEAR, fillcolor="white")
    stamp = stamp.rotate(rng.uniform(-170, -120), Image.Resampling.BILINEAR, fillcolor="white")
    pen = ImageDraw.Draw(stamp)
    pen.circle((radius, radius), radius - 2, outline=SEAL_RED, width=radius // 20)
    star = [(0.3 if point % 2 == 0 else 0.115, point * math.tau / 10) for point in range(10)]
    pen.polygon([(radius * (1 + r * math.sin(a)), radius * (1 - r * math.cos(a))) for r, a in star], SEAL_RED)
    ink = np.argwhere(np.asarray(image) < 128)
    y, x = ink[rng.randrange(len(ink))] if len(ink) else (radius, radius)
    layer = Image.new("RGB", image.size, "white")
    layer.paste(stamp, (int(x) - radius, int(y) - radius))
    return _ordinary(ImageChops.multiply(image.convert("RGB"), layer), rng)


def unevenness(shape: tuple[int, ...], rng: Random, across: float, down: float) -> NDArray[np.float32]:
    """Smooth noise with a deviation of about 1, whose patches are this many pixels wide and high."""
    cells = int(shape[0] / down) + 2, int(shape[1] / across) + 2
    noise = np.random.default_rng(rng.getrandbits(32)).standard_normal(cells, np.float32)
    return np.asarray(cv2.resize(noise, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC), np.float32)


def specks(shape: tuple[int, ...], rng: Random, share: float) -> NDArray[np.bool_]:
    """Dirt at this share of the pixels, thicker in some places. A speck grows to a few pixels now and then."""
    random = np.random.default_rng(rng.getrandbits(32))
    chances = share * np.exp(0.5 * unevenness(shape, rng, 400, 400))
    dirt = np.zeros(shape, bool)
    ys, xs = np.nonzero(random.random(shape, np.float32) < chances)
    while len(ys):
        dirt[ys % shape[0], xs % shape[1]] = True
        grows = random.random(len(ys)) < 0.45
        ys, xs = (places[grows] + random.integers(-1, 2, grows.sum()) for places in (ys, xs))
    return dirt


def _group_3(image: Image.Image, rng: Random, lines_per_inch: int) -> Image.Image:
    """A worn fax machine: a threshold that wanders and breaks thin strokes, dirt, lost scan lines and streaks."""
    size = image.width, round(image.height * lines_per_inch / _FAX_DPI)
    image = _skew(image, rng, 1.5).filter(ImageFilter.GaussianBlur(rng.uniform(0.4, 0.7)))
    levels = np.asarray(_grain(image.resize(size, Image.Resampling.BOX), rng, rng.uniform(14, 26), 0, 255))
    threshold = rng.uniform(105, 150) + 1500 / lines_per_inch + 10 * unevenness(levels.shape, rng, 250, 250)
    black = (levels < threshold) & ~specks(levels.shape, rng, rng.uniform(0.01, 0.05))
    black |= specks(levels.shape, rng, rng.uniform(0.0005, 0.004))
    for row in rng.sample(range(1, size[1]), size[1] // 120):
        # A receiver repeats the line before one that it could not decode, or leaves it white.
        black[row] = black[row - 1] & (rng.random() < 0.6)
    for _ in range(rng.randint(1, 3)):
        # Dirt on the sender's glass draws a black line, and a dead dot of the receiver's print head a white one.
        black[:, rng.randrange(size[0])] = rng.random() < 0.5
    return Image.fromarray(~black)


def _speckled(image: Image.Image, rng: Random) -> Image.Image:
    """A copy of a copy, scanned in grey: toner is strewn over the paper and missing from the strokes."""
    pixels = np.array(image)
    pixels[specks(pixels.shape, rng, rng.uniform(0.03, 0.08))] = 255
    pixels[specks(pixels.shape, rng, rng.uniform(0.003, 0.012))] = 0
    return _ordinary(Image.fromarray(pixels), rng)


def _bands(image: Image.Image, rng: Random) -> Image.Image:
    """About a quarter of the rows are white on black, as headings are, and the page is scanned in black and white."""
    pixels = np.array(image)
    ink = pixels < 128
    columns = np.flatnonzero(ink.any(axis=0))
    # A table's upright rules alone make no row of text.
    edges = np.flatnonzero(np.diff(np.diff(ink, axis=1).sum(axis=1) > 24, prepend=False, append=False))
    for index, (top, bottom) in enumerate(edges.reshape(-1, 2).tolist()):
        if 12 < bottom - top < 60 and (not index or rng.random() < 0.25):
            band = slice(max(0, top - 7), bottom + 7), slice(max(0, columns[0] - 10), columns[-1] + 10)
            pixels[band] = 255 - np.asarray(image)[band]
    levels = np.asarray(_ordinary(Image.fromarray(pixels), rng))
    return Image.fromarray((levels > rng.uniform(115, 150)) | specks(levels.shape, rng, 0.002))


DAMAGE: dict[str, tuple[tuple[int, ...], Callable[[Image.Image, Random], Image.Image]]] = {
    "clean": ((200,), lambda image, _: image),
    "ordinary": ((150, 200, 200), _ordinary),
    "fax": ((200,), _fax),
    "faint": ((150, 200), _faint),
    "low-dpi": ((80, 90, 100), _ordinary),
    "shadow": ((150,), _shadow),
    "perspective": ((170,), _perspective),
    "seal": ((150,), _seal),
    **{kind: ((_FAX_DPI,), partial(_group_3, lines_per_inch=lines)) for kind, lines in FAX_LINES_PER_INCH.items()},
    "speckled": ((200,), _speckled),
    **dict.fromkeys(_PRINTERS, ((200, 300), _ordinary)),
    "bands": ((200,), _bands),
}
POOR_KINDS = "fax", "faint", "low-dpi", "shadow", "perspective", "seal"
"""What `poor` chooses from. A further kind would change the pages of every seed."""
HARD_KINDS = tuple(kind for kind in DAMAGE if kind not in {"clean", "ordinary", *POOR_KINDS})
