"""This machine's worker processes, behind one queue."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chartlake.errors import DocumentError, ErrorCode
from chartlake.metrics import BATCH_SIZE, WORKER_BUSY_SECONDS, WORKERS
from chartlake.models.registry import family_of, pages_per_call
from chartlake.records import Box
from chartlake.records.page import Crop, Line, PageReading, PageStatus
from chartlake.settings import Settings
from chartlake.tasks.pages.checkpoints import Checkpoints
from chartlake.tasks.workers.model_workers import ModelWorkers, gpus_of, open_model
from chartlake.tasks.workers.process import Worker
from chartlake.tasks.workers.work_queue import READ_IMAGES, READ_PAGES, WorkItem, WorkQueue

if TYPE_CHECKING:
    from chartlake.models.contract import EngineReading, Image
    from chartlake.models.served.client import ServiceClient
    from chartlake.models.vlm.generation import Completion, Request

_TRIES_ALONE = {ErrorCode.PAGE_CRASHED: 2, ErrorCode.WORKER_LOST: 3}


class WorkerPool:
    """Its methods block, and are called from many threads. What `is_urgent` goes ahead of all that is not."""

    def __init__(self, settings: Settings, size: int) -> None:
        family, gpus = family_of(settings), gpus_of(settings)
        batch_size = pages_per_call(settings, size // max(1, len(gpus)))
        self.batch_size, self.capacity = batch_size, size * batch_size
        self._queue = WorkQueue(batch_size, settings.timeout_ms)
        self._model = open_model(family, settings) if family else None
        self._service = _open_service(settings) if settings.ocr_services else None
        places = [{"CUDA_VISIBLE_DEVICES": gpu} for gpu in gpus] if gpus and not family else [{}]
        self._workers = [Worker(settings, variables=places[index % len(places)]) for index in range(size)]
        self._threads = [threading.Thread(target=self._serve, args=[worker], daemon=True) for worker in self._workers]
        WORKERS.inc(size)
        for thread in self._threads:
            thread.start()

    def warm_up(self) -> None:
        """Loads the engine in every worker, and checks that the large model runs."""
        with ThreadPoolExecutor(len(self._workers)) as threads:
            loads = [threads.submit(worker.revive, "warm_up") for worker in self._workers]
            if self._model:
                self._model.warm_up()
            for load in loads:
                load.result()

    def replace_dead(self) -> None:
        """Otherwise the next page would wait for that."""
        for worker in self._workers:
            worker.revive("warm_up")
        if isinstance(self._model, ModelWorkers):
            self._model.warm_up()

    def count_pages(self, path: Path, is_urgent: bool = False) -> int:
        return int(self._queue.ask(WorkItem("count_pages", (path,), is_urgent)))

    def read_page(self, path: Path, page_number: int, is_urgent: bool = False) -> PageReading:
        """A failed page raises instead, so that it is read again when its document is."""
        reading: PageReading = self._queue.ask(WorkItem(READ_PAGES, (path, page_number), is_urgent))
        if reading.status is PageStatus.FAILED:
            raise DocumentError(reading.error_code or ErrorCode.PAGE_UNREADABLE)
        return reading

    def checkpoint_page(self, path: Path, checkpoints: Checkpoints, page_number: int, is_urgent: bool = False) -> None:
        checkpoints.save(self.read_page(path, page_number, is_urgent))

    def read_images(self, paths: Sequence[Path], follows: Sequence[bool]) -> "list[EngineReading]":
        return list(self._queue.ask(WorkItem(READ_IMAGES, (paths, follows))))

    def read_crops(
        self, path: Path, reading: PageReading, crops: Sequence[Crop], is_urgent: bool = False
    ) -> list[Line | None]:
        return list(self._queue.ask(WorkItem("read_crops", (path, reading, crops), is_urgent)))

    def render(self, path: Path, reading: PageReading) -> "Image":
        """The upright page that the reading's boxes refer to. It loads no model."""
        image: Image = self._queue.ask(WorkItem("render", (path, reading)))
        return image

    def redact(self, path: Path, reading: PageReading, boxes: Sequence[Box]) -> bytes:
        """The upright page as a PDF, with the boxes and its barcodes blacked out."""
        return bytes(self._queue.ask(WorkItem("redact", (path, reading, boxes))))

    def close(self) -> None:
        self._queue.close()
        for shared in filter(None, (self._model, self._service)):
            shared.close()
        for worker, thread in zip(self._workers, self._threads, strict=True):
            worker.close()
            thread.join()

    def _serve(self, worker: Worker) -> None:
        while batch := self._queue.take():
            began = time.monotonic()
            try:
                self._answer(worker, batch)
            except Exception as error:
                for order in batch:
                    if not order.answer.done():
                        order.answer.set_exception(error)
            WORKER_BUSY_SECONDS.inc(time.monotonic() - began)
        worker.stop()
        WORKERS.dec()

    def _answer(self, worker: Worker, batch: list[WorkItem]) -> None:
        if len(batch) > 1:
            # Whichever page spoils a batch, each then gets its own tries.
            with suppress(DocumentError):
                for order, answer in zip(batch, self._call(worker, batch), strict=True):
                    order.answer.set_result(answer)
                return
        for order in batch:
            try:
                order.answer.set_result(self._call_alone(worker, order))
            except DocumentError as error:
                order.answer.set_exception(error)

    def _call(self, worker: Worker, batch: list[WorkItem]) -> list[Any]:
        first, pages = batch[0], sum(order.pages for order in batch)
        if not pages:
            return [worker.call(first.action, first.arguments)]
        BATCH_SIZE.labels("pages").observe(pages)
        relay = self._service.read if self._service else partial(self._generate, is_urgent=first.is_urgent)
        if first.action == READ_IMAGES:
            return [worker.call(READ_IMAGES, first.arguments, pages, relay)]
        return list(worker.call(READ_PAGES, ([order.arguments for order in batch],), pages, relay))

    def _call_alone(self, worker: Worker, order: WorkItem) -> Any:
        tries = 0
        while True:
            tries += 1
            try:
                return self._call(worker, [order])[0]
            except DocumentError as error:
                if tries >= _TRIES_ALONE.get(error.code, 1):
                    raise
            time.sleep(0.1 * 2**tries)

    def _generate(self, requests: "list[Request]", is_urgent: bool) -> "list[Completion]":
        assert self._model
        return self._model.generate([replace(request, is_urgent=is_urgent) for request in requests])


def _open_service(settings: Settings) -> "ServiceClient":
    from chartlake.models.served.client import ServiceClient

    return ServiceClient(settings)
