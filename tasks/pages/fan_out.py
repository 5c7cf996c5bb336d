"""Gets every page of a document: from its checkpoint, else from a worker here or in the cluster."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from chartlake.errors import DocumentError, ErrorCode, Stopped
from chartlake.processes import usable_cores
from chartlake.records.page import Crop, Line, PageReading, PageStatus
from chartlake.settings import Settings
from chartlake.tasks.pages.checkpoints import Checkpoints, crop_key
from chartlake.tasks.pages.download import Download
from chartlake.tasks.pages.tally import PageTally
from chartlake.tasks.workers.pool import WorkerPool

if TYPE_CHECKING:
    from chartlake.tasks.pages.cluster import Cluster

PageDoor = Callable[[str, int, Callable[[], None]], None]
"""Runs the reading of one page, given the document's id and the page number. The flows make it a Prefect task."""

_FAULTS_OF_THE_FILE = {
    ErrorCode.SOURCE_CHANGED,
    ErrorCode.SOURCE_GONE,
    ErrorCode.SOURCE_DENIED,
    ErrorCode.STORAGE_UNAVAILABLE,
    ErrorCode.FILE_TOO_LARGE,
}


@dataclass(frozen=True, slots=True)
class OpenDocument:
    document_id: str
    download: Download
    checkpoints: Checkpoints
    is_urgent: bool = False


class FanOut:
    def __init__(self, settings: Settings, tally: PageTally, cluster: "Cluster | None" = None) -> None:
        # Beside a cluster, this machine makes only second readings, and need not have the cluster's GPU.
        local = settings.model_copy(update={"device": "auto"}) if cluster else settings
        self.pool = WorkerPool(local, settings.workers or usable_cores())
        self.door: PageDoor = lambda document_id, page_number, read: read()
        self.stopping = threading.Event()
        self._tally = tally
        self._cluster = cluster
        # Twice the workers' capacity, so that none waits while a checkpoint is written.
        self.pages_in_flight = cluster.pages_in_flight if cluster else 2 * self.pool.capacity
        self._threads = ThreadPoolExecutor(self.pages_in_flight, thread_name_prefix="page")
        self._urgent_threads = ThreadPoolExecutor(self.pages_in_flight, thread_name_prefix="urgent-page")

    def readings(self, document: OpenDocument, page_count: int) -> list[PageReading]:
        """One for each page, failed ones included."""
        self._tally.expect(document.document_id, page_count)
        threads = self._urgent_threads if document.is_urgent else self._threads
        pages = [threads.submit(self._reading, document, number) for number in range(1, page_count + 1)]
        try:
            return [page.result() for page in pages]
        finally:
            wait([page for page in pages if not page.cancel()])

    def read_again(
        self, document: OpenDocument, readings: Sequence[PageReading], crops: Sequence[Crop]
    ) -> list[Line | None]:
        by_page: dict[int, list[Crop]] = defaultdict(list)
        for crop in crops:
            by_page[crop.page_number].append(crop)
        found = {}
        for number, wanted in by_page.items():
            known = found[number] = document.checkpoints.load_second_readings(number)
            if new := {crop_key(crop): crop for crop in wanted if crop_key(crop) not in known}:
                try:
                    path, reading = document.download.path(), readings[number - 1]
                    lines = self.pool.read_crops(path, reading, list(new.values()), document.is_urgent)
                except DocumentError as error:
                    if error.code.is_transient:
                        raise
                    # Without a second reading the values go to review, which is safe.
                    continue
                found[number] = document.checkpoints.save_second_readings(
                    number, known | dict(zip(new, lines, strict=True))
                )
        return [found[crop.page_number].get(crop_key(crop)) for crop in crops]

    def close(self) -> None:
        self.stopping.set()
        self.pool.close()
        if self._cluster:
            self._cluster.close()
        for threads in (self._threads, self._urgent_threads):
            threads.shutdown(wait=False)

    def _reading(self, document: OpenDocument, number: int) -> PageReading:
        if self.stopping.is_set():
            raise Stopped
        if reading := document.checkpoints.load(number):
            self._tally.count_reused()
            return reading
        code = ErrorCode.WORKER_LOST
        try:
            self.door(document.document_id, number, partial(self._read, document, number))
        except DocumentError as error:
            if error.code in _FAULTS_OF_THE_FILE:
                raise
            code = error.code
        else:
            # Rows are always built from the stored bytes, so a resumed run gives the same rows as a clean one.
            if reading := document.checkpoints.load(number):
                self._tally.count_read()
                return reading
        self._tally.count_failed()
        return PageReading(page_number=number, status=PageStatus.FAILED, error_code=code)

    def _read(self, document: OpenDocument, number: int) -> None:
        if self._cluster:
            self._cluster.checkpoint_page(document.download.info, document.checkpoints, number)
        else:
            self.pool.checkpoint_page(document.download.path(), document.checkpoints, number, document.is_urgent)
