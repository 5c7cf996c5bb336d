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
"""In pixels, for a page whose size in points says little: a slip of paper, or a photograph placed at 72 dpi."""
_COMMENTS = raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_TEXT
_NOT_CONTENT = raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP


@dataclass(frozen=True)
class FieldValue:
    """What a form field or a comment holds."""

    text: str
    corners: tuple[float, float, float, float]
    """In the page's own coordinates."""


class PdfPage:
    def __init__(self, pdf: pdfium.PdfDocument, page_number: int, settings: ReadingSettings) -> None:
        self.handle = pdf[page_number - 1]
        self.field_values: list[FieldValue] = []
        try:
            if self._survey_annotations(pdf):
                self._flatten(pdf, page_number)
            self.width, self.height = self.handle.get_size()
            if min(self.width, self.height) <= 0:
                raise DocumentError(ErrorCode.PAGE_UNREADABLE)
            check_pixels(self.width, self.height, settings)
            self.text_objects: list[Any] = []
            self._images: list[tuple[float, int]] = []
            self._survey_objects(self.handle.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject, 1, settings)
        except DocumentError:
            self.close()
            raise

    @property
    def is_mostly_image(self) -> bool:
        return bool(sum(area for area, _ in self._images) > 0.5 * self.width * self.height)

    @property
    def scan_scale(self) -> float:
        """Pixels a point for OCR. A scan is drawn at its own resolution, so that it is resampled only once."""
        shortest, longest = (side / max(self.width, self.height) for side in _LONG_SIDES)
        scale = min(max(_USUAL_SCALE, shortest), max(longest, 1000 / min(self.width, self.height)))
        if self.is_mostly_image:
            sharpest = max(math.sqrt(pixels / area) for area, pixels in self._images if area >= self._images[0][0] / 4)
            scale = max(sharpest, scale if self.text_objects or sharpest < shortest / 2 else 0)
        return min(scale, math.sqrt(RENDERED_PIXELS / (self.width * self.height)))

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
        """The matrix from the page's own coordinates to points from the top left of the page as shown."""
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
        """`zoom` is how much the forms around these objects enlarge areas."""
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
                    self._images.append((area, width.value * height.value))
        self._images.sort(reverse=True)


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
