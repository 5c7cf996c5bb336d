"""This machine's worker processes, behind one queue."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from chartlake.errors import DocumentError, ErrorCode, Stage, Stopped
from chartlake.metrics import BATCH_SIZE, WORKER_BUSY_SECONDS, WORKERS
from chartlake.models.registry import family_of, pages_per_call, ppocr_is_on_torch
from chartlake.scratch import scratch_folder
from chartlake.settings import Settings
from chartlake.tasks.workers.local_copies import LocalCopies
from chartlake.tasks.workers.model_workers import ModelWorkers, gpus_of
from chartlake.tasks.workers.ppocr_workers import PPOCRWorkers
from chartlake.tasks.workers.process import Call, Worker
from chartlake.tasks.workers.work_queue import READ_PAGES, WorkItem, WorkQueue


class WorkerPool:
    """Worker processes, each started when it first gets work. Thread-safe."""

    def __init__(self, settings: Settings, size: int) -> None:
        family, gpus = family_of(settings), gpus_of(settings)
        self.batch_size = pages_per_call(settings, size // max(1, len(gpus)))
        self.capacity = size * self.batch_size
        self._held = ExitStack()
        scratch = self._held.enter_context(scratch_folder(settings.scratch_folder))
        self.copies = LocalCopies(scratch)
        self._queue = WorkQueue(self.batch_size, settings.timeout_ms)
        shared = ModelWorkers if family and not settings.vlm_server else None
        kind = PPOCRWorkers if ppocr_is_on_torch(settings) else shared
        self._model = kind(settings, scratch) if kind else None
        self._relay = self._model.generate if self._model else None
        places = [{"CUDA_VISIBLE_DEVICES": gpu} for gpu in gpus] if gpus and not (family or self._model) else [{}]
        self._workers = [Worker(settings, scratch, variables=places[index % len(places)]) for index in range(size)]
        self._threads = [threading.Thread(target=self._serve, args=[worker], daemon=True) for worker in self._workers]
        WORKERS.inc(size)
        for thread in self._threads:
            thread.start()

    def submit(self, item: WorkItem) -> Future[Any]:
        return self._queue.put(item)

    def call(self, call: Call, is_urgent: bool = False) -> Any:
        return self.submit(WorkItem(call, is_urgent)).result()

    def call_gate_worker(self, call: Call) -> Any:
        return self.submit(WorkItem(call, is_for_gate_worker=True)).result()

    def load_gate_early(self) -> None:
        """Loads Great Expectations while the other workers start on the pages. The gate reports any fault."""
        self.submit(WorkItem(Call("load_gate", stage=Stage.GATE), is_for_gate_worker=True))

    def warm_up(self) -> None:
        """Loads all models in each worker that is not running, and checks that the shared model runs."""
        with ThreadPoolExecutor(len(self._workers)) as threads:
            loads = [threads.submit(worker.revive, Call("warm_up"), self._relay) for worker in self._workers]
            if self._model:
                self._model.warm_up()
            for load in loads:
                load.result()

    def close(self) -> None:
        with self._held:
            self._queue.close()
            for worker in self._workers:
                worker.close()
            if self._model:
                self._model.close()
            for thread in self._threads:
                thread.join()

    def _serve(self, worker: Worker) -> None:
        while batch := self._queue.take(worker is self._workers[-1]):
            began = time.monotonic()
            try:
                self._answer(worker, [item for item in batch if _is_still_wanted(item)])
            except Exception as error:
                for item in batch:
                    if not item.answer.done():
                        item.answer.set_exception(error)
            WORKER_BUSY_SECONDS.inc(time.monotonic() - began)
        worker.stop()
        WORKERS.dec()

    def _answer(self, worker: Worker, batch: list[WorkItem]) -> None:
        if len(batch) > 1:
            # If a batch fails, each page is read alone, to find the one that caused it.
            with suppress(DocumentError):
                for item, answer in zip(batch, self._call(worker, batch), strict=True):
                    _settle(item, answer)
                return
        for item in batch:
            try:
                _settle(item, self._call_alone(worker, item))
            except DocumentError as error:
                item.answer.set_exception(error)

    def _call_alone(self, worker: Worker, item: WorkItem) -> Any:
        try:
            return self._call(worker, [item])[0]
        except DocumentError as error:
            # An earlier page may have left the engine broken, so the page gets a second try in a new worker.
            if error.code is not ErrorCode.PAGE_CRASHED or item.call.stage is not Stage.PAGE:
                raise
        return self._call(worker, [item])[0]

    def _call(self, worker: Worker, batch: list[WorkItem]) -> list[Any]:
        first, pages = batch[0], sum(item.pages_to_read for item in batch)
        if pages:
            BATCH_SIZE.labels("pages").observe(pages)
        if first.call.action != READ_PAGES:
            return [worker.call(first.call, self._relay, pages)]
        call = replace(
            first.call,
            arguments=([item.call.arguments for item in batch], first.is_urgent),
            pages=pages,
            size=sum(item.call.size for item in batch),
            subject="; ".join(item.call.subject for item in batch),
        )
        return list(worker.call(call, self._relay, pages))


def _settle(item: WorkItem, answer: Any) -> None:
    """A page that failed by itself comes back as its code, beside the other pages of its batch."""
    if isinstance(answer, ErrorCode):
        item.answer.set_exception(DocumentError(answer))
    else:
        item.answer.set_result(answer)


def _is_still_wanted(item: WorkItem) -> bool:
    if not (is_wanted := item.is_wanted()):
        item.answer.set_exception(Stopped())
    return is_wanted
