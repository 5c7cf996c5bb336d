"""A page as a list of marks, and the PDF made from such pages."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reportlab.pdfgen.canvas import Canvas

from samples.drawing.fonts import Typeface

FILL, FILL_AND_STROKE = 0, 2


class Text(NamedTuple):
    x: float
    top: float
    text: str
    size: float
    bold: bool = False


class Patch(NamedTuple):
    """A filled rectangle: a rule, a bar of a barcode, or shading."""

    x: float
    top: float
    width: float
    height: float
    grey: float = 0


@dataclass(slots=True)
class Page:
    """Measured in points from the top left corner."""

    width: float
    height: float
    typeface: Typeface
    texts: list[Text] = field(default_factory=list)
    patches: list[Patch] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    """The true text, in reading order."""

    def rule(self, x0: float, y0: float, x1: float, y1: float, weight: float = 0.6) -> None:
        self.patches.append(Patch(x0, y0, max(x1 - x0, weight), max(y1 - y0, weight)))


def draw_pdf(pages: Sequence[Page]) -> bytes:
    buffer = io.BytesIO()
    canvas = Canvas(buffer, invariant=True)
    canvas.setTitle("Fictional sample")
    for page in pages:
        canvas.setPageSize((page.width, page.height))
        for patch in sorted(page.patches, key=lambda patch: -patch.grey):
            canvas.setFillGray(patch.grey)
            canvas.rect(patch.x, page.height - patch.top - patch.height, patch.width, patch.height, stroke=0, fill=1)
        canvas.setFillGray(0)
        for text in page.texts:
            _draw_text(canvas, page, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def _draw_text(canvas: Canvas, page: Page, text: Text) -> None:
    canvas.saveState()
    canvas.setLineWidth(text.size / 35)
    pen = canvas.beginText(text.x, page.height - text.top - 0.85 * text.size)
    for font, run in page.typeface.runs(text.text, text.bold):
        pen.setFont(font.name, text.size)
        pen.setTextRenderMode(FILL_AND_STROKE if font.stroked else FILL)
        pen.textOut(run)
    canvas.drawText(pen)
    canvas.restoreState()
