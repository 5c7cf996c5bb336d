"""Draws the redacted PDFs that a source's documents lack. It follows landing, so it also mends a run that died."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from chartlake.errors import ChartlakeError, DocumentError, ErrorCode, Stopped, describe_fault
from chartlake.processes import usable_cores
from chartlake.records import Box
from chartlake.records.page import PageReading, PageStatus
from chartlake.scratch import scratch_folder
from chartlake.settings import Settings
from chartlake.storage.base import ObjectInfo
from chartlake.tasks.discover.source import Source
from chartlake.tasks.extraction.stages import Extraction
from chartlake.tasks.landing.catalog import CatalogEntry
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.checkpoints import Checkpoints
from chartlake.tasks.pages.download import Download
from chartlake.tasks.redaction.files import bind, files_due, sweep
from chartlake.tasks.workers.pool import WorkerPool

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Order:
    document_id: str
    key: str
    entry: CatalogEntry
    files: dict[str, range]


def write_redacted_pdfs(
    settings: Settings,
    source: Source,
    writer: LakeWriter,
    extraction: Extraction,
    is_out_of_time: Callable[[], bool] = lambda: False,
) -> None:
    present, orders = sweep(writer), []
    for document_id, uri in writer.catalog.under(source.uri).items():
        due = files_due(writer, document_id)
        missing = {name: pages for name, pages in due.items() if name not in present.get(document_id, ())}
        if missing and (entry := writer.catalog.entry(document_id)):
            orders.append(_Order(document_id, source.key_of(uri), entry, missing))
    if not orders:
        return
    workers = settings.workers or usable_cores()
    with ExitStack() as held:
        scratch = held.enter_context(scratch_folder(settings.scratch_folder))
        threads = ThreadPoolExecutor(workers, thread_name_prefix="redaction")
        held.callback(threads.shutdown, cancel_futures=True)
        pool = held.enter_context(closing(WorkerPool(settings, workers)))
        drawer = _Drawer(settings, source, writer, extraction, pool, scratch)
        # However short the time limit, each run gets something done.
        for start in range(0, len(orders), share := 4 * workers):
            some = orders[start : start + share]
            for order, _ in zip(some, threads.map(drawer.try_to_draw, some), strict=True):
                # The document may have changed, or been erased, while it was drawn.
                sweep(writer, order.document_id)
            if is_out_of_time():
                return


@dataclass(frozen=True)
class _Drawer:
    settings: Settings
    source: Source
    writer: LakeWriter
    extraction: Extraction
    pool: WorkerPool
    scratch: Path

    def try_to_draw(self, order: _Order) -> None:
        try:
            self._draw(order)
        except (ChartlakeError, Stopped):
            raise
        except Exception as error:
            cause = error.code if isinstance(error, DocumentError) else describe_fault(error)
            logger.warning("Document %s was not redacted: %s. The next run tries again.", order.document_id, cause)

    def _draw(self, order: _Order) -> None:
        entry = order.entry
        info = ObjectInfo(order.key, entry.source_size, entry.source_etag, entry.source_modified)
        with closing(Download(self.source.store, info, self.scratch, self.settings.max_file_bytes)) as download:
            if (content := download.sha256()) != entry.content_sha256:
                raise DocumentError(ErrorCode.SOURCE_CHANGED)
            checkpoints = Checkpoints(self.writer.store, content, entry.engine_fingerprint)
            readings = [
                checkpoints.load(number) or PageReading(page_number=number, status=PageStatus.FAILED)
                for number in range(1, entry.page_count + 1)
            ]
            boxes = self.extraction.boxes_to_cover(readings, checkpoints.recall_second_readings)
            draw_page = partial(self._page, download.path(), readings, boxes)
            for name, numbers in order.files.items():
                self.writer.store.write(name, bind(map(draw_page, numbers)))

    def _page(
        self, path: Path, readings: Sequence[PageReading], boxes: dict[int, list[Box]], number: int
    ) -> bytes | None:
        reading = readings[number - 1]
        return None if reading.status is PageStatus.FAILED else self.pool.redact(path, reading, boxes[number])
