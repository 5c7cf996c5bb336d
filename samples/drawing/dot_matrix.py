"""Prints a page as a dot-matrix printer with a worn ribbon does."""

from collections.abc import Iterator
from random import Random
from typing import Any

import cv2
import numpy as np
import pypdfium2
from numpy.typing import NDArray
from PIL import Image
from pypdfium2 import raw

Dots = NDArray[Any]
"""A row of x and y for each dot, in points from the top left corner."""

_DRAFT_FONT = """
    0:4AHHHA4 1:4C4444E 2:EH1248V 3:V2421HE 4:26AIV22 5:VGU11HE 6:68GUHHE 7:V124888 8:EHHEHHE 9:EHHF12C
    A:4AHHVHH B:UHHUHHU C:EHGGGHE D:SIHHHIS E:VGGUGGV F:VGGUGGG G:EHGNHHF H:HHHVHHH I:E44444E J:72222IC K:HIKOKIH
    L:GGGGGGV M:HRLLHHH N:HHPLJHH O:EHHHHHE P:UHHUGGG Q:EHHHLID R:UHHUKIH S:FGGE11U T:V444444 U:HHHHHHE V:HHHHHA4
    W:HHHLLLA X:HHA4AHH Y:HHA4444 Z:V1248GV a:00E1FHF b:GGMPHHU c:00EGGHE d:11DJHHF e:00EHVGE f:698S888 g:00FHHHF1E
    h:GGMPHHH i:40C444E j:2062222IC k:GGIKOKI l:C44444E m:00QLLLL n:00MPHHH o:00EHHHE p:00UHHHUGG q:00FHHHF11
    r:00MPGGG s:00FGE1U t:88S8896 u:00HHHJD v:00HHHA4 w:00HHLLA x:00HA4AH y:00HHHHF1E z:00V248V .:00000CC
    ,:00000CC48 ::0CC0CC ;:0CC0CC48 -:000V +:044V44 /:01248G (:2488842 ):8422248 %:OP248J3 <:248G842 >:8421248
    =:00V0V *:04LEL4 ^:4AH #:AAVAVAA [:E88888E ]:E22222E ':448 ~:008L2 ?:EH12404 @:EH1DLLE μ:00IIIITGG ↑:4EL4444
    ↓:4444LE4
"""
"""Each row of five dots is a digit in base 32. The seventh row stands on the baseline."""
_GLYPHS: dict[str, list[tuple[int, int]]] = {
    entry[0]: [(x, y) for y, row in enumerate(entry[2:]) for x in range(5) if int(row, 32) & 16 >> x]
    for entry in [*_DRAFT_FONT.split(), " :"]
}
_NARROWEST_CHARACTER = 4.2
"""In points: condensed print has 17 characters an inch."""


def print_with_9_pins(page: pypdfium2.PdfPage, dpi: int, rng: Random) -> Image.Image:
    """Latin text is set in the printer's draft font. Chinese has too many strokes for nine pins to show."""
    typed = list(_draft_text(page))
    return _struck(np.vstack([*typed, _graphics(page, 144, 72)]), page, dpi, rng, pin_mm=0.32)


def print_with_24_pins(page: pypdfium2.PdfPage, dpi: int, rng: Random) -> Image.Image:
    """At high speed, and with one pin that no longer strikes."""
    dots = _graphics(page, 180, 180)
    pins = (dots[:, 1] * 180 / 72).astype(int) % 24
    return _struck(dots[pins != rng.randrange(24)], page, dpi, rng, pin_mm=0.19)


def print_with_joined_dots(page: pypdfium2.PdfPage, dpi: int) -> Image.Image:
    """What `print_with_9_pins` stands for: the draft font in unbroken strokes, and all else as the page draws it."""
    typed = list(_draft_text(page))
    pixels = np.array(page.render(dpi / 72, grayscale=True).to_pil().convert("L"))
    for dots in typed:
        ends = (16 * (dots * dpi / 72 - 0.5)).round().astype(int).tolist()
        reach = 1.2 * np.diff(np.unique(dots[:, 0])).min(initial=1.5), 1.2
        for one, other in np.argwhere((np.abs(dots[:, None] - dots) < reach).all(axis=2)).tolist():
            cv2.line(pixels, ends[one], ends[other], (0,), round(0.45 * dpi / 72), cv2.LINE_AA, shift=4)
    return Image.fromarray(pixels)


def _draft_text(page: pypdfium2.PdfPage) -> Iterator[Dots]:
    """The dots of each run of text that the font has and that has room. The page no longer draws those runs."""
    for run in page.get_objects([raw.FPDF_PAGEOBJ_TEXT], textpage=page.get_textpage()):
        text, (left, _, right, _) = run.extract().strip(), run.get_bounds()
        if text and _GLYPHS.keys() >= set(text):
            pitch = max(right - left, _NARROWEST_CHARACTER * min(len(text), 3)) / (6 * len(text) - 1)
            top = page.get_height() - run.get_matrix().f - 6.5
            raw.FPDFPageObj_SetIsActive(run, False)
            yield np.array(
                [
                    (left + (6 * place + x) * pitch, top + y)
                    for place, letter in enumerate(text)
                    for x, y in _GLYPHS[letter]
                ]
            )


def _graphics(page: pypdfium2.PdfPage, across: int, down: int) -> Dots:
    """What the page draws, on a grid of so many dots an inch. No pin strikes twice running."""
    image = page.render(360 / 72, grayscale=True).to_pil().convert("L")
    size = round(image.width * across / 360), round(image.height * down / 360)
    cover = 255 - np.asarray(image.resize(size, Image.Resampling.BOX), np.int16)
    # A thin stroke covers no cell, and still gets the dots along its middle.
    ridges = [(cover >= np.roll(cover, 1, axis)) & (cover > np.roll(cover, -1, axis)) for axis in (0, 1)]
    dots = ((ridges[0] | ridges[1]) & (cover > 60)) | (cover > 230)
    for column in range(1, size[0]):
        dots[:, column] &= ~dots[:, column - 1]
    return np.asarray((np.argwhere(dots)[:, ::-1] + 0.5) * (72 / across, 72 / down))


def _struck(dots: Dots, page: pypdfium2.PdfPage, dpi: int, rng: Random, pin_mm: float) -> Image.Image:
    random = np.random.default_rng(rng.getrandbits(32))
    wear = 1 + 0.15 * np.sin(dots @ (0.01, rng.uniform(0.1, 0.3))) + random.normal(0, 0.15, len(dots))
    inks = np.clip(rng.uniform(160, 230) * wear, 0, 255)
    # Drawn at twice the size, because a dot is only two or three pixels wide.
    scale = 2 * dpi / 72
    centres = (dots + random.normal(0, 0.05, dots.shape)) * scale
    radius = rng.uniform(0.75, 1) * pin_mm / 2 / 25.4 * 2 * dpi
    darkness = np.zeros((round(page.get_height() * scale), round(page.get_width() * scale)), np.uint8)
    for centre, ink in zip((16 * centres).round().astype(int).tolist(), inks.tolist(), strict=True):
        cv2.circle(darkness, centre, round(16 * (radius - 0.5)), (ink,), -1, cv2.LINE_AA, shift=4)
    return Image.fromarray(255 - darkness).reduce(2)
