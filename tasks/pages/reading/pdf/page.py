"""One PDF page, with its form fields and annotations merged into it."""

import ctypes
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from chartlake.errors import DocumentError, ErrorCode
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.reading.limits import RENDERED_PIXELS, check_pixels

_USUAL_SCALE = 200 / 72
_LONG_SIDES = 1600, 4000
"""The range of a drawing's long side, in pixels. Points say little of a slip of paper, or a photograph at 72 dpi."""
_LEAST_WIDTH = 0.02
"""In points. PDFium passes over a text object that is under half as wide."""
_COMMENTS = raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_TEXT
_NOT_CONTENT = raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP


@dataclass(frozen=True)
class FieldValue:
    """The text that a form field or a comment holds."""

    text: str
    corners: tuple[float, float, float, float]
    """The field's rectangle, in the page's own coordinates."""


class PdfPage:
    """A loaded PDF page that can be drawn with or without its text."""

    def __init__(self, pdf: pdfium.PdfDocument, page_number: int, settings: ReadingSettings) -> None:
        self.handle = pdf[page_number - 1]
        self.field_values: list[FieldValue] = []
        try:
            if has_annotations := self._survey_annotations(pdf):
                self._flatten(pdf, page_number)
            self.width, self.height = self.handle.get_size()
            if min(self.width, self.height) <= 0:
                raise DocumentError(ErrorCode.PAGE_UNREADABLE)
            check_pixels(self.width, self.height, settings)
            self.text_objects: list[Any] = []
            self._images: list[tuple[float, int, int]] = []
            """Each image's area, its pixels, and how many text objects are drawn before it. The largest is first."""
            self._survey_objects(self.handle.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject, 1, settings)
        except DocumentError:
            self.close()
            raise
        self._substituted = [text for text in self.text_objects if not _has_embedded_font(text)]
        self.has_substitute_fonts = bool(self._substituted)
        self.affects_later_pages = has_annotations or self.has_substitute_fonts
        """Flattening changes the open document, and drawing changes PDFium's substitute fonts."""

    @property
    def is_mostly_image(self) -> bool:
        return bool(sum(area for area, _, _ in self._images) > 0.5 * self.width * self.height)

    @property
    def scan_scale(self) -> float:
        """The scale for OCR, in pixels per point. A scan keeps its own resolution, so it is resampled only once."""
        shortest, longest = (side / max(self.width, self.height) for side in _LONG_SIDES)
        scale = min(max(_USUAL_SCALE, shortest), max(longest, 1000 / min(self.width, self.height)))
        if self.is_mostly_image:
            sharpest = max(math.sqrt(pixels / area) for area, pixels, _ in self._large_images)
            scale = max(sharpest, scale if self.text_objects or sharpest < shortest / 2 else 0)
        return min(scale, math.sqrt(RENDERED_PIXELS / (self.width * self.height)))

    @property
    def text_under_images(self) -> list[Any]:
        """The text objects that are drawn before one of the largest images."""
        return self.text_objects[: max((before for _, _, before in self._large_images), default=0)]

    def text_page(self) -> pdfium.PdfTextPage:
        """Opens PDFium's list of characters, with those included that a substitute font has no glyph for."""
        for text in self._substituted:
            _give_width(text)
        return self.handle.get_textpage()

    def size_at(self, scale: float) -> tuple[int, int]:
        return max(1, round(self.width * scale)), max(1, round(self.height * scale))

    def draw(self, scale: float, *, grey: bool = False) -> NDArray[np.uint8]:
        width, height = self.size_at(scale)
        pixels = np.full((height, width) if grey else (height, width, 3), 255, np.uint8)
        layout = raw.FPDFBitmap_Gray if grey else raw.FPDFBitmap_BGR
        bitmap = raw.FPDFBitmap_CreateEx(width, height, layout, pixels.ctypes.data, pixels.strides[0])
        if not bitmap:
            raise DocumentError(ErrorCode.PAGE_TOO_LARGE)
        flags = raw.FPDF_ANNOT | (0 if grey else raw.FPDF_REVERSE_BYTE_ORDER)
        raw.FPDF_RenderPageBitmap(bitmap, self.handle, 0, 0, width, height, 0, flags)
        raw.FPDFBitmap_Destroy(bitmap)
        return pixels

    @contextmanager
    def without_text(self) -> Iterator[None]:
        for text in self.text_objects:
            raw.FPDFPageObj_SetIsActive(text, False)
        try:
            yield
        finally:
            for text in self.text_objects:
                raw.FPDFPageObj_SetIsActive(text, True)

    def to_display(self) -> NDArray[np.float64]:
        """Returns the matrix from the page's own coordinates to points from the top left of the page as shown."""
        left, bottom, right, top = self.handle.get_bbox()
        rows = {
            0: [[1, 0, -left], [0, -1, top]],
            90: [[0, 1, -bottom], [1, 0, -left]],
            180: [[-1, 0, right], [0, 1, -bottom]],
            270: [[0, -1, top], [-1, 0, right]],
        }[self.handle.get_rotation()]
        return np.array([*rows, [0, 0, 1]], dtype=np.float64)

    def close(self) -> None:
        self.handle.close()

    @property
    def _large_images(self) -> list[tuple[float, int, int]]:
        return [image for image in self._images if image[0] >= self._images[0][0] / 4]

    def _survey_annotations(self, pdf: pdfium.PdfDocument) -> bool:
        """Notes the text of fields and comments, and returns whether any annotation may show something."""
        has_content = False
        for index in range(raw.FPDFPage_GetAnnotCount(self.handle)):
            annotation = raw.FPDFPage_GetAnnot(self.handle, index)
            is_hidden = raw.FPDFAnnot_GetFlags(annotation) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
            has_content |= raw.FPDFAnnot_GetSubtype(annotation) not in _NOT_CONTENT
            if not is_hidden and (value := _stored_text(pdf.formenv, annotation)):
                self.field_values.append(value)
            raw.FPDFPage_CloseAnnot(annotation)
        return has_content

    def _flatten(self, pdf: pdfium.PdfDocument, page_number: int) -> None:
        """Makes annotations part of the page in memory, so that their text is in the text layer."""
        # Flattening forgets boxes that the page inherits.
        box = self.handle.get_bbox()
        self.handle.set_mediabox(*box)
        self.handle.set_cropbox(*box)
        # Drawing gives an appearance to annotations that came without one.
        self.width, self.height = self.handle.get_size()
        self.draw(8 / max(self.width, self.height, 1), grey=True)
        if raw.FPDFPage_Flatten(self.handle, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_SUCCESS:
            self.handle.close()
            self.handle = pdf[page_number - 1]

    def _survey_objects(self, parent: Any, count: Any, child: Any, zoom: float, settings: ReadingSettings) -> None:
        """Collects text objects and images. `zoom` is how much the forms around them enlarge areas."""
        matrix, width, height = raw.FS_MATRIX(), ctypes.c_uint(), ctypes.c_uint()
        for index in range(count(parent)):
            item = child(parent, index)
            kind = raw.FPDFPageObj_GetType(item)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self.text_objects.append(item)
            elif kind in (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM):
                raw.FPDFPageObj_GetMatrix(item, matrix)
                area = zoom * abs(matrix.a * matrix.d - matrix.b * matrix.c)
                if kind == raw.FPDF_PAGEOBJ_FORM:
                    self._survey_objects(item, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject, area, settings)
                elif area > 0 and raw.FPDFImageObj_GetImagePixelSize(item, width, height):
                    check_pixels(width.value, height.value, settings)
                    self._images.append((area, width.value * height.value, len(self.text_objects)))
        self._images.sort(reverse=True)


def _has_embedded_font(text: Any) -> bool:
    return bool(raw.FPDFFont_GetIsEmbedded(raw.FPDFTextObj_GetFont(text)) == 1)


def _give_width(text: Any) -> None:
    """Widens a text object whose glyphs are all empty, because PDFium lists no characters of an object without width.

    PDFium adds the stroke to the bounds when an object is moved, and keeps them when the stroke is taken off again.
    """
    left, bottom, right, top, stroke = (ctypes.c_float() for _ in range(5))
    raw.FPDFPageObj_GetBounds(text, left, bottom, right, top)
    if right.value - left.value >= _LEAST_WIDTH:
        return
    mode = raw.FPDFTextObj_GetTextRenderMode(text)
    raw.FPDFPageObj_GetStrokeWidth(text, stroke)
    raw.FPDFTextObj_SetTextRenderMode(text, raw.FPDF_TEXTRENDERMODE_STROKE)
    raw.FPDFPageObj_SetStrokeWidth(text, _LEAST_WIDTH)
    raw.FPDFPageObj_Transform(text, 1, 0, 0, 1, 0, 0)
    raw.FPDFPageObj_SetStrokeWidth(text, stroke)
    raw.FPDFTextObj_SetTextRenderMode(text, mode)


def _stored_text(form: Any, annotation: Any) -> FieldValue | None:
    if raw.FPDFAnnot_GetSubtype(annotation) in _COMMENTS:
        fetch = partial(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    elif form and raw.FPDFAnnot_GetFormFieldType(form, annotation) == raw.FPDF_FORMFIELD_TEXTFIELD:
        if raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
            return None
        fetch = partial(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
    else:
        return None
    size = fetch(None, 0)
    buffer, rectangle = ctypes.create_string_buffer(size), raw.FS_RECTF()
    fetch(ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    text = " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").replace("\0", " ").split())
    if not text or not raw.FPDFAnnot_GetRect(annotation, rectangle):
        return None
    return FieldValue(text, (rectangle.left, rectangle.bottom, rectangle.right, rectangle.top))
