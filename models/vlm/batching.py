"""Which requests go through the model together."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from chartlake.errors import Stopped
from chartlake.metrics import QUEUE_LENGTH
from chartlake.models.vlm.generation import Completion, Request

_SQUARE = 1.15
_MOST_PADDING = 2
"""The largest input of a batch has at most this many times the pixels of the smallest."""


def batches_of(requests: Sequence[Request], size: int) -> list[list[int]]:
    """By index. Portrait, landscape and square inputs go apart, and each kind by size."""
    shapes = [_shape(request) for request in requests]
    batches: list[list[int]] = []
    for index in sorted(range(len(requests)), key=shapes.__getitem__):
        kind, pixels = shapes[index]
        first_kind, fewest = shapes[batches[-1][0]] if batches else (None, 0)
        if kind != first_kind or pixels > _MOST_PADDING * fewest or len(batches[-1]) == size:
            batches.append([])
        batches[-1].append(index)
    return batches


def _shape(request: Request) -> tuple[tuple[bool, int], int]:
    height, width = request.images[0].shape[:2]
    orientation = (height > _SQUARE * width) - (width > _SQUARE * height)
    return (request.is_fine, orientation), sum(image.size for image in request.images)


@dataclass(slots=True, eq=False)
class QueuedRequest:
    request: Request
    due: float
    answer: Future[Completion] = field(default_factory=Future)


class BatchQueue:
    """Closes a batch when it is full, or when its oldest request has waited long enough."""

    def __init__(self, max_batch_size: int, timeout_ms: int) -> None:
        self._size = max_batch_size
        self._seconds = timeout_ms / 1000
        self._waiting: list[QueuedRequest] = []
        self._changed = threading.Condition()
        self._closed = False

    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        now = time.monotonic()
        entries = [QueuedRequest(request, now + self._seconds) for request in requests]
        with self._changed:
            if self._closed:
                raise Stopped
            self._waiting += entries
            QUEUE_LENGTH.labels("model").inc(len(entries))
            self._changed.notify_all()
        return [entry.answer.result() for entry in entries]

    def take(self) -> list[QueuedRequest]:
        """Blocks until a batch closes. Empty once the queue is closed."""
        with self._changed:
            while not self._closed:
                if batch := self._closed_batch():
                    self._waiting = [entry for entry in self._waiting if entry not in batch]
                    QUEUE_LENGTH.labels("model").dec(len(batch))
                    return batch
                self._changed.wait(self._next().due - time.monotonic() if self._waiting else None)
            return []

    def close(self) -> None:
        with self._changed:
            self._closed = True
            QUEUE_LENGTH.labels("model").dec(len(self._waiting))
            while self._waiting:
                self._waiting.pop().answer.set_exception(Stopped())
            self._changed.notify_all()

    def _next(self) -> QueuedRequest:
        return min(self._waiting, key=lambda entry: (not entry.request.is_urgent, entry.due))

    def _closed_batch(self) -> list[QueuedRequest]:
        indices = batches_of([entry.request for entry in self._waiting], self._size)
        batches = [[self._waiting[index] for index in batch] for batch in indices]
        if batches and ((first := self._next()).request.is_urgent or first.due <= time.monotonic()):
            return next(batch for batch in batches if first in batch)
        return next((batch for batch in batches if len(batch) == self._size), [])
