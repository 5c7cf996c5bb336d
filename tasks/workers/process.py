"""One worker process, seen from the flow: started on demand, killed at its time limit, replaced as it ages."""

import logging
import signal
import socket
import subprocess
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import psutil

from chartlake.errors import ChartlakeError, DocumentError, ErrorCode, Stopped, without_details
from chartlake.metrics import WORKER_STARTS
from chartlake.processes import start_child, stop_child
from chartlake.settings import Settings
from chartlake.tasks.workers.channel import Notice, Relay

logger = logging.getLogger(__name__)

PROGRAM = "chartlake.tasks.workers.worker_main"
_LOADING_SECONDS = 1800

# glibc would hand each page's images back to the kernel and fault them in again: a third of a digital page's time.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(16 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}

RelayTarget = Callable[[list[Any]], list[Any]]


class Worker:
    """Calls take turns. `close` ends the one that is under way."""

    def __init__(
        self, settings: Settings, program: str | None = None, variables: Mapping[str, str] | None = None
    ) -> None:
        self._settings = settings
        self._program = program or PROGRAM
        threads = str(settings.engine_threads)
        self._variables = {"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads, **_MALLOC, **(variables or {})}
        self._process: subprocess.Popen[bytes] | None = None
        self._channel: Connection | None = None
        self._turn = threading.RLock()
        self._closed = False
        self._is_loading = False
        self._pages = 0
        self._first_memory: int | None = None

    def call(self, action: str, arguments: tuple[Any, ...], pages: int = 1, relay: RelayTarget | None = None) -> Any:
        with self._turn:
            if not self._is_alive():
                self._start()
            answer = self._exchange((action, arguments), self._settings.page_timeout_seconds * pages, relay)
            if action in ("read_pages", "read_images", "render", "redact"):
                self._age(pages)
            return answer

    def revive(self, action: str, arguments: tuple[Any, ...] = (), relay: RelayTarget | None = None) -> None:
        """Calls `action` in a new process, if there is none."""
        if not self._is_alive() and not self._closed:
            self.call(action, arguments, relay=relay)

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            stop_child(process)

    def stop(self) -> None:
        with self._turn:
            if self._process and self._channel:
                stop_child(self._process)
                self._channel.close()
            self._process = self._channel = self._first_memory = None
            self._pages = 0

    def _is_alive(self) -> bool:
        process = self._process
        return process is not None and process.poll() is None

    def _start(self) -> None:
        self.stop()
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = start_child(self._program, theirs, self._variables)
        self._channel = Connection(ours.detach())
        self._is_loading = True
        WORKER_STARTS.inc()
        with suppress(OSError):
            self._channel.send(self._settings)

    def _exchange(self, message: Any, seconds: float, relay: RelayTarget | None) -> Any:
        assert self._process and self._channel
        try:
            if not self._closed:
                self._channel.send(message)
            while not self._closed and self._channel.poll(_LOADING_SECONDS if self._is_loading else seconds):
                answer = self._channel.recv()
                if isinstance(answer, RuntimeError):
                    # The engine may be left in a state that fails every later page.
                    logger.error("A worker met a fault and is replaced: %s", answer)
                    self.stop()
                    raise DocumentError(ErrorCode.PAGE_CRASHED)
                if isinstance(answer, Exception):
                    raise answer
                if isinstance(answer, Notice):
                    self._is_loading = answer is Notice.LOADING
                elif relay and isinstance(answer, Relay):
                    self._channel.send(_relayed(relay, answer))
                else:
                    return answer
            code = ErrorCode.PAGE_TIMEOUT
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(0 if self._closed else 5)
            # Killed from outside, by an operator or for memory: that says little about the page.
            killed = self._process.returncode in (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT)
            code = ErrorCode.WORKER_LOST if killed else ErrorCode.PAGE_CRASHED
        self.stop()
        if self._closed:
            raise Stopped
        if self._is_loading and code is not ErrorCode.WORKER_LOST:
            raise ChartlakeError("A worker died while it loaded the engine. Check memory and the installation.")
        raise DocumentError(code)

    def _age(self, pages: int) -> None:
        assert self._process
        self._pages += pages
        with suppress(psutil.Error):
            memory = psutil.Process(self._process.pid).memory_info().rss
            self._first_memory = self._first_memory or memory
            grown = memory - self._first_memory > self._settings.worker_max_growth
            if grown or self._pages >= self._settings.worker_max_pages:
                self.stop()


def _relayed(relay: RelayTarget, asked: Relay) -> list[Any] | Exception:
    """The worker waits for an answer, so a fault is one too."""
    try:
        return relay(asked.items)
    except (DocumentError, Stopped) as error:
        return error
    except Exception as error:
        return without_details(error)
