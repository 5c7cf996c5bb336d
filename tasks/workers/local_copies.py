"""The downloads that lie in a worker pool's scratch folder."""

import hashlib
import shutil
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class LocalCopies:
    """Gives each download a place that all workers share, and removes it once no task needs it. Thread-safe."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._lock = threading.Lock()
        self._users: Counter[Path] = Counter()
        self._last_used: dict[Path, float] = {}

    def path(self, *identity: str) -> Path:
        """A file in a folder of its own. The first worker that needs it makes both."""
        return self._scratch / hashlib.sha256(repr(identity).encode()).hexdigest()[:24] / "file"

    @contextmanager
    def in_use(self, paths: Iterable[Path]) -> Iterator[None]:
        held = Counter(paths)
        with self._lock:
            self._users += held
        try:
            yield
        finally:
            with self._lock:
                self._users -= held
                self._last_used |= dict.fromkeys(held, time.monotonic())

    def discard(self, paths: Iterable[Path]) -> None:
        with self._lock:
            for path in paths:
                if not self._users[path]:
                    shutil.rmtree(path.parent, ignore_errors=True)
                    self._last_used.pop(path, None)

    def discard_idle(self, seconds: float) -> None:
        with self._lock:
            idle = [path for path, used in self._last_used.items() if time.monotonic() - used > seconds]
        self.discard(idle)
