"""What a worker does to get a document's pages: download it, read pages into checkpoints, and read crops again."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from chartlake.errors import DocumentError, ErrorCode, Stage
from chartlake.records.page import Crop, Line, PageReading, PageStatus
from chartlake.storage import open_store
from chartlake.storage.source_store import SourceStore
from chartlake.tasks.landing.claims import claim
from chartlake.tasks.pages.checkpoints import Checkpoints, PageOutcome, crop_key
from chartlake.tasks.pages.download import StoredDocument, ensure_local_copy
from chartlake.tasks.pages.jpeg import as_jpeg
from chartlake.tasks.pages.reading.doubts import MARKS_NOT_SOUGHT, may_read_better_now
from chartlake.tasks.pages.reading.files import count_pages
from chartlake.tasks.pages.reading.marks import lacks_marks
from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.workers.channel import Channel

logger = logging.getLogger(__name__)


class PageActions:
    """A worker's actions on pages."""

    def __init__(self, channel: Channel, reader: PageReader) -> None:
        self.reader = reader
        self.store = lru_cache(maxsize=8)(partial(open_store, settings=channel.settings))
        self._source = lru_cache(maxsize=2)(lambda root: SourceStore(self.store(root)))
        self._channel = channel

    def download(self, document: StoredDocument) -> str:
        """Returns the content's hash."""
        with self._channel.stage(Stage.STORAGE):
            source = self._source(document.source_root)
            return ensure_local_copy(source, document, self._channel.settings.max_file_bytes)

    def open(self, document_id: str, document: StoredDocument, known_pages: int) -> int:
        """Claims the document's checkpoints, and returns its number of pages."""
        assert document.content_sha256
        pages = known_pages or count_pages(self.local_copy(document), self._channel.settings, document.info.key)
        with self._channel.stage(Stage.STORAGE):
            claim(self.store(document.lake), document_id, document.content_sha256)
        return pages

    def read_pages(self, pages: Sequence[tuple[StoredDocument, int]]) -> list[PageOutcome | ErrorCode]:
        """Sees to a checkpoint for each page. A failed page gets none, so it is read again when its document is."""
        with self._channel.stage(Stage.STORAGE):
            stored = {(document, number): self.checkpoints(document).load(number) for document, number in pages}
            missing = [
                page
                for page, old in stored.items()
                if not old or (page[0].reread_doubtful and may_read_better_now(old))
            ]
            wanted = [(self.local_copy(document), number) for document, number in missing]
        readings = self.reader.read_pages(wanted) if wanted else []
        outcomes: dict[tuple[StoredDocument, int], PageOutcome | ErrorCode] = {}
        with self._channel.stage(Stage.STORAGE):
            for page, reading in zip(missing, readings, strict=True):
                if stored[page] and reading.status is not PageStatus.OK:
                    continue
                if stored[page]:
                    self.checkpoints(page[0]).delete_derived(page[1])
                if reading.status is PageStatus.FAILED:
                    outcomes[page] = reading.error_code or ErrorCode.PAGE_UNREADABLE
                else:
                    self.checkpoints(page[0]).save(reading)
                    outcomes[page] = PageOutcome.READ
                    logger.debug("Read a page by %s: %d lines.", reading.method, len(reading.lines))
        return [outcomes.get(page, PageOutcome.REUSED) for page in pages]

    def readings(self, document: StoredDocument, pages: int, failed: Mapping[int, ErrorCode]) -> list[PageReading]:
        """One for each page. Rows are always built from the stored bytes, so a resumed run equals a clean one."""
        checkpoints = self.checkpoints(document)

        def reading(number: int) -> PageReading:
            stored = None if number in failed else checkpoints.load(number)
            code = failed.get(number, ErrorCode.WORKER_LOST)
            return stored or PageReading(page_number=number, status=PageStatus.FAILED, error_code=code)

        with self._channel.stage(Stage.STORAGE), ThreadPoolExecutor(8) as threads:
            return list(threads.map(reading, range(1, pages + 1))) if pages != 1 else [reading(1)]

    def completed(self, document: StoredDocument, reading: PageReading, may_read: bool) -> PageReading:
        """The reading with its marks. A checkpoint of an earlier release gets them from the file, once."""
        if not lacks_marks(reading):
            return reading
        try:
            if may_read:
                with self._channel.stage(Stage.PAGE):
                    whole = self.reader.complete(self.local_copy(document), reading)
                with self._channel.stage(Stage.STORAGE):
                    self.checkpoints(document).save(whole)
                return replace(reading, marks=whole.marks, marks_revision=whole.marks_revision)
        except DocumentError as error:
            if error.code.keeps_rows:
                raise
        return replace(reading, review_reasons=[*reading.review_reasons, MARKS_NOT_SOUGHT])

    def read_again(
        self, document: StoredDocument, readings: Sequence[PageReading], may_read: bool, crops: Sequence[Crop]
    ) -> list[Line | None]:
        """Second readings, from beside the checkpoints, or else new ones if `may_read`."""
        checkpoints = self.checkpoints(document)
        by_page: dict[int, list[Crop]] = defaultdict(list)
        for crop in crops:
            by_page[crop.page_number].append(crop)
        found = {}
        for number, wanted in by_page.items():
            with self._channel.stage(Stage.STORAGE):
                known = found[number] = checkpoints.load_second_readings(number)
            new = {crop_key(crop): crop for crop in wanted if crop_key(crop) not in known}
            if not (new and may_read):
                continue
            try:
                with self._channel.stage(Stage.PAGE):
                    lines = self.reader.read_crops(self.local_copy(document), readings[number - 1], list(new.values()))
            except DocumentError as error:
                if error.code.keeps_rows:
                    raise
                # Without a second reading the values go to review, which is safe.
                continue
            with self._channel.stage(Stage.STORAGE):
                found[number] = checkpoints.save_second_readings(number, known | dict(zip(new, lines, strict=True)))
        return [found[crop.page_number].get(crop_key(crop)) for crop in crops]

    def keep_images(self, document: StoredDocument) -> None:
        """Stores the image of each page that has a checkpoint and no image yet. It needs the file, but no OCR."""
        checkpoints = self.checkpoints(document)
        with self._channel.stage(Stage.STORAGE):
            for number in checkpoints.pages_without_image():
                if reading := checkpoints.load(number):
                    path = self.local_copy(document)
                    with self._channel.stage(Stage.PAGE):
                        jpeg = as_jpeg(self.reader.render(path, reading))
                    checkpoints.save_image(number, jpeg)

    def local_copy(self, document: StoredDocument) -> Path:
        """Downloaded on first use, since redoing a document from its checkpoints needs no file."""
        self.download(document)
        return document.path

    def checkpoints(self, document: StoredDocument) -> Checkpoints:
        assert document.content_sha256
        return Checkpoints(self.store(document.lake), document.content_sha256, document.fingerprint)
