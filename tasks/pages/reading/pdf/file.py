"""Opens a PDF with PDFium."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import pypdfium2 as pdfium
from pypdfium2 import raw

from chartlake.errors import DocumentError, ErrorCode
from chartlake.models.contract import Image
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.reading.file_data import FileData, open_data, size_of
from chartlake.tasks.pages.reading.limits import check_page_count
from chartlake.tasks.pages.reading.pdf.characters import are_in_place, read_characters
from chartlake.tasks.pages.reading.pdf.library import LOCK, open_after_restart
from chartlake.tasks.pages.reading.pdf.page import PdfPage

if TYPE_CHECKING:
    from chartlake.tasks.pages.reading.pdf.integrity import StreamChecker

_PAGES_BETWEEN_REOPENING = 16
"""PDFium keeps every object that it has parsed, scans included, until the document is closed."""
_TAIL_BYTES = 1 << 20


class PdfFile:
    """A PDF file, which is reopened in PDFium whenever a page needs that."""

    _pdf: pdfium.PdfDocument
    _has_host_fonts: bool
    _pages_left: int

    def __init__(self, data: FileData, settings: ReadingSettings) -> None:
        self._data, self._settings = data, settings
        if _is_cut_short(data):
            raise DocumentError(ErrorCode.TRUNCATED_FILE)
        with LOCK:
            self._password: str | None = None
            self._open([None, *(secret.get_secret_value() for secret in settings.pdf_passwords)], host_fonts=False)
            self.page_count = len(self._pdf)
            if self.page_count > settings.max_pages:
                self._pdf.close()
        check_page_count(self.page_count, settings)

    @contextmanager
    def page(self, page_number: int, *, host_fonts: bool = False) -> Iterator[PdfPage]:
        """Loads a page. Without `host_fonts`, it is the same on every host and whatever was loaded before it."""
        with LOCK:
            self._reopen_if_needed(host_fonts=host_fonts)
            # A page that fails may have changed PDFium's state too.
            pages_left, self._pages_left = self._pages_left, 0
            try:
                # With a form environment, PDFium draws fields whose producer left that to the viewer.
                if self._pdf.get_formtype() == raw.FORMTYPE_ACRO_FORM:
                    self._pdf.init_forms()
                with closing(PdfPage(self._pdf, page_number, self._settings)) as page:
                    yield page
                    self._pages_left = 0 if page.affects_later_pages else pages_left - 1
            except pdfium.PdfiumError:
                raise DocumentError(ErrorCode.PAGE_UNREADABLE) from None

    def render(self, page_number: int) -> Image:
        with self.page(page_number) as page:
            return page.draw(page.scan_scale)

    def render_with_host_fonts(self, page_number: int) -> Image:
        """Draws a page for people. Host fonts are not used if they move text out of the boxes that redaction covers."""
        with self.page(page_number) as page:
            if not page.has_substitute_fonts:
                return page.draw(page.scan_scale)
            as_read = read_characters(page)
        with self.page(page_number, host_fonts=True) as page:
            if are_in_place(read_characters(page), as_read):
                return page.draw(page.scan_scale)
        return self.render(page_number)

    def check_streams(self, page_number: int) -> None:
        """Raises `DocumentError` for damage that PDFium would pass over, drawing only part of the page."""
        if not self._checker.is_sound(page_number, self.page_count):
            raise DocumentError(ErrorCode.PAGE_UNREADABLE)

    def unread_content(self) -> list[str]:
        """Returns review reasons for what the file holds besides its pages."""
        with LOCK:
            self._reopen_if_needed(host_fonts=False)
            reasons = ["the PDF has attached files, which were not read"] if self._pdf.count_attachments() else []
            if self._pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
                reasons.append("the PDF is a dynamic XFA form, whose content was not read")
        return reasons

    def close(self) -> None:
        with LOCK:
            self._pdf.close()
        if "_checker" in vars(self):
            self._checker.close()

    @cached_property
    def _checker(self) -> "StreamChecker":
        # Counting pages needs no second parser, nor the time to import it.
        from chartlake.tasks.pages.reading.pdf.integrity import StreamChecker

        return StreamChecker(self._data, self._password)

    def _reopen_if_needed(self, *, host_fonts: bool) -> None:
        is_closed = not self._pdf.raw
        if is_closed or not self._pages_left or host_fonts != self._has_host_fonts:
            self._open([self._password], host_fonts=host_fonts)

    def _open(self, passwords: list[str | None], *, host_fonts: bool) -> None:
        self._has_host_fonts, self._pages_left = host_fonts, _PAGES_BETWEEN_REOPENING
        for self._password in passwords:
            try:
                self._pdf = open_after_restart(self._data, self._password, host_fonts=host_fonts)
                return
            except pdfium.PdfiumError as error:
                if error.err_code not in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                    raise DocumentError(ErrorCode.CORRUPT_FILE) from None
        raise DocumentError(ErrorCode.PASSWORD_REQUIRED)


def _is_cut_short(data: FileData) -> bool:
    """Detects a file that ends early. PDFium would rebuild what it can, and show fewer pages or older ones."""
    with open_data(data) as file:
        file.seek(max(0, size_of(data) - _TAIL_BYTES))
        tail = file.read()
    ending = max(tail.rfind(b"%%EOF"), tail.rfind(b"startxref"))
    return ending < 0 or re.search(rb"\d \d+ obj|endobj|endstream", tail[ending:]) is not None
