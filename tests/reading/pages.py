"""Small pages for tests, and a reader whose engine is loaded once."""

from functools import cache
from io import BytesIO

import pypdf
import pypdfium2 as pdfium
from reportlab.pdfgen.canvas import Canvas

from chartlake.models.registry import load_engine
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.reading.reader import PageReader

SIZE = 260, 130
ORDERS = ["Digoxin 0.125 mg once daily", "Warfarin 2.5 mg every night", "Review in the heart clinic"]


@cache
def engine():
    return load_engine(ReadingSettings(device="cpu"))


def reader(**settings):
    return PageReader(ReadingSettings(**settings), load=lambda _: engine())


def read(path, page_number=1, **settings):
    pages = reader(**settings)
    try:
        return pages.read_pages([(path, page_number)])[0]
    finally:
        pages.close_documents()


def read_without_engine(path):
    def refuse(_):
        raise AssertionError("the page was sent to OCR")

    return PageReader(ReadingSettings(), load=refuse).read_pages([(path, 1)])[0]


def texts(reading):
    """Top to bottom, then left to right."""
    ordered = sorted(reading.lines, key=lambda line: (round((line.bbox[1] + line.bbox[3]) * 8), line.bbox[0]))
    return [line.text for line in ordered]


def write_orders(canvas, lines=ORDERS):
    canvas.setFont("Helvetica", 11)
    for row, line in enumerate(lines):
        canvas.drawString(20, 100 - 20 * row, line)


def pdf_bytes(*pages, size=SIZE, **options):
    """Each page is a function that draws on a canvas."""
    buffer = BytesIO()
    canvas = Canvas(buffer, pagesize=size, invariant=True, **options)
    for draw in pages:
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def rewritten(content, change):
    writer = pypdf.PdfWriter(clone_from=BytesIO(content))
    change(writer.pages[0])
    buffer = BytesIO()
    writer.write(buffer)
    return buffer.getvalue()


def picture(draw=write_orders, size=SIZE, dpi=200):
    with pdfium.PdfDocument(pdf_bytes(draw, size=size)) as pdf:
        return pdf[0].render(scale=dpi / 72).to_pil().convert("RGB")


def saved(folder, content, file_format="PNG", **options):
    """The file has no extension, as in a run."""
    path = folder / f"file-{len(list(folder.iterdir()))}"
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        content.save(path, file_format, **options)
    return path
