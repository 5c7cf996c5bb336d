"""Draws a page of ours with Pillow."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from PIL import Image, ImageDraw

from chartlake.errors import DocumentError, ErrorCode
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.reading.formats import IMAGE_FORMATS, sniff_format
from chartlake.tasks.pages.reading.image_file import ImageFile
from chartlake.tasks.pages.reading.typeset.content import Picture
from chartlake.tasks.pages.reading.typeset.font import RAISED_SHARE, font_at, glyphs_for, is_drawn_small
from chartlake.tasks.pages.reading.typeset.strips import PlacedText

RULE_WIDTH = 0.6
"""In points."""
_RAISED_BY, _STRIKE_HEIGHT, _BOLD_STROKE = 0.35, 0.3, 0.022
"""In ems."""


def open_picture(data: bytes, settings: ReadingSettings) -> ImageFile:
    image_format = "GIF" if data.startswith(b"GIF8") else sniff_format(data[:64])
    if image_format is None or image_format not in (*IMAGE_FORMATS, "GIF"):
        raise DocumentError(ErrorCode.UNSUPPORTED_FORMAT)
    return ImageFile(data, image_format, settings)


def decoded(picture: Picture, settings: ReadingSettings) -> Image.Image | None:
    """The part that is shown, or None if the picture cannot be decoded within the limits."""
    try:
        file = open_picture(picture.load(), settings)
        try:
            image = Image.fromarray(file.render(1))
        finally:
            file.close()
    except DocumentError:
        return None
    left, top, right, bottom = (round(edge * size) for edge, size in zip(picture.crop, image.size * 2, strict=True))
    return image.crop((left, top, right, bottom)) if right > left and bottom > top else None


def draw_text(pen: ImageDraw.ImageDraw, text: PlacedText, scale: float) -> None:
    edges = text.edges()
    for character, style, start, end in zip(text.text, text.styles, edges, edges[1:], strict=False):
        is_small = style.is_raised or is_drawn_small(character)
        pixels = style.size * scale * (RAISED_SHARE if is_small else 1)
        place = (start + end) / 2 * scale, (text.baseline - is_small * _RAISED_BY * style.size) * scale
        font, stroke = font_at(max(1, round(pixels))), style.is_bold * _BOLD_STROKE * pixels
        for glyph in glyphs_for(character).strip():
            pen.text(place, glyph, "black", font, anchor="ms", stroke_width=stroke)
    for start, end in true_ranges(style.is_struck for style in text.styles):
        height = (text.baseline - _STRIKE_HEIGHT * text.styles[start].size) * scale
        pen.line((edges[start] * scale, height, edges[end] * scale, height), "black", round(RULE_WIDTH * scale))


def true_ranges(flags: Iterable[bool]) -> Iterator[tuple[int, int]]:
    start = 0
    for is_set, run in groupby(flags):
        end = start + len(list(run))
        if is_set:
            yield start, end
        start = end
