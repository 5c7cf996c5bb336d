"""What scanners, fax machines and phones do to a page."""

import io
import math
from collections.abc import Callable
from random import Random

import cv2
import numpy as np
import pypdfium2
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

from samples.drawing.fonts import chinese_font_file

SEAL_TEXT = "虚构样本专用章"
SEAL_RED = (225, 55, 60)


def scan(pdf: bytes, quality: str, rng: Random) -> tuple[list[Image.Image], int]:
    """The pages as images, and their dots per inch."""
    if quality == "poor":
        quality = rng.choice(POOR_KINDS)
    resolutions, damage = DAMAGE[quality]
    dpi = rng.choice(resolutions)
    document = pypdfium2.PdfDocument(pdf)
    try:
        return [damage(page.render(dpi / 72, grayscale=True).to_pil().convert("L"), rng) for page in document], dpi
    finally:
        document.close()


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


DAMAGE: dict[str, tuple[tuple[int, ...], Callable[[Image.Image, Random], Image.Image]]] = {
    "clean": ((200,), lambda image, _: image),
    "ordinary": ((150, 200, 200), _ordinary),
    "fax": ((200,), _fax),
    "faint": ((150, 200), _faint),
    "low-dpi": ((80, 90, 100), _ordinary),
    "shadow": ((150,), _shadow),
    "perspective": ((170,), _perspective),
    "seal": ((150,), _seal),
}
POOR_KINDS = tuple(kind for kind in DAMAGE if kind not in {"clean", "ordinary"})
