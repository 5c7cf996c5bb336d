"""Reads pages for one worker process, keeping the engine and the last few documents open."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from chartlake.errors import DocumentError, ErrorCode
from chartlake.records.page import Crop, Line, Method, PageReading, PageStatus
from chartlake.settings.reading import ReadingSettings
from models.contract import Engine, EngineReading, Image
from models.imaging.geometry import as_matrix, warp
from models.imaging.ink import resize
from models.registry import load_engine
from tasks.pages.reading.doubts import review_reasons
from tasks.pages.reading.files import Document, open_document
from tasks.pages.reading.merging import merge
from tasks.pages.reading.pdf.file import PdfFile
from tasks.pages.reading.pdf.text_layer import TextLayer, read_text_layer
from tasks.pages.reading.second_reading import read_again

_SPECKS = 0.0003
"""The share of a page that marks may take while it still counts as blank: 4 x 4 mm of A4."""
_OPEN_DOCUMENTS = 3
_REMEMBERED_PICTURES = 32


@dataclass
class _Page:
    """What the file gave for a page."""

    number: int
    layer: TextLayer | None = None
    images: list[Image] = field(default_factory=list)
    """For the engine: the whole page, or the pictures of a page with a text layer."""
    reasons: list[str] = field(default_factory=list)
    error: ErrorCode | None = None


class PageReader:
    def __init__(self, settings: ReadingSettings, load: Callable[[ReadingSettings], Engine] = load_engine) -> None:
        self._settings = settings
        self._load = load
        cv2.setNumThreads(settings.engine_threads)
        self._documents: OrderedDict[tuple[Path, int, int, int], Document] = OrderedDict()
        self._pictures: OrderedDict[str, EngineReading] = OrderedDict()

    def read_pages(self, pages: Sequence[tuple[Path, int]]) -> list[PageReading]:
        """A page that cannot be read comes back as failed, and alone."""
        opened = [self._open_page(Path(path), number) for path, number in pages]
        readings = self._read_images(opened)
        return [self._finished(page, list(islice(readings, len(page.images)))) for page in opened]

    def read_crops(self, path: Path, reading: PageReading, crops: Sequence[Crop]) -> list[Line | None]:
        """Second readings of parts of one page. The lines have their crop's box, and no character positions."""
        if not crops or reading.status is PageStatus.FAILED:
            return [None] * len(crops)
        return read_again(self._document(Path(path)).render(reading.page_number), reading, crops, self._engine)

    def render(self, path: Path, reading: PageReading) -> Image:
        """The upright page that the reading's boxes refer to."""
        source = self._document(Path(path)).render(reading.page_number)
        height, width = source.shape[:2]
        if not reading.transform:
            is_as_read = not reading.width or (width, height) == (reading.width, reading.height)
            return source if is_as_read else resize(source, reading.width, reading.height)
        matrix = np.diag([reading.width, reading.height, 1]) @ as_matrix(reading.transform)
        return warp(source, matrix @ np.diag([1 / width, 1 / height, 1]), reading.width, reading.height)

    def close_documents(self) -> None:
        while self._documents:
            self._documents.popitem()[1].close()

    @cached_property
    def _engine(self) -> Engine:
        return self._load(self._settings)

    def _document(self, path: Path) -> Document:
        # A path may come to hold another file.
        status = path.stat()
        key = path, status.st_ino, status.st_size, status.st_mtime_ns
        if key not in self._documents:
            self._documents[key] = open_document(path, self._settings)
        self._documents.move_to_end(key)
        if len(self._documents) > _OPEN_DOCUMENTS:
            self._documents.popitem(last=False)[1].close()
        return self._documents[key]

    def _open_page(self, path: Path, number: int) -> _Page:
        try:
            document = self._document(path)
            if not 1 <= number <= document.page_count:
                raise DocumentError(ErrorCode.PAGE_UNREADABLE)
            if isinstance(document, PdfFile):
                return self._open_pdf_page(document, number)
            return _Page(number, images=[document.render(number)])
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
            elif np.ptp(image := pdf_page.draw(pdf_page.scan_scale)):
                page.images = [image]
            else:
                page.layer = TextLayer(EngineReading(width=image.shape[1], height=image.shape[0]))
        return page

    def _read_images(self, pages: Sequence[_Page]) -> Iterator[EngineReading]:
        """Reads all images in one call. Pictures on digital pages recur, so their readings are remembered."""
        images = [(image, page.layer is not None) for page in pages for image in page.images]
        keys = [_digest(image) if recurs else str(index) for index, (image, recurs) in enumerate(images)]
        new = {key: image for key, (image, _) in zip(keys, images, strict=True) if key not in self._pictures}
        fresh = dict(zip(new, self._engine.read_pages(list(new.values())), strict=True)) if new else {}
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
            from_pictures = len(content.lines) > len(page.layer.reading.lines) or any(r.text for r in content.regions)
            method = Method.MIXED if from_pictures else Method.TEXT_LAYER
        stained = sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in content.unexplained_ink)
        is_blank = not content.lines and not content.regions and stained < _SPECKS
        reading = PageReading(
            page_number=page.number,
            status=PageStatus.BLANK if is_blank else PageStatus.OK,
            method=method,
            engine=self._settings.engine,
            width=content.width,
            height=content.height,
            transform=content.transform,
            lines=content.lines,
            regions=content.regions,
            rules=content.rules,
            unexplained_ink=content.unexplained_ink,
        )
        reading.review_reasons = page.reasons + ([] if is_blank else review_reasons(reading))
        return reading


def _digest(image: Image) -> str:
    return f"{image.shape} {hashlib.sha256(image.data).hexdigest()}"
