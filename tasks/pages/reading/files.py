"""Opens a file by what is in it."""

from contextlib import closing
from pathlib import Path

from chartlake.errors import DocumentError, ErrorCode
from chartlake.settings.reading import ReadingSettings
from tasks.pages.reading.image_file import ImageFile
from tasks.pages.reading.pdf_file import PdfFile

Document = ImageFile | PdfFile


def open_document(path: Path, settings: ReadingSettings) -> Document:
    with path.open("rb") as file:
        head = file.read(1024)
    if not head:
        raise DocumentError(ErrorCode.EMPTY_FILE)
    return PdfFile(path, settings) if b"%PDF-" in head else ImageFile(path, settings)


def count_pages(path: Path, settings: ReadingSettings) -> int:
    with closing(open_document(Path(path), settings)) as document:
        return document.page_count
