"""The order in which workers get their work."""

import heapq
import itertools
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from chartlake.errors import Stopped
from chartlake.metrics import PAGE_SECONDS, QUEUE_LENGTH
from chartlake.tasks.workers.process import Call

READ_PAGES, READ_IMAGES = "read_pages", "read_images"


@dataclass(slots=True)
class WorkItem:
    """A call that waits for a worker. Those of `READ_PAGES` are for one page each, and are joined into batches."""

    call: Call
    is_urgent: bool = False
    is_wanted: Callable[[], bool] = lambda: True
    """Asked when its turn comes. If it is not wanted any more, its answer is `Stopped`."""
    is_for_gate_worker: bool = False
    """One worker gets all such calls, so that the others need not load Great Expectations."""
    answer: Future[Any] = field(default_factory=Future)

    @property
    def pages_to_read(self) -> int:
        return self.call.pages if self.call.action in (READ_PAGES, READ_IMAGES) else 0


class WorkQueue:
    """A priority queue that gathers pages across documents, until the batch is full or `timeout_ms` has passed."""

    def __init__(self, batch_size: int, timeout_ms: int) -> None:
        self._batch_size = batch_size
        self._seconds = timeout_ms / 1000
        self._heap: list[tuple[bool, bool, int, WorkItem]] = []
        self._arrivals = itertools.count()
        self._changed = threading.Condition()
        self._for_gate_worker: deque[WorkItem] = deque()
        self._at_gate_worker: list[WorkItem] = []
        self._is_gathering = False
        self._closed = False

    def put(self, item: WorkItem) -> Future[Any]:
        began, is_page = time.monotonic(), item.pages_to_read > 0
        with self._changed:
            if self._closed:
                raise Stopped
            if item.is_for_gate_worker:
                self._for_gate_worker.append(item)
            else:
                # What is not a page goes first, since a whole document waits for it.
                heapq.heappush(self._heap, (not item.is_urgent, is_page, next(self._arrivals), item))
            QUEUE_LENGTH.labels("pages").inc(item.pages_to_read)
            self._changed.notify_all()
        if is_page:
            item.answer.add_done_callback(partial(_observe, "interactive" if item.is_urgent else "bulk", began))
        return item.answer

    def take(self, is_gate_worker: bool) -> list[WorkItem]:
        """Blocks until there is work for this worker. Empty once the queue is closed."""
        with self._changed:
            while not self._closed:
                if is_gate_worker and (self._for_gate_worker or self._can_take()):
                    self._at_gate_worker = [self._for_gate_worker.popleft()] if self._for_gate_worker else self._next()
                    self._changed.notify_all()
                    return self._at_gate_worker
                # The gate's worker comes first, so that calls that follow one another start no second worker.
                if self._can_take() and not all(item.answer.done() for item in self._at_gate_worker):
                    return self._next()
                self._changed.wait()
            return []

    def close(self) -> None:
        with self._changed:
            self._closed = True
            while self._heap or self._for_gate_worker:
                (self._pop() if self._heap else self._for_gate_worker.pop()).answer.set_exception(Stopped())
            self._changed.notify_all()

    def _can_take(self) -> bool:
        # One worker gathers at a time, or each would get every other page of a document.
        return bool(self._heap) and not self._is_gathering

    def _next(self) -> list[WorkItem]:
        return self._gather() if self._is_next_a_bulk_page() else [self._pop()]

    def _gather(self) -> list[WorkItem]:
        self._is_gathering = True
        self._changed.wait_for(self._is_batch_closed, self._seconds)
        self._is_gathering = False
        self._changed.notify_all()
        if self._heap and not self._is_next_a_bulk_page():
            return [self._pop()]
        batch: list[WorkItem] = []
        while self._heap and self._is_next_a_bulk_page() and len(batch) < self._batch_size:
            batch.append(self._pop())
        return sorted(batch, key=lambda item: item.call.arguments)

    def _is_next_a_bulk_page(self) -> bool:
        item = self._heap[0][-1]
        return item.call.action == READ_PAGES and not item.is_urgent

    def _is_batch_closed(self) -> bool:
        return self._closed or len(self._heap) >= self._batch_size or not self._is_next_a_bulk_page()

    def _pop(self) -> WorkItem:
        item = heapq.heappop(self._heap)[-1]
        QUEUE_LENGTH.labels("pages").dec(item.pages_to_read)
        return item


def _observe(priority: str, began: float, answer: Future[Any]) -> None:
    if not answer.exception():
        PAGE_SECONDS.labels(priority).observe(time.monotonic() - began)
