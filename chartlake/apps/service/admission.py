"""How much work the service takes on. What is over the limit is refused at once, so waits and memory stay bounded."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from chartlake.apps.service.refusals import Cause, Refusal

_LONGEST_RETRY_SECONDS = 60


class AdmissionLimit:
    """Counts the pages of the requests that are under way. For one thread."""

    def __init__(self, most_pages: int) -> None:
        self._most_pages = most_pages
        self._pages = 0
        self._usual_seconds = 2.0

    def require_room(self, pages: int = 1) -> None:
        # An empty lane takes a request of any length, which could otherwise never get in.
        if self._pages and self._pages + pages > self._most_pages:
            raise Refusal(Cause.QUEUE_FULL, min(math.ceil(self._usual_seconds / 2), _LONGEST_RETRY_SECONDS))

    @contextmanager
    def place_for(self, pages: int) -> Iterator[None]:
        self.require_room(pages)
        self._pages += pages
        began = time.monotonic()
        try:
            yield
        finally:
            self._pages -= pages
            self._usual_seconds += 0.1 * (time.monotonic() - began - self._usual_seconds)


class RateLimit:
    def __init__(self, per_minute: int) -> None:
        self._limit = RateLimitItemPerMinute(per_minute)
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def count(self, caller: str) -> None:
        if not self._limiter.hit(self._limit, caller):
            wait = self._limiter.get_window_stats(self._limit, caller).reset_time - time.time()
            raise Refusal(Cause.RATE_LIMITED, max(1, math.ceil(wait)))
