"""Counts a run's pages as many threads finish them."""

import threading

from chartlake.metrics import PAGES
from chartlake.records.ledger import RunCounts


class PageTally:
    def __init__(self, counts: RunCounts) -> None:
        self._counts = counts
        self._lock = threading.Lock()
        self._open: set[str] = set()
        self.documents_planned = 0
        self._documents_counted = 0
        self._pages_counted = 0

    def expect(self, document_id: str, pages: int) -> None:
        with self._lock:
            self._documents_counted += document_id not in self._open
            self._pages_counted += pages
            self._open.add(document_id)

    def close(self, document_id: str) -> None:
        """A document that ends before its pages are counted has none to wait for."""
        self.expect(document_id, 0)
        with self._lock:
            self._open.remove(document_id)

    def count_read(self) -> None:
        PAGES.labels("read").inc()
        with self._lock:
            self._counts.pages_read += 1

    def count_reused(self) -> None:
        PAGES.labels("reused").inc()
        with self._lock:
            self._counts.pages_reused += 1

    def count_failed(self) -> None:
        PAGES.labels("failed").inc()
        with self._lock:
            self._counts.pages_failed += 1

    def progress(self) -> tuple[int, int]:
        """Pages done, and expected in all. Documents not yet opened are taken to be like those that were."""
        done = self._counts.pages_read + self._counts.pages_reused + self._counts.pages_failed
        typical = max(1, self._pages_counted / max(1, self._documents_counted))
        return done, self._pages_counted + round(typical * (self.documents_planned - self._documents_counted))
