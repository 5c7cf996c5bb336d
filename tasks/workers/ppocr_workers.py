"""ppocr's models on torch, shared by all page workers: a process for each GPU."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from chartlake.errors import DocumentError, Stopped
from chartlake.metrics import BATCH_SIZE, QUEUE_LENGTH
from chartlake.settings import Settings
from chartlake.tasks.workers.model_workers import model_processes
from chartlake.tasks.workers.process import Call, Worker

PROGRAM = "chartlake.tasks.workers.ppocr_main"


class _Waiting(NamedTuple):
    files: Sequence[Path]
    done: Future[None]


class PPOCRWorkers:
    """A free process takes all that waits, up to its share. It never waits for more, since a page asks many times."""

    def __init__(self, settings: Settings, scratch: Path) -> None:
        self._workers = model_processes(settings, scratch, PROGRAM)
        self._waiting: list[_Waiting] = []
        self._changed = threading.Condition()
        self._idle = 0
        self._closed = False
        self._threads = [threading.Thread(target=self._serve, args=[worker], daemon=True) for worker in self._workers]
        for thread in self._threads:
            thread.start()

    def warm_up(self) -> None:
        """Starts each process that is not running."""
        for worker in self._workers:
            worker.revive(_call([]))

    def generate(self, files: Sequence[Path]) -> list[Path]:
        """Takes files of images, and returns once each has its answer beside it."""
        entry = _Waiting(files, Future())
        with self._changed:
            if self._closed:
                raise Stopped
            self._waiting.append(entry)
            QUEUE_LENGTH.labels("model").inc()
            self._changed.notify()
        entry.done.result()
        return list(files)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for worker, thread in zip(self._workers, self._threads, strict=True):
            worker.close()
            thread.join()

    def _serve(self, worker: Worker) -> None:
        while batch := self._take():
            BATCH_SIZE.labels("model").observe(len(batch))
            _answer(worker, batch)
        worker.stop()

    def _take(self) -> list[_Waiting]:
        """Empty once it is closed and nothing waits. A closed worker answers what is left with `Stopped`."""
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self._waiting or self._closed)
            count = -(-len(self._waiting) // self._idle)
            self._idle -= 1
            batch, self._waiting = self._waiting[:count], self._waiting[count:]
            QUEUE_LENGTH.labels("model").dec(count)
            return batch


def _call(batch: Sequence[_Waiting]) -> Call:
    return Call("answer", ([file for entry in batch for file in entry.files],), pages=len(batch))


def _answer(worker: Worker, batch: Sequence[_Waiting]) -> None:
    """If the process dies or hangs over a batch, a new one gets each request alone."""
    try:
        with suppress(DocumentError):
            worker.call(_call(batch))
            for entry in batch:
                entry.done.set_result(None)
            return
        for entry in batch:
            try:
                entry.done.set_result(worker.call(_call([entry])))
            except DocumentError as error:
                entry.done.set_exception(error)
    except Exception as error:
        for entry in batch:
            if not entry.done.done():
                entry.done.set_exception(error)
