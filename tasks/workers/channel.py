"""The messages between a worker and its parent, and the worker's end of their channel."""

import faulthandler
import logging
import resource
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from chartlake.errors import ChartlakeError, DocumentError, SettingsError, Stage, Stopped, describe_fault
from chartlake.logs import PACKAGE_LOGGER, apply_log_settings, open_traceback_file
from chartlake.processes import adopt_channel
from chartlake.settings import Settings

logger = logging.getLogger(__name__)

Actions = Mapping[str, Callable[..., object]]

DUMP_STACK = signal.SIGUSR1
"""Makes a worker write its stack to `traceback_file`, and end."""


class Notice(Enum):
    """What a worker says about its time, besides the `Stage` that it enters."""

    LOADING = auto()
    """It loads libraries or weights, which no document is to blame for."""
    WAITING = auto()
    """It waits for a server, whose client has time limits of its own."""
    PROGRESS = auto()
    """The time limit of its stage starts again."""


class Relay(NamedTuple):
    """Requests for the model that the workers share. The wait for it counts against no time limit."""

    items: list[Any]


class LogLine(NamedTuple):
    level: int
    message: str


class Fault(NamedTuple):
    """An unexpected exception, by its type and place."""

    description: str


class Channel:
    """The worker's end. It answers one request at a time."""

    def __init__(self) -> None:
        self._connection = Connection(adopt_channel())
        self._sending = threading.Lock()
        # A core dump would hold page images.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        self.settings: Settings
        self.scratch: Path
        self.settings, self.scratch = self._connection.recv()
        self._state: Stage | Notice = Stage.PAGE
        PACKAGE_LOGGER.setLevel(logging.DEBUG)
        PACKAGE_LOGGER.addHandler(_Forwarder(self._send))
        self._keep_tracebacks()

    def serve(self, load_actions: Callable[["Channel"], Actions]) -> None:
        actions = None
        while True:
            action, arguments, self._state = self._connection.recv()
            try:
                actions = actions or load_actions(self)
                answer = actions[action](*arguments)
            except (DocumentError, ChartlakeError, Stopped) as error:
                answer = error
            except Exception as error:
                answer = Fault(describe_fault(error))
            self._send(answer)

    def report_progress(self) -> None:
        self._send(Notice.PROGRESS)

    def relay(self, items: list[Any]) -> list[Any]:
        self._send(Relay(items))
        answer = self._connection.recv()
        if isinstance(answer, Exception):
            raise answer
        return list(answer)

    @contextmanager
    def stage(self, state: Stage | Notice) -> Iterator[None]:
        """Tells the parent whose time limit applies. An unexpected exception leaves it so, to name the stage."""
        before = self._state
        self._enter(state)
        try:
            yield
        except (DocumentError, ChartlakeError, Stopped):
            self._enter(before)
            raise
        self._enter(before)

    @contextmanager
    def loading(self) -> Iterator[None]:
        with self.stage(Notice.LOADING):
            try:
                yield
            except ChartlakeError:
                raise
            except Exception as error:
                # No page is involved in loading, so the message is safe to show.
                cause = " ".join(f"{describe_fault(error)}: {error}".split())
                raise ChartlakeError(f"A worker cannot start: {cause}. Check the installation.") from None

    def _enter(self, state: Stage | Notice) -> None:
        if state is not self._state:
            self._state = state
            self._send(state)

    def _send(self, message: object) -> None:
        with self._sending:
            self._connection.send(message)

    def _keep_tracebacks(self) -> None:
        if path := self.settings.traceback_file:
            try:
                apply_log_settings(self.settings)
            except SettingsError as error:
                # A cluster's host may lack the folder, and should read pages all the same.
                logger.warning("%s", error)
                return
            faulthandler.enable(open_traceback_file(path))
            faulthandler.register(DUMP_STACK, open_traceback_file(path), chain=True)


class _Forwarder(logging.Handler):
    """Sends chartlake's own log lines to the parent. A library's might quote a page, and are dropped."""

    def __init__(self, send: Callable[[object], None]) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send(LogLine(record.levelno, record.getMessage()))
