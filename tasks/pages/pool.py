"""This machine's worker processes, behind one queue."""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chartlake.errors import DocumentError, ErrorCode, Stopped
from chartlake.records import Box
from chartlake.records.page import Crop, Line, PageReading, PageStatus
from chartlake.settings import Settings
from models.registry import pages_in_flight
from tasks.pages.checkpoints import Checkpoints
from tasks.pages.worker import Worker

if TYPE_CHECKING:
    from models.contract import Image

_GATHER_SECONDS = 0.05
_TRIES_ALONE = {ErrorCode.PAGE_CRASHED: 2, ErrorCode.WORKER_LOST: 3}


@dataclass(slots=True)
class _Request:
    action: str
    arguments: tuple[Any, ...]
    answer: Future[Any] = field(default_factory=Future)


class WorkerPool:
    """Its methods block, and are called from many threads."""

    def __init__(self, settings: Settings, size: int) -> None:
        self._batch_size = pages_in_flight(settings)
        self.capacity = size * self._batch_size
        self._queue: deque[_Request] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._workers = [Worker(settings) for _ in range(size)]
        self._threads = [threading.Thread(target=self._serve, args=[worker], daemon=True) for worker in self._workers]
        for thread in self._threads:
            thread.start()

    def count_pages(self, path: Path) -> int:
        return int(self._ask(_Request("count_pages", (path,))))

    def checkpoint_page(self, path: Path, checkpoints: Checkpoints, page_number: int) -> None:
        """A failed page raises instead, so that it is read again when its document is."""
        reading: PageReading = self._ask(_Request("read_pages", (path, page_number)))
        if reading.status is PageStatus.FAILED:
            raise DocumentError(reading.error_code or ErrorCode.PAGE_UNREADABLE)
        checkpoints.save(reading)

    def read_crops(self, path: Path, reading: PageReading, crops: Sequence[Crop]) -> list[Line | None]:
        return list(self._ask(_Request("read_crops", (path, reading, crops))))

    def render(self, path: Path, reading: PageReading) -> "Image":
        """The upright page that the reading's boxes refer to. It loads no model."""
        image: Image = self._ask(_Request("render", (path, reading)))
        return image

    def redact(self, path: Path, reading: PageReading, boxes: Sequence[Box]) -> bytes:
        """The upright page as a PDF, with the boxes and its barcodes blacked out."""
        return bytes(self._ask(_Request("redact", (path, reading, boxes))))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            while self._queue:
                self._queue.pop().answer.set_exception(Stopped())
            self._changed.notify_all()
        for worker, thread in zip(self._workers, self._threads, strict=True):
            worker.close()
            thread.join()

    def _ask(self, request: _Request) -> Any:
        with self._changed:
            if self._closed:
                raise Stopped
            # What is not a page is quick, and a whole document waits for it.
            (self._queue.append if request.action == "read_pages" else self._queue.appendleft)(request)
            self._changed.notify_all()
        return request.answer.result()

    def _serve(self, worker: Worker) -> None:
        while batch := self._take():
            if len(batch) > 1:
                # Whatever spoils a batch, each page then gets its own tries.
                with suppress(Exception):
                    for request, answer in zip(batch, _call(worker, batch), strict=True):
                        request.answer.set_result(answer)
            for request in batch:
                if not request.answer.done():
                    try:
                        request.answer.set_result(_call_alone(worker, request))
                    except Exception as error:
                        request.answer.set_exception(error)
        worker.stop()

    def _take(self) -> list[_Request]:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closed)
            batch = [self._queue.popleft()] if self._queue else []
            while batch and batch[0].action == "read_pages" and len(batch) < self._batch_size:
                if not self._changed.wait_for(lambda: self._queue, _GATHER_SECONDS):
                    break
                if self._queue[0].action != "read_pages":
                    break
                batch.append(self._queue.popleft())
            return batch


def _call(worker: Worker, batch: list[_Request]) -> list[Any]:
    if batch[0].action == "read_pages":
        return list(worker.call("read_pages", ([request.arguments for request in batch],), pages=len(batch)))
    return [worker.call(batch[0].action, batch[0].arguments)]


def _call_alone(worker: Worker, request: _Request) -> Any:
    tries = 0
    while True:
        tries += 1
        try:
            return _call(worker, [request])[0]
        except DocumentError as error:
            if tries >= _TRIES_ALONE.get(error.code, 1):
                raise
        time.sleep(0.1 * 2**tries)


def usable_cores() -> int:
    """A container may see all the host's cores and be allowed few."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return min(cores, math.ceil(int(quota) / int(period)))
    return cores
