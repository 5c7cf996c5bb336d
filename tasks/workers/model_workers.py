"""The large model of this machine, shared by all page workers: a process for each GPU."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from chartlake.errors import DocumentError, ErrorCode
from chartlake.metrics import BATCH_SIZE
from chartlake.models.gpus import visible_gpus
from chartlake.models.vlm.batching import BatchQueue, QueuedRequest
from chartlake.models.vlm.generation import FAILED, Completion, Request
from chartlake.processes import usable_cores
from chartlake.settings import Settings
from chartlake.tasks.workers.process import Call, Worker

PROGRAM = "chartlake.tasks.workers.model_main"


def gpus_of(settings: Settings) -> list[str]:
    return [] if settings.device == "cpu" or settings.vlm_server or settings.ocr_services else visible_gpus()


def model_processes(settings: Settings, scratch: Path, program: str) -> list[Worker]:
    """One for each GPU, or one on the CPU."""
    gpus = gpus_of(settings)
    threads = str(max(1, usable_cores() // max(1, len(gpus))))
    places = [{"CUDA_VISIBLE_DEVICES": gpu} for gpu in gpus] or [{}]
    return [Worker(settings, scratch, program, {"OMP_NUM_THREADS": threads, **place}) for place in places]


class ModelWorkers:
    """The model's processes. Each loads the model when its first batch comes, so digital PDFs cost none."""

    def __init__(self, settings: Settings, scratch: Path) -> None:
        self._workers = model_processes(settings, scratch, PROGRAM)
        self._queue = BatchQueue(settings.max_batch_size, settings.timeout_ms)
        self._threads = [threading.Thread(target=self._serve, args=[worker], daemon=True) for worker in self._workers]
        for thread in self._threads:
            thread.start()

    def warm_up(self) -> None:
        """Starts each process that is not running."""
        for worker in self._workers:
            worker.revive(_generate([]))

    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        return self._queue.generate(requests)

    def close(self) -> None:
        self._queue.close()
        for worker, thread in zip(self._workers, self._threads, strict=True):
            worker.close()
            thread.join()

    def _serve(self, worker: Worker) -> None:
        while batch := self._queue.take():
            BATCH_SIZE.labels("model").observe(len(batch))
            try:
                _answer(worker, batch)
            except Exception as error:
                for entry in batch:
                    if not entry.answer.done():
                        entry.answer.set_exception(error)
        worker.stop()


def _generate(batch: Sequence[QueuedRequest]) -> Call:
    requests = [entry.request for entry in batch]
    return Call("generate", (requests,), pages=sum(len(request.images) for request in requests))


def _answer(worker: Worker, batch: Sequence[QueuedRequest]) -> None:
    """If the process dies or hangs over a batch, a new one gets each request alone."""
    with suppress(DocumentError):
        for entry, completion in zip(batch, worker.call(_generate(batch)), strict=True):
            entry.answer.set_result(completion)
        return
    for entry in batch:
        try:
            entry.answer.set_result(worker.call(_generate([entry]))[0])
        except DocumentError as error:
            # Being killed from outside is no fault of the page, which the next run reads again.
            if error.code is ErrorCode.WORKER_LOST:
                entry.answer.set_exception(error)
            else:
                entry.answer.set_result(FAILED)
