"""What runs on a Dask worker. The engine lives in a child process there too, so that a hung page can be killed."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from chartlake.errors import ChartlakeError, DocumentError, ErrorCode, without_details
from chartlake.models.registry import family_of
from chartlake.processes import usable_cores
from chartlake.scratch import scratch_folder
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.storage.base import ObjectInfo
from chartlake.tasks.pages.checkpoints import Checkpoints
from chartlake.tasks.pages.download import Download
from chartlake.tasks.pages.reading.fingerprint import engine_fingerprint
from chartlake.tasks.workers.pool import WorkerPool

_IDLE_FILE_SECONDS = 20


@dataclass(frozen=True)
class PageOrder:
    """Its fields stay out of its `repr`, which Dask logs."""

    settings: Settings = field(repr=False)
    source_root: str = field(repr=False)
    info: ObjectInfo = field(repr=False)
    lake: str
    content_sha256: str = field(repr=False)
    fingerprint: str
    page_number: int


class _Station:
    """An engine and the files that it is reading, kept from one page to the next."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.fingerprint = engine_fingerprint(settings)
        # A large model is fed by several workers, so that pages are rendered and checked while it reads others.
        self.pool = WorkerPool(settings, (settings.workers or usable_cores()) if family_of(settings) else 1)
        self.users: Counter[str] = Counter()
        self._held = ExitStack()
        self._scratch = self._held.enter_context(scratch_folder(settings.scratch_folder))
        self._downloads: dict[str, Download] = {}
        self._timers: dict[str, threading.Timer] = {}

    def borrow(self, order: PageOrder) -> Download:
        content = order.content_sha256
        self.users[content] += 1
        if timer := self._timers.pop(content, None):
            timer.cancel()
        if content not in self._downloads:
            store = open_store(order.source_root, self.settings)
            self._downloads[content] = Download(store, order.info, self._scratch, self.settings.max_file_bytes)
        return self._downloads[content]

    def give_back(self, content: str, keep: bool) -> None:
        self.users -= Counter([content])
        if not self.users[content]:
            self._timers[content] = threading.Timer(_IDLE_FILE_SECONDS if keep else 0, self._drop, [content])
            self._timers[content].daemon = True
            self._timers[content].start()

    def close(self) -> None:
        self.pool.close()
        self._held.close()

    def _drop(self, content: str) -> None:
        with _lock:
            if not self.users[content] and content in self._downloads:
                self._downloads.pop(content).close()
                self._timers.pop(content, None)


_lock = threading.Lock()
_stations: list[_Station] = []


def checkpoint_page(order: PageOrder) -> Exception | None:
    """A fault is returned, not raised, because Dask logs what a task raises."""
    try:
        checkpoints = Checkpoints(open_store(order.lake, order.settings), order.content_sha256, order.fingerprint)
        # Dask repeats a task whose worker died before it could answer.
        if checkpoints.load(order.page_number):
            return None
        with _borrowed(order) as (station, download):
            if station.fingerprint != order.fingerprint:
                raise ChartlakeError("A Dask worker has another release or other weights. Install the same everywhere.")
            if download.sha256() != order.content_sha256:
                raise DocumentError(ErrorCode.SOURCE_CHANGED)
            station.pool.checkpoint_page(download.path(), checkpoints, order.page_number)
    except DocumentError as error:
        return DocumentError(error.code)
    except Exception as error:
        return ChartlakeError(f"On a Dask worker: {without_details(error)}")
    return None


@contextmanager
def _borrowed(order: PageOrder) -> Iterator[tuple[_Station, Download]]:
    with _lock:
        station = next((station for station in _stations if station.settings == order.settings), None)
        if station is None:
            # An engine that no run is using would hold the GPU's memory.
            for idle in [station for station in _stations if not station.users]:
                _stations.remove(idle)
                idle.close()
            _stations.append(station := _Station(order.settings))
        download = station.borrow(order)
    succeeded = False
    try:
        yield station, download
        succeeded = True
    finally:
        with _lock:
            station.give_back(order.content_sha256, keep=succeeded)
