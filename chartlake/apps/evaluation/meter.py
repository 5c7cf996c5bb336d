"""Measures the time and memory that this process's workers take to read pages."""

import resource
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psutil

_SAMPLE_SECONDS = 0.1


@dataclass(slots=True)
class Meter:
    cpu_seconds: float = 0.0
    """Of all workers: starting, reading and second readings."""
    peak_bytes: int = 0
    """Of the largest worker."""
    _moments: list[float] = field(default_factory=list)

    @property
    def reading_seconds(self) -> float:
        """By the clock, from the first page's start to the last one's end."""
        return max(self._moments, default=0) - min(self._moments, default=0)

    def time_page(self, document_id: str, page_number: int, read: Callable[[], None]) -> None:
        self._moments.append(time.monotonic())
        try:
            read()
        finally:
            self._moments.append(time.monotonic())

    @contextmanager
    def running(self) -> Iterator[None]:
        """The workers must have ended when this is left."""
        before, done = _cpu_of_ended_children(), threading.Event()
        sampler = threading.Thread(target=self._sample, args=[done], daemon=True)
        sampler.start()
        try:
            yield
        finally:
            done.set()
            sampler.join()
            self.cpu_seconds = _cpu_of_ended_children() - before

    def _sample(self, done: threading.Event) -> None:
        while not done.wait(_SAMPLE_SECONDS):
            for child in psutil.Process().children():
                with suppress(psutil.Error):
                    # Between fork and exec, a child shows this process's memory.
                    if child.cmdline() != psutil.Process().cmdline():
                        self.peak_bytes = max(self.peak_bytes, child.memory_info().rss)


def _cpu_of_ended_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
