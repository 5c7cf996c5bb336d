"""Opens a file according to its content."""

import mmap
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import NamedTuple, Protocol
from zipfile import ZipFile

from chartlake.errors import DocumentError, ErrorCode
from chartlake.models.contract import Image
from chartlake.settings import Settings
from chartlake.storage.page_folders import IMAGE_SUFFIXES
from chartlake.storage.zip_files import open_zip
from chartlake.tasks.pages.reading.file_data import FileData, open_data, size_of
from chartlake.tasks.pages.reading.formats import HEAD_BYTES, IMAGE_FORMATS, sniff_format
from chartlake.tasks.pages.reading.image_file import ImageFile
from chartlake.tasks.pages.reading.image_series import ImageSeries
from chartlake.tasks.pages.reading.pdf.file import PdfFile

_ENCRYPTED_PACKAGE = "EncryptedPackage".encode("utf-16-le")
_PAGE_SUFFIXES = (".pdf", ".docx", ".dcm", ".zip", *IMAGE_SUFFIXES)
_DEEPEST_WRAPPING = 2
"""A PDF in a CDA document in a DICOM file."""


class Document(Protocol):
    """An open file."""

    page_count: int

    def render(self, page_number: int) -> Image: ...

    def close(self) -> None: ...


class OpenFile(NamedTuple):
    document: Document
    patient: str | None = None
    """The id in the header that wraps it."""


def open_document(path: Path, settings: Settings) -> Document:
    return open_file(path, settings).document


def open_file(data: FileData, settings: Settings, depth: int = 0) -> OpenFile:
    """Opens a file without decoding any pixel. Raises `DocumentError` if it cannot be read at all.

    The readers of the rarer formats are imported when they are needed.
    """
    head = _head(data)
    file_format = sniff_format(head)
    if not head.strip(b"\0") or depth > _DEEPEST_WRAPPING:
        raise DocumentError(ErrorCode.CORRUPT_FILE if head else ErrorCode.EMPTY_FILE)
    if file_format == "PDF":
        return OpenFile(PdfFile(data, settings))
    if file_format and file_format in IMAGE_FORMATS:
        return OpenFile(ImageFile(data, file_format, settings))
    if file_format == "PAGES":
        return OpenFile(ImageSeries(_zip_file(data, settings), settings))
    if file_format == "OLE":
        raise DocumentError(ErrorCode.PASSWORD_REQUIRED if _is_encrypted(data) else ErrorCode.UNSUPPORTED_FORMAT)
    if file_format == "DICOM":
        from chartlake.tasks.pages.reading.dicom import DicomFile

        dicom = DicomFile(data, settings)
        inner = dicom if dicom.document is None else open_file(dicom.document, settings, depth + 1).document
        return OpenFile(inner, dicom.patient)
    try:
        return _open_without_pages(data, file_format, settings, depth)
    except RecursionError:
        raise DocumentError(ErrorCode.CORRUPT_FILE) from None


def count_pages(path: Path, settings: Settings, name: str = "") -> int:
    """Also decides whether the file is taken at all. `name` is the one that it has in its source."""
    head = _head(Path(path))
    if head.strip(b"\0") and (file_format := sniff_format(head)) in (None, "HTML"):
        # A server's error page is often saved in place of the PDF that was asked for.
        is_misnamed = name.lower().endswith(_PAGE_SUFFIXES)
        if is_misnamed or not (file_format or settings.text_notes):
            raise DocumentError(ErrorCode.UNSUPPORTED_FORMAT)
    with closing(open_document(Path(path), settings)) as document:
        return document.page_count


def _open_without_pages(data: FileData, file_format: str | None, settings: Settings, depth: int) -> OpenFile:
    from chartlake.tasks.pages.reading.docx.document import docx_content
    from chartlake.tasks.pages.reading.docx.package import Package
    from chartlake.tasks.pages.reading.markup import cda, html, plain_text, xml
    from chartlake.tasks.pages.reading.typeset.file import TypesetFile

    if file_format == "ZIP":
        return OpenFile(TypesetFile(docx_content(Package(_zip_file(data, settings), settings)), settings))
    if file_format is None and not plain_text.may_be_text(_head(data)):
        raise DocumentError(ErrorCode.UNSUPPORTED_FORMAT)
    if size_of(data) > settings.max_text_bytes:
        raise DocumentError(ErrorCode.TEXT_TOO_LARGE)
    text = data if isinstance(data, bytes) else data.read_bytes()
    if file_format == "HTML":
        return OpenFile(TypesetFile(html.html_content(text, settings), settings))
    if file_format is None:
        return OpenFile(TypesetFile(plain_text.plain_text_content(text, settings.text_encoding), settings))
    root = xml.parse_xml(text)
    if (body := cda.embedded_file(root)) is not None:
        return OpenFile(open_file(body, settings, depth + 1).document, cda.patient_of(root))
    return OpenFile(TypesetFile(cda.cda_content(root, settings), settings))


def _head(data: FileData) -> bytes:
    with open_data(data) as file:
        return file.read(HEAD_BYTES)


def _zip_file(data: FileData, settings: Settings) -> ZipFile:
    """It closes its file when it is closed or collected."""
    return open_zip(BytesIO(data) if isinstance(data, bytes) else data, settings.max_archive_members)


def _is_encrypted(data: FileData) -> bool:
    if isinstance(data, bytes):
        return _ENCRYPTED_PACKAGE in data
    with data.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(_ENCRYPTED_PACKAGE) >= 0
