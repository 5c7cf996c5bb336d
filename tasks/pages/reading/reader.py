"""Reads pages for one worker process, keeping the engine and the last few documents open."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from chartlake.errors import DocumentError, ErrorCode
from chartlake.models.contract import Engine, EngineReading, Image
from chartlake.models.doubts import is_stained
from chartlake.models.imaging.geometry import upright
from chartlake.models.registry import load_engine
from chartlake.records.page import Crop, Line, Method, PageReading, PageStatus
from chartlake.settings import Settings
from chartlake.tasks.pages.reading.doubts import MISSING_FONT, review_reasons
from chartlake.tasks.pages.reading.files import Document, OpenFile, open_document, open_file
from chartlake.tasks.pages.reading.fingerprint import CLEANING_REVISION
from chartlake.tasks.pages.reading.image_file import ImageFile
from chartlake.tasks.pages.reading.marks import lacks_marks, with_marks
from chartlake.tasks.pages.reading.merging import merge
from chartlake.tasks.pages.reading.pdf.file import PdfFile
from chartlake.tasks.pages.reading.pdf.text_layer import TextLayer, read_text_layer
from chartlake.tasks.pages.reading.second_reading import read_again
from chartlake.tasks.pages.reading.typeset.file import TypesetFile

_OPEN_DOCUMENTS = 3
_REMEMBERED_PICTURES = 32


@dataclass
class _Page:
    """A page that has been opened and waits for OCR."""

    number: int
    layer: TextLayer | None = None
    images: list[Image] = field(default_factory=list)
    """The images for the engine: the whole page, or the pictures of a page with a text layer."""
    reasons: list[str] = field(default_factory=list)
    error: ErrorCode | None = None
    header_patient: str | None = None


class PageReader:
    """Reads and renders the pages of files."""

    def __init__(self, settings: Settings, load: Callable[[Settings], Engine] = load_engine) -> None:
        self._settings = settings
        self._load = load
        cv2.setNumThreads(settings.engine_threads)
        self._documents: OrderedDict[tuple[Path, int, int, int], OpenFile] = OrderedDict()
        self._pictures: OrderedDict[str, EngineReading] = OrderedDict()

    def warm_up(self) -> None:
        self._engine.read_pages([np.full((64, 64, 3), 255, np.uint8)])

    def read_pages(self, pages: Sequence[tuple[Path, int]]) -> list[PageReading]:
        """Reads pages given by file and page number. One that cannot be read is failed, without failing the others."""
        opened = [self._open_page(Path(path), number) for path, number in pages]
        follows = [(path, number - 1) == before for (path, number), before in zip(pages, [None, *pages], strict=False)]
        readings = self._read_images(opened, follows)
        return [self._finished(page, list(islice(readings, len(page.images)))) for page in opened]

    def complete(self, path: Path, reading: PageReading) -> PageReading:
        """Adds the marks to a reading that was made without them. It needs no OCR."""
        page = self._open_page(Path(path), reading.page_number)
        if page.error:
            raise DocumentError(page.error)
        return with_marks(reading, page.layer, page.images)

    def read_images(self, paths: Sequence[Path], follows: Sequence[bool]) -> list[EngineReading]:
        """Runs only the engine, on page images that another machine has rendered."""
        images = []
        for path in paths:
            with closing(open_document(path, self._settings)) as document:
                if not isinstance(document, ImageFile):
                    raise DocumentError(ErrorCode.UNSUPPORTED_FORMAT)
                images.append(document.render(1))
        return self._engine.read_pages(images, follows)

    def read_crops(self, path: Path, reading: PageReading, crops: Sequence[Crop]) -> list[Line | None]:
        """Reads parts of one page a second time. Each line has its crop's box, and no character positions."""
        if not crops or reading.status is PageStatus.FAILED:
            return [None] * len(crops)
        return read_again(self._document(Path(path)).render(reading.page_number), reading, crops, self._engine)

    def render(self, path: Path, reading: PageReading) -> Image:
        """Draws the upright page that the reading's boxes refer to. It is for people, so the host's fonts are used."""
        document, number = self._document(Path(path)), reading.page_number
        source = document.render_with_host_fonts(number) if isinstance(document, PdfFile) else document.render(number)
        return upright(source, reading.transform, reading.width, reading.height)

    def close_documents(self) -> None:
        while self._documents:
            self._documents.popitem()[1].document.close()

    @cached_property
    def _engine(self) -> Engine:
        return self._load(self._settings)

    def _document(self, path: Path) -> Document:
        return self._file(path).document

    def _file(self, path: Path) -> OpenFile:
        # A path may come to hold another file.
        status = path.stat()
        key = path, status.st_ino, status.st_size, status.st_mtime_ns
        if key not in self._documents:
            self._documents[key] = open_file(path, self._settings)
        self._documents.move_to_end(key)
        if len(self._documents) > _OPEN_DOCUMENTS:
            self._documents.popitem(last=False)[1].document.close()
        return self._documents[key]

    def _open_page(self, path: Path, number: int) -> _Page:
        try:
            document, patient = self._file(path)
            if not 1 <= number <= document.page_count:
                raise DocumentError(ErrorCode.PAGE_UNREADABLE)
            if isinstance(document, PdfFile):
                page = self._open_pdf_page(document, number)
            elif isinstance(document, TypesetFile):
                layer, reasons = document.text_layer(number)
                page = _Page(number, layer, [picture.image for picture in layer.pictures], reasons)
            else:
                page = _Page(number, images=[document.render(number)])
            return replace(page, header_patient=patient)
        except DocumentError as error:
            # A decoder that failed is left in an unknown state.
            self.close_documents()
            return _Page(number, error=error.code)

    def _open_pdf_page(self, document: PdfFile, number: int) -> _Page:
        page = _Page(number, reasons=document.unread_content() if number == 1 else [])
        with document.page(number) as pdf_page:
            document.check_streams(number)
            page.layer = read_text_layer(pdf_page)
            if page.layer:
                page.images = [picture.image for picture in page.layer.pictures]
                if page.layer.reading.unexplained_ink:
                    page.reasons.append(MISSING_FONT)
            elif np.ptp(image := pdf_page.draw(pdf_page.scan_scale)):
                page.images = [image]
            else:
                page.layer = TextLayer(EngineReading(width=image.shape[1], height=image.shape[0]))
        return page

    def _read_images(self, pages: Sequence[_Page], follows: Sequence[bool]) -> Iterator[EngineReading]:
        """Reads all images in one call. Pictures on digital pages recur, so their readings are remembered."""
        images = [(image, page.layer is not None) for page in pages for image in page.images]
        keys = [_digest(image) if recurs else str(index) for index, (image, recurs) in enumerate(images)]
        new = {key: image for key, (image, _) in zip(keys, images, strict=True) if key not in self._pictures}
        is_scan = [page.layer is None and not page.error for page in pages]
        # Only scans count as neighbours: a picture is not a page.
        is_next = [
            follows[at] and is_scan[at] and is_scan[at - 1] for at, page in enumerate(pages) for _ in page.images
        ]
        neighbours = dict(zip(keys, is_next, strict=True))
        read = self._engine.read_pages(list(new.values()), [neighbours[key] for key in new]) if new else []
        fresh = dict(zip(new, read, strict=True))
        readings = []
        for key, (_, recurs) in zip(keys, images, strict=True):
            reading = fresh.get(key) or self._pictures[key]
            if recurs:
                self._pictures[key] = reading
                self._pictures.move_to_end(key)
            readings.append(deepcopy(reading) if recurs else reading)
        while len(self._pictures) > _REMEMBERED_PICTURES:
            self._pictures.popitem(last=False)
        return iter(readings)

    def _finished(self, page: _Page, ocr: list[EngineReading]) -> PageReading:
        if page.error:
            return PageReading(page_number=page.number, status=PageStatus.FAILED, error_code=page.error)
        content = merge(page.layer, ocr) if page.layer else ocr[0]
        method = Method.OCR
        if page.layer:
            has_blocks = any(region.text or region.html for region in content.regions)
            from_pictures = has_blocks or len(content.lines) > len(page.layer.reading.lines)
            with_pictures = Method.MIXED if page.layer.reading.lines else Method.OCR
            method = with_pictures if from_pictures else Method.TEXT_LAYER
        is_blank = not (content.lines or content.regions or is_stained(content) or MISSING_FONT in page.reasons)
        reading = PageReading(
            page_number=page.number,
            status=PageStatus.BLANK if is_blank else PageStatus.OK,
            method=method,
            engine=ocr[0].engine if ocr and all(each.engine for each in ocr) else self._settings.engine,
            width=content.width,
            height=content.height,
            transform=content.transform,
            lines=content.lines,
            regions=content.regions,
            rules=content.rules,
            unexplained_ink=content.unexplained_ink,
            is_restored=any(each.is_restored for each in ocr),
            cleaning_revision=CLEANING_REVISION,
            header_patient=page.header_patient,
        )
        doubts = (
            [] if is_blank else [*(reason for each in ocr for reason in each.review_reasons), *review_reasons(reading)]
        )
        reading.review_reasons = list(dict.fromkeys([*page.reasons, *doubts]))
        return with_marks(reading, page.layer, page.images) if lacks_marks(reading) else reading


def _digest(image: Image) -> str:
    return f"{image.shape} {hashlib.sha256(image.data).hexdigest()}"
