"""Page images: those that the lake keeps, or else rendered again from the source by a worker process."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

from chartlake.errors import ChartlakeError, DocumentError, ErrorCode
from chartlake.scratch import scratch_folder
from chartlake.settings import Settings
from chartlake.storage import locate
from chartlake.storage.base import Denied, Store
from chartlake.storage.source_store import SourceStore
from chartlake.tables import Row
from chartlake.tasks.pages.checkpoints import Checkpoints
from chartlake.tasks.pages.download import download
from chartlake.tasks.pages.jpeg import as_jpeg, is_whole
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.process import Call

_FILES_KEPT, _PAGES_KEPT = 4, 32
_GONE = "The source file is gone, so the page cannot be shown. Put it back where it was."
_CHANGED = "The source file has changed since it was read, so the page cannot be shown. Ingest it again."
_DENIED = "The source file is gone, or these keys may not read it, so the page cannot be shown. Check both."
_NO_READING = "The page's reading is not in the lake, so its place cannot be shown. Backfill the document."


class NoScan(ChartlakeError):
    """The page cannot be shown as it was read."""


class Scans:
    """Gives pages as images, and remembers the last few."""

    def __init__(self, lake: Store, settings: Settings) -> None:
        self._lake = lake
        self._settings = settings
        self._lock = threading.Lock()
        self._held = ExitStack()
        self._files: OrderedDict[str, Path] = OrderedDict()
        self._pages: OrderedDict[tuple[str, str, int], bytes] = OrderedDict()

    def page(self, copies: Sequence[Row], page_number: int) -> bytes:
        """A JPEG. `copies` are the document's row and those of others with its content, whose source serves as well."""
        content, fingerprint = copies[0]["content_sha256"], copies[0]["engine_fingerprint"]
        key = content, fingerprint, page_number
        with self._lock:
            if key not in self._pages:
                checkpoints = Checkpoints(self._lake, content, fingerprint)
                kept = checkpoints.load_image(page_number)
                self._pages[key] = kept if kept and is_whole(kept) else self._render(copies, checkpoints, page_number)
                if len(self._pages) > _PAGES_KEPT:
                    self._pages.popitem(last=False)
            return self._pages[key]

    def close(self) -> None:
        self._held.close()

    @cached_property
    def _scratch(self) -> Path:
        return self._held.enter_context(scratch_folder(self._settings.scratch_folder))

    @cached_property
    def _pool(self) -> WorkerPool:
        return self._held.enter_context(closing(WorkerPool(self._settings, 1)))

    def _render(self, copies: Sequence[Row], checkpoints: Checkpoints, page_number: int) -> bytes:
        reading, content = checkpoints.load(page_number), checkpoints.content_sha256
        if reading is None:
            raise NoScan(_NO_READING)
        if content not in self._files:
            self._files[content] = download_any(copies, self._scratch, self._settings)
            if len(self._files) > _FILES_KEPT:
                self._files.popitem(last=False)[1].unlink()
        try:
            return as_jpeg(self._pool.call(Call("render", (self._files[content], reading))))
        except DocumentError as error:
            raise NoScan(f"The page cannot be shown ({error.code}). {error.code.remedy}") from None


def download_any(copies: Sequence[Row], scratch: Path, settings: Settings) -> Path:
    """The source of the first copy that still has one. With none, raises the first copy's fault."""
    faults = []
    for document in copies:
        try:
            return download_source(document, scratch, settings)
        except NoScan as fault:
            faults.append(fault)
    raise faults[0]


def download_source(document: Row, scratch: Path, settings: Settings) -> Path:
    """A new file in `scratch`, with exactly the content that the document's rows were read from."""
    top, key = locate(document["source_uri"], settings)
    store = SourceStore(top)
    try:
        info = store.stat(key)
    except Denied:
        # S3 gives this answer for a missing object too, to keys that may not list the bucket.
        raise NoScan(_DENIED) from None
    if info is None:
        raise NoScan(_GONE)
    if info.size != document["source_size"]:
        raise NoScan(_CHANGED)
    path = scratch / secrets.token_hex(8)
    try:
        if download(store, info, path, info.size) == document["content_sha256"]:
            return path
        message = _CHANGED
    except DocumentError as error:
        known = {ErrorCode.SOURCE_GONE: _GONE, ErrorCode.SOURCE_CHANGED: _CHANGED, ErrorCode.SOURCE_DENIED: _DENIED}
        known[ErrorCode.SOURCE_ARCHIVED] = "The source file is archived, so the page cannot be shown. Restore it."
        message = known.get(error.code, "Storage did not answer, so the page cannot be shown. Try again.")
    path.unlink(missing_ok=True)
    raise NoScan(message)
