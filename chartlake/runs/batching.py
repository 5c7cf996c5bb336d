"""Gathers finished documents into batches."""

import time
from collections import deque

from chartlake.settings import Settings
from chartlake.tasks.landing.jobs import Batch, FinishedJob
from chartlake.tasks.landing.staging import Staging


class Batcher:
    """Closes a batch when it is full, or when its first document has waited long enough."""

    def __init__(self, settings: Settings, staging: Staging) -> None:
        self._settings = settings
        self._open = Batch(1, staging)
        self._due = 0.0
        self.closed: deque[Batch] = deque()
        """For the caller to take."""

    def add(self, finished: FinishedJob) -> None:
        if not self._open.jobs:
            self._due = time.monotonic() + self._settings.batch_seconds
        self._open.add(finished)
        if len(self._open.jobs) >= self._settings.batch_documents or self._open.pages >= self._settings.batch_pages:
            self.close()

    def close_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.close()

    def close(self) -> None:
        if self._open.jobs:
            self.closed.append(self._open)
            self._open = Batch(self._open.number + 1, self._open.staging)
