"""Saves pages as a digital PDF or as a scan."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

from samples.drawing.damage import DAMAGE, FAX_LINES_PER_INCH, scan
from samples.drawing.fonts import Typeface
from samples.drawing.page import Page, Text, draw_pdf

QUALITIES = ("digital", "poor", *DAMAGE)
ONE_PAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
SUFFIXES = (".pdf", ".tif", ".tiff", *ONE_PAGE_SUFFIXES)


def save_pages(pages: Sequence[Page], path: Path, quality: str | None, seed: str) -> Path:
    """The suffix chooses the format. Without a quality, a PDF is digital and an image is clean."""
    suffix = path.suffix.lower()
    quality = quality or ("digital" if suffix == ".pdf" else "clean")
    if suffix not in SUFFIXES:
        raise ValueError(f"Cannot write {suffix!r} files. Use one of {', '.join(SUFFIXES)}.")
    if quality not in QUALITIES:
        raise ValueError(f"There is no quality {quality!r}. Use one of {', '.join(QUALITIES)}.")
    if quality == "digital" and suffix != ".pdf":
        raise ValueError("Only a PDF has a text layer. Save as .pdf, or choose the quality 'clean'.")
    if len(pages) > 1 and suffix in ONE_PAGE_SUFFIXES:
        raise ValueError(f"A {suffix} file holds one page, not {len(pages)}. Save as .pdf or .tiff.")
    path.parent.mkdir(parents=True, exist_ok=True)
    pdf = draw_pdf(pages)
    if quality == "digital":
        path.write_bytes(pdf)
        return path
    (first, *rest), dpi = scan(pdf, quality, Random(f"{seed}/{quality}"))
    bilevel = first.mode == "1"
    options: dict[str, Any] = {"dpi": (dpi, FAX_LINES_PER_INCH.get(quality, dpi))}
    if suffix in {".pdf", ".jpg", ".jpeg"} and not bilevel:
        options["quality"] = 90
    if suffix == ".pdf":
        # Without the name and the dates, the same pages give the same bytes.
        options |= {"title": None, "creationDate": None, "modDate": None}
    if suffix in {".tif", ".tiff"}:
        options["compression"] = "group4" if bilevel else "tiff_lzw"
    if rest:
        options |= {"save_all": True, "append_images": rest}
    first.save(path, **options)
    return path


def write_lines(path: Path, *pages: Sequence[str], quality: str | None = None, size: float = 12) -> Path:
    """Saves each list of lines as a page just large enough for it. Tabs start aligned columns."""
    return save_pages([_set_lines(lines, size) for lines in pages], path, quality, "lines")


def _set_lines(lines: Sequence[str], size: float) -> Page:
    typeface, margin, leading = Typeface("noto-serif", "helvetica"), 3 * size, 1.8 * size
    rows = [line.split("\t") for line in lines]
    stops = [margin]
    for column in range(1, max(map(len, rows), default=0)):
        widest = max(typeface.width(row[column - 1], size) for row in rows if len(row) > column)
        stops.append(stops[-1] + widest + 2 * size)
    texts = [
        Text(x, margin + number * leading, cell, size)
        for number, row in enumerate(rows)
        for x, cell in zip(stops, row, strict=False)
        if cell
    ]
    right = max((text.x + typeface.width(text.text, size) for text in texts), default=0)
    return Page(max(right + margin, 20 * size), 2 * margin + len(rows) * leading, typeface, texts, lines=list(lines))
