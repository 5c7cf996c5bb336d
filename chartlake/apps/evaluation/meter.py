"""Measures the time and memory that this process's workers take to read pages."""

import resource
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

_SAMPLE_SECONDS = 0.1


@dataclass(slots=True)
class Meter:
    """The cost of one evaluation run."""

    cpu_seconds: float = 0.0
    """Of all workers: starting, reading, extraction and the gate."""
    peak_bytes: int = 0
    """Of the largest worker."""
    reading_seconds: float = 0.0
    """By the clock, from the first task's start to the last page's end."""
    _began: float | None = None
    _pages: int = 0

    def note_pages(self, done: int) -> None:
        self._began = self._began or time.monotonic()
        if done > self._pages:
            self._pages, self.reading_seconds = done, time.monotonic() - self._began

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
