"""Opens a file as a PDF or an image, according to its content."""

from contextlib import closing
from pathlib import Path

from chartlake.errors import DocumentError, ErrorCode
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.reading.formats import HEAD_BYTES, sniff_format
from chartlake.tasks.pages.reading.image_file import ImageFile
from chartlake.tasks.pages.reading.pdf.file import PdfFile

Document = ImageFile | PdfFile


def open_document(path: Path, settings: ReadingSettings) -> Document:
    """Opens a file without decoding any pixel. Raises `DocumentError` if it cannot be read at all."""
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if not head:
        raise DocumentError(ErrorCode.EMPTY_FILE)
    file_format = sniff_format(head)
    if file_format is None:
        raise DocumentError(ErrorCode.UNSUPPORTED_FORMAT if head.strip(b"\0") else ErrorCode.CORRUPT_FILE)
    return PdfFile(path, settings) if file_format == "PDF" else ImageFile(path, file_format, settings)


def count_pages(path: Path, settings: ReadingSettings) -> int:
    with closing(open_document(Path(path), settings)) as document:
        return document.page_count
