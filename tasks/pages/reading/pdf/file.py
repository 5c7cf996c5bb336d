"""Opens a PDF with PDFium."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pypdfium2 as pdfium
from pypdfium2 import raw

from chartlake.errors import DocumentError, ErrorCode
from chartlake.models.contract import Image
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.reading.limits import check_page_count
from chartlake.tasks.pages.reading.pdf.page import PdfPage

if TYPE_CHECKING:
    from chartlake.tasks.pages.reading.pdf.integrity import StreamChecker

_PDFIUM = threading.RLock()
"""PDFium is not thread-safe, even across documents, and pages may be counted from several threads."""
_PAGES_BETWEEN_REOPENING = 16
"""PDFium keeps every object that it has parsed, scans included, until the document is closed."""
_TAIL_BYTES = 1 << 20


class PdfFile:
    def __init__(self, path: Path, settings: ReadingSettings) -> None:
        self._path, self._settings = path, settings
        if _is_cut_short(path):
            raise DocumentError(ErrorCode.TRUNCATED_FILE)
        with _PDFIUM:
            self._password: str | None = None
            self._pdf = self._open([None, *(secret.get_secret_value() for secret in settings.pdf_passwords)])
            self.page_count = len(self._pdf)
            if self.page_count > settings.max_pages:
                self._pdf.close()
        check_page_count(self.page_count, settings)
        self._pages_loaded = 0

    @contextmanager
    def page(self, page_number: int) -> Iterator[PdfPage]:
        with _PDFIUM:
            self._pages_loaded += 1
            if self._pages_loaded % _PAGES_BETWEEN_REOPENING == 0:
                self._pdf.close()
                self._pdf = self._open([self._password])
            try:
                # With a form environment, PDFium draws fields whose producer left that to the viewer.
                if self._pdf.get_formtype() == raw.FORMTYPE_ACRO_FORM:
                    self._pdf.init_forms()
                with closing(PdfPage(self._pdf, page_number, self._settings)) as page:
                    yield page
            except pdfium.PdfiumError:
                raise DocumentError(ErrorCode.PAGE_UNREADABLE) from None

    def render(self, page_number: int) -> Image:
        with self.page(page_number) as page:
            return page.draw(page.scan_scale)

    def check_streams(self, page_number: int) -> None:
        """Raises `DocumentError` for damage that PDFium would pass over, drawing only part of the page."""
        if not self._checker.is_sound(page_number, self.page_count):
            raise DocumentError(ErrorCode.PAGE_UNREADABLE)

    def unread_content(self) -> list[str]:
        """Review reasons for what the file holds besides its pages."""
        with _PDFIUM:
            reasons = ["the PDF has attached files, which were not read"] if self._pdf.count_attachments() else []
            if self._pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
                reasons.append("the PDF is a dynamic XFA form, whose content was not read")
        return reasons

    def close(self) -> None:
        with _PDFIUM:
            self._pdf.close()
        if "_checker" in vars(self):
            self._checker.close()

    @cached_property
    def _checker(self) -> "StreamChecker":
        # Counting pages needs no second parser, nor the time to import it.
        from chartlake.tasks.pages.reading.pdf.integrity import StreamChecker

        return StreamChecker(self._path, self._password)

    def _open(self, passwords: list[str | None]) -> pdfium.PdfDocument:
        for self._password in passwords:
            try:
                return pdfium.PdfDocument(self._path, password=self._password)
            except pdfium.PdfiumError as error:
                if error.err_code not in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                    raise DocumentError(ErrorCode.CORRUPT_FILE) from None
        raise DocumentError(ErrorCode.PASSWORD_REQUIRED)


def _is_cut_short(path: Path) -> bool:
    """PDFium rebuilds what it can of a file that ends early, and would show fewer pages, or older ones."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        tail = file.read()
    ending = max(tail.rfind(b"%%EOF"), tail.rfind(b"startxref"))
    return ending < 0 or re.search(rb"\d \d+ obj|endobj|endstream", tail[ending:]) is not None
