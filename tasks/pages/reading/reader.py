from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path

from chartlake.errors import DocumentError
from chartlake.records.page import Crop, Line, Method, PageReading, PageStatus
from chartlake.settings.reading import ReadingSettings
from models.contract import Engine, Image
from models.registry import load_engine
from tasks.pages.reading.files import open_document
from tasks.pages.reading.pdf_file import PdfFile


class PageReader:
    def __init__(self, settings: ReadingSettings) -> None:
        self._settings = settings

    @cached_property
    def _engine(self) -> Engine:
        return load_engine(self._settings)

    def warm_up(self) -> None:
        self._engine.read_lines([])

    def read_pages(self, pages: Sequence[tuple[Path, int]]) -> list[PageReading]:
        return [self._read(Path(path), number) for path, number in pages]

    def _read(self, path: Path, number: int) -> PageReading:
        try:
            with closing(open_document(path, self._settings)) as document:
                image = document.render(number)
                lines = document.text_lines(number) if isinstance(document, PdfFile) else []
        except DocumentError as error:
            return PageReading(page_number=number, status=PageStatus.FAILED, error_code=error.code)
        method = Method.TEXT_LAYER if lines else Method.OCR
        lines = lines or self._engine.read_pages([image])[0].lines
        return PageReading(
            page_number=number,
            status=PageStatus.OK if lines else PageStatus.BLANK,
            method=method,
            engine=self._settings.engine,
            width=image.shape[1],
            height=image.shape[0],
            lines=lines,
        )

    def read_crops(self, path: Path, reading: PageReading, crops: Sequence[Crop]) -> list[Line | None]:
        image = self.render(path, reading)
        height, width = image.shape[:2]
        boxes = [crop.bbox for crop in crops]
        return self._engine.read_lines(
            [
                image[
                    int(b[1] * height) : int(b[3] * height) + 1, max(0, int(b[0] * width) - 2) : int(b[2] * width) + 3
                ]
                for b in boxes
            ]
        )

    def render(self, path: Path, reading: PageReading) -> Image:
        with closing(open_document(Path(path), self._settings)) as document:
            return document.render(reading.page_number)

    def close_documents(self) -> None:
        """Documents are closed after each page."""
