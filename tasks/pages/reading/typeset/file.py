"""A document on pages of our own. Its text layer is known from the layout, so only its pictures go to OCR."""

import math
import statistics

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw

from chartlake.models.contract import EngineReading, Image
from chartlake.models.imaging.ink import to_grey
from chartlake.models.imaging.typography import ASCENT, DESCENT
from chartlake.models.rows import area_of
from chartlake.records import Box
from chartlake.records.page import UNREAD_STYLES, Line, Mark, MarkKind, Region
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.reading.doubts import STRUCK_OUT
from chartlake.tasks.pages.reading.limits import RENDERED_PIXELS
from chartlake.tasks.pages.reading.pdf import text_layer
from chartlake.tasks.pages.reading.pdf.runs import SUPERSCRIPTS
from chartlake.tasks.pages.reading.pdf.text_layer import TextLayer
from chartlake.tasks.pages.reading.typeset.content import UNKNOWN_SIGN, UNREAD_PICTURE, UNREAD_SIGN, Content
from chartlake.tasks.pages.reading.typeset.drawing import RULE_WIDTH, decoded, draw_text, true_ranges
from chartlake.tasks.pages.reading.typeset.pages import Pages
from chartlake.tasks.pages.reading.typeset.strips import PlacedText, Strip

_SCALE = 200 / 72
_STROKE_WEIGHTS = 0.085, 0.14
"""Of regular and of bold type."""
_MOST_PICTURES, _SHARE_OF_A_SCAN = 8, 0.4
"""With more pictures, or with this share of the page, the page without its text goes to OCR as one image."""
_LONG_SIDE_KEPT = 2000
"""In pixels. A scan that was pasted in small is read at this size, not at the size that it has on the page."""


class TypesetFile:
    """An open DOCX, HTML, CDA or text file."""

    def __init__(self, content: Content, settings: ReadingSettings) -> None:
        self._settings, self._review_reasons = settings, content.review_reasons
        self._pages = Pages(content, settings)
        self.page_count = len(self._pages)

    def render(self, page_number: int) -> Image:
        page = self._pages.page(page_number)
        image, _ = self._without_text(page)
        pen = ImageDraw.Draw(image)
        for text in page.texts:
            draw_text(pen, text, image.width / page.width)
        return np.asarray(image)

    def text_layer(self, page_number: int) -> tuple[TextLayer, list[str]]:
        """Also gives the reasons why the page needs review."""
        page = self._pages.page(page_number)
        width, height = _pixels_of(page)
        lines = [_line(text, page) for text in page.texts]
        rules = [_on_page(rule, page, RULE_WIDTH / 2) for rule in page.rules]
        layer = TextLayer(EngineReading(width=width, height=height, lines=lines, rules=rules))
        layer.marks = [mark for text, line in zip(page.texts, lines, strict=True) for mark in _marks(text, line)]
        findings = {reason: page_number == 1 or reason == UNREAD_STYLES for reason in self._review_reasons}
        findings[STRUCK_OUT] = any(mark.kind is MarkKind.STROKE for mark in layer.marks)
        findings[UNREAD_SIGN] = any(_is_unknown(character) for line in lines for character in line.text)
        if page.pictures and not self._add_pictures(layer, page):
            findings[UNREAD_PICTURE] = True
        return layer, [reason for reason, is_found in findings.items() if is_found]

    def close(self) -> None:
        pass

    def _add_pictures(self, layer: TextLayer, page: Strip) -> bool:
        """Returns whether all could be decoded."""
        boxes = [_on_page(placed.box, page) for placed in page.pictures]
        is_whole = len(boxes) > _MOST_PICTURES or sum(map(area_of, boxes)) > _SHARE_OF_A_SCAN
        image, cut_out = self._without_text(page, keeps_pictures=not is_whole)
        layer.backdrop = to_grey(np.asarray(image))
        layer.reading.regions = [Region(kind="figure", bbox=box) for box in boxes]
        if is_whole:
            layer.pictures = [text_layer.Picture(np.asarray(image))]
        else:
            found = zip(cut_out, boxes, strict=True)
            layer.pictures = [text_layer.Picture(np.asarray(each), box) for each, box in found if each]
        return None not in cut_out

    def _without_text(
        self, page: Strip, keeps_pictures: bool = False
    ) -> tuple[Pillow.Image, list[Pillow.Image | None]]:
        """Also gives each picture, or None for one that cannot be decoded. Unless they are kept, they are shrunk."""
        image = Pillow.new("RGB", _pixels_of(page), "white")
        scale, pen = image.width / page.width, ImageDraw.Draw(image)
        pictures: list[Pillow.Image | None] = []
        for picture, box in page.pictures:
            left, top, right, bottom = (round(edge * scale) for edge in box)
            size = max(1, right - left), max(1, bottom - top)
            if whole := decoded(picture, self._settings):
                shown = whole.resize(size, Pillow.Resampling.LANCZOS)
                image.paste(shown, (left, top))
                is_sharper = keeps_pictures and max(whole.size) > max(size)
                whole.thumbnail((_LONG_SIDE_KEPT, _LONG_SIDE_KEPT))
                pictures.append(whole if is_sharper else shown)
            else:
                pen.rectangle((left, top, right, bottom), outline="silver")
                pictures.append(None)
        for rule in page.rules:
            pen.line([edge * scale for edge in rule], "black", round(RULE_WIDTH * scale))
        return image, pictures


