"""Starts PDFium afresh, with or without the host's fonts.

PDFium keeps its list of fonts for the whole process, and reshapes its built-in substitutes as it draws with them, which
moves the boxes of later characters. Only a restart resets either. It closes every document, so one is open at a time.
"""

import atexit
import threading

import pypdfium2 as pdfium
from pypdfium2 import _library_scope, raw

from chartlake.tasks.pages.reading.file_data import FileData

LOCK = threading.RLock()
"""PDFium is not thread-safe, even across documents, and pages may be counted from several threads."""
_NO_FONTS = raw.FPDF_SYSFONTINFO(version=1)
"""A source of fonts without callbacks, which finds none."""
_open_documents: list[pdfium.PdfDocument] = []


def open_after_restart(data: FileData, password: str | None, *, host_fonts: bool) -> pdfium.PdfDocument:
    """Closes the document that was opened last, restarts PDFium and opens this one. The caller holds `LOCK`."""
    _close_document()
    _library_scope.destroy_lib()
    _library_scope.init_lib()
    if not host_fonts:
        raw.FPDF_SetSystemFontInfo(_NO_FONTS)
    _open_documents.append(pdfium.PdfDocument(data, password=password))
    return _open_documents[0]


@atexit.register
def _close_document() -> None:
    while _open_documents:
        _open_documents.pop().close()
