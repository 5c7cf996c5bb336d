"""The order in which page workers get their work."""

import heapq
import itertools
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from chartlake.errors import Stopped
from chartlake.metrics import PAGE_SECONDS, QUEUE_LENGTH

READ_PAGES, READ_IMAGES = "read_pages", "read_images"


@dataclass(slots=True)
class WorkItem:
    action: str
    arguments: tuple[Any, ...]
    is_urgent: bool = False
    answer: Future[Any] = field(default_factory=Future)

    @property
    def pages(self) -> int:
        return len(self.arguments[0]) if self.action == READ_IMAGES else int(self.action == READ_PAGES)


class WorkQueue:
    """Pages are gathered across documents, until the batch is full or `timeout_ms` has passed."""

    def __init__(self, batch_size: int, timeout_ms: int) -> None:
        self._batch_size = batch_size
        self._seconds = timeout_ms / 1000
        self._heap: list[tuple[bool, bool, int, WorkItem]] = []
        self._arrivals = itertools.count()
        self._changed = threading.Condition()
        self._gathering = threading.Lock()
        self._closed = False

    def ask(self, order: WorkItem) -> Any:
        began, is_page = time.monotonic(), order.pages > 0
        with self._changed:
            if self._closed:
                raise Stopped
            # What is not a page is quick, and a whole document waits for it.
            heapq.heappush(self._heap, (not order.is_urgent, is_page, next(self._arrivals), order))
            QUEUE_LENGTH.labels("pages").inc(order.pages)
            self._changed.notify_all()
        answer = order.answer.result()
        if is_page:
            PAGE_SECONDS.labels("interactive" if order.is_urgent else "bulk").observe(time.monotonic() - began)
        return answer

    def take(self) -> list[WorkItem]:
        """Blocks until there is work. Empty once the queue is closed."""
        # One worker gathers at a time, or each would get every other page of a document.
        with self._gathering, self._changed:
            self._changed.wait_for(lambda: self._heap or self._closed)
            if self._heap and self._is_bulk_page():
                self._changed.wait_for(self._is_batch_closed, self._seconds)
            if not self._heap:
                return []
            if not self._is_bulk_page():
                return [self._pop()]
            batch: list[WorkItem] = []
            while self._heap and self._is_bulk_page() and len(batch) < self._batch_size:
                batch.append(self._pop())
            return sorted(batch, key=lambda order: order.arguments)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            while self._heap:
                self._pop().answer.set_exception(Stopped())
            self._changed.notify_all()

    def _is_bulk_page(self) -> bool:
        """Of the next order."""
        order = self._heap[0][-1]
        return order.action == READ_PAGES and not order.is_urgent

    def _is_batch_closed(self) -> bool:
        return self._closed or len(self._heap) >= self._batch_size or not self._is_bulk_page()

    def _pop(self) -> WorkItem:
        order = heapq.heappop(self._heap)[-1]
        QUEUE_LENGTH.labels("pages").dec(order.pages)
        return order