def _pixels_of(page: Strip) -> tuple[int, int]:
    scale = min(_SCALE, math.sqrt(RENDERED_PIXELS / (page.width * page.height)))
    return round(page.width * scale), round(page.height * scale)


def _on_page(box: Box, page: Strip, margin: float = 0) -> Box:
    x0, x1 = (min(1, edge / page.width) for edge in (box[0] - margin, box[2] + margin))
    return x0, (box[1] - margin) / page.height, x1, (box[3] + margin) / page.height


def _is_unknown(character: str) -> bool:
    """A character for private use means what one font draws for it."""
    return character == UNKNOWN_SIGN or "\ue000" <= character <= "\uf8ff"


def _kept(text: PlacedText) -> list[int]:
    """The indexes of its characters, with one of each run of spaces."""
    return [index for index in range(len(text.text)) if text.text[index : index + 2] != "  "]


def _line(text: PlacedText, page: Strip) -> Line:
    edges, kept = text.edges(), _kept(text)
    size = statistics.median_high(style.size for style in text.styles)
    spelled, is_exponent = [], False
    for index in kept:
        # 10 with a raised 9 must not become 109.
        follows_digit = index > 0 and text.text[index - 1].isdigit() and not text.styles[index - 1].is_raised
        is_exponent = text.styles[index].is_raised and (is_exponent or follows_digit)
        spelled.append(text.text[index].translate(SUPERSCRIPTS) if is_exponent else text.text[index])
    regular, bold = _STROKE_WEIGHTS
    return Line(
        text="".join(spelled),
        bbox=_on_page((edges[0], text.baseline - ASCENT * size, edges[-1], text.baseline + DESCENT * size), page),
        char_confidences=[0.0 if _is_unknown(character) else 1.0 for character in spelled],
        char_starts=[min(1, edges[index] / page.width) for index in kept],
        char_ends=[min(1, edges[index + 1] / page.width) for index in kept],
        from_text_layer=True,
        text_height=round(size / page.height, 5),
        stroke_weight=round(regular + (bold - regular) * statistics.fmean(each.is_bold for each in text.styles), 4),
    )


def _marks(text: PlacedText, line: Line) -> list[Mark]:
    styles = [text.styles[index] for index in _kept(text)]
    raised = [index for index, style in enumerate(styles) if style.is_raised and line.text[index].isdigit()]
    strokes = [
        Mark(MarkKind.STROKE, line.span_box(start, end), is_sure=all(style.is_struck for style in styles[start:end]))
        for start, end in true_ranges(style.is_struck or style.may_be_struck for style in styles)
        if line.text[start:end].strip()
    ]
    return strokes + [Mark(MarkKind.RAISED, line.span_box(index, index + 1)) for index in raised]
