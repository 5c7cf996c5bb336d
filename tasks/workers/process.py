"""One worker process, seen from its parent: started on demand, killed at a time limit, replaced as it ages."""

import logging
import signal
import socket
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from chartlake.errors import ChartlakeError, DocumentError, Stage, Stopped, WorkerLost, without_details
from chartlake.metrics import WORKER_STARTS
from chartlake.processes import start_child, stop_child
from chartlake.settings import Settings
from chartlake.tasks.workers.channel import DUMP_STACK, Fault, LogLine, Notice, Relay
from chartlake.tasks.workers.limits import time_limits

logger = logging.getLogger(__name__)

PROGRAM = "chartlake.tasks.workers.worker_main"
_LOADING_SECONDS = 1800
_KILLED_FROM_OUTSIDE = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT)

# glibc would hand each page's images back to the kernel and fault them in again: a third of a digital page's time.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(16 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}

RelayTarget = Callable[[list[Any]], list[Any]]
Log = Callable[[int, str], None]
"""Takes a level and a line."""


@dataclass(frozen=True, slots=True)
class Call:
    """A request to a worker."""

    action: str
    arguments: tuple[Any, ...] = field(default=(), repr=False)
    stage: Stage = Stage.PAGE
    """The stage that it starts in."""
    pages: int = 1
    size: int = 0
    """With `pages`, what its time limits grow with: the bytes that it may download."""
    subject: str = ""
    """The ids that it concerns, for the log."""
    log: Log = logger.log


class Worker:
    """A child process. Calls take turns, and `close` ends the one that is under way."""

    def __init__(
        self, settings: Settings, scratch: Path, program: str | None = None, variables: Mapping[str, str] | None = None
    ) -> None:
        self._settings = settings
        self._scratch = scratch
        self._program = program or PROGRAM
        threads = str(settings.engine_threads)
        self._variables = {"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads, **_MALLOC, **(variables or {})}
        self._process: subprocess.Popen[bytes] | None = None
        self._channel: Connection | None = None
        self._turn = threading.RLock()
        self._closed = False
        self._is_loading = False
        self._pages = 0
        self._actions: set[str] = set()
        self._base_memory: int | None = None

    def call(self, call: Call, relay: RelayTarget | None = None, pages_drawn: int = 0) -> Any:
        """Raises `DocumentError`, with a code that names the stage, if the worker hangs or crashes."""
        with self._turn:
            if self._closed:
                raise Stopped
            if not self._is_alive():
                self._start()
                call.log(logging.DEBUG, f"Started a worker ({self._program.rpartition('.')[2]}).")
            answer = self._exchange(call, relay)
            self._age(call, pages_drawn)
            return answer

    def revive(self, call: Call, relay: RelayTarget | None = None) -> None:
        """Makes the call in a new process, if there is none."""
        if not self._is_alive() and not self._closed:
            self.call(call, relay)

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            stop_child(process)

    def stop(self) -> None:
        with self._turn:
            if self._process and self._channel:
                stop_child(self._process)
                self._channel.close()
            self._process = self._channel = self._base_memory = None
            self._pages = 0
            self._actions.clear()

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
            self._channel.send((self._settings, self._scratch))

    def _exchange(self, call: Call, relay: RelayTarget | None) -> Any:
        assert self._process and self._channel
        clock = _StageClock(call.stage, time_limits(self._settings, call.pages, call.size), self._is_loading)
        try:
            if not self._closed:
                self._channel.send((call.action, call.arguments, call.stage))
            while not self._closed and self._channel.poll(clock.seconds_left()):
                answer = self._channel.recv()
                if isinstance(answer, Stage | Notice):
                    clock.enter(answer)
                    self._is_loading = clock.state is Notice.LOADING
                    self._base_memory = None if self._is_loading else self._base_memory
                elif isinstance(answer, LogLine):
                    call.log(*answer)
                elif relay and isinstance(answer, Relay):
                    clock.enter(Notice.WAITING)
                    self._channel.send(_relayed(relay, answer))
                    clock.enter(clock.stage)
                elif isinstance(answer, Fault):
                    call.log(logging.ERROR, f"{call.subject}: {clock.stage.crash}, by {answer.description}")
                    if clock.stage is Stage.PAGE:
                        # The engine may be left in a state that fails every later page.
                        self.stop()
                    raise DocumentError(clock.stage.crash)
                elif isinstance(answer, Exception):
                    raise answer
                else:
                    call.log(logging.DEBUG, f"{call.subject}: {call.action} took {clock}.".removeprefix(": "))
                    return answer
            error = DocumentError(clock.stage.timeout)
            self._dump_stack()
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(0 if self._closed else 5)
            is_killed = self._process.returncode in _KILLED_FROM_OUTSIDE
            error = WorkerLost(clock.stage) if is_killed else DocumentError(clock.stage.crash)
        self.stop()
        if self._closed:
            raise Stopped
        if self._is_loading and not isinstance(error, WorkerLost):
            raise ChartlakeError("A worker died while it loaded its models. Check memory and the installation.")
        call.log(logging.WARNING, f"{call.subject}: {error.code}, after {clock}.".removeprefix(": "))
        raise error

    def _dump_stack(self) -> None:
        if self._settings.traceback_file and self._process and not self._closed:
            self._process.send_signal(DUMP_STACK)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(2)

    def _age(self, call: Call, pages_drawn: int) -> None:
        assert self._process
        self._pages += pages_drawn
        with suppress(psutil.Error):
            memory = psutil.Process(self._process.pid).memory_info().rss
            # Each action loads what it needs when it is first used, and that is no leak.
            if self._base_memory is None or call.action not in self._actions:
                self._base_memory = memory
            self._actions.add(call.action)
            has_grown = memory - self._base_memory > self._settings.worker_max_growth
            if has_grown or self._pages >= self._settings.worker_max_pages:
                call.log(logging.INFO, f"A worker is replaced after {self._pages} pages, at {memory >> 20} MiB.")
                self.stop()


class _StageClock:
    """The time that one call has spent in each stage, against that stage's limit."""

    def __init__(self, stage: Stage, limits: Mapping[Stage, float], is_loading: bool) -> None:
        self.stage = stage
        self.state: Stage | Notice = Notice.LOADING if is_loading else stage
        self._limits: dict[Stage | Notice, float] = {Notice.LOADING: _LOADING_SECONDS}
        self._limits.update(limits.items())
        self._spent: defaultdict[Stage | Notice, float] = defaultdict(float)
        self._since = time.monotonic()

    def enter(self, state: Stage | Notice) -> None:
        self._count()
        if state is Notice.PROGRESS:
            self._spent[self.state] = 0
            return
        self.state = state
        if isinstance(state, Stage):
            self.stage = state

    def seconds_left(self) -> float | None:
        self._count()
        return max(0, self._limits[self.state] - self._spent[self.state]) if self.state in self._limits else None

    def __str__(self) -> str:
        self._count()
        return ", ".join(f"{seconds:.3f} s in {state.name.lower()}" for state, seconds in self._spent.items())

    def _count(self) -> None:
        now = time.monotonic()
        self._spent[self.state] += now - self._since
        self._since = now


def _relayed(relay: RelayTarget, asked: Relay) -> list[Any] | Exception:
    """The worker waits for an answer, so a fault is one too."""
    try:
        return relay(asked.items)
    except (DocumentError, Stopped) as error:
        return error
    except Exception as error:
        return without_details(error)
