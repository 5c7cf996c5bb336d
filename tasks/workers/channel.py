"""The child's end of a worker's channel: it answers one request at a time."""

import resource
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from chartlake.errors import ChartlakeError, DocumentError, Stopped, describe_fault
from chartlake.processes import adopt_channel
from chartlake.settings import Settings

Actions = Mapping[str, Callable[..., object]]


class Notice(Enum):
    """Each starts the time limit anew."""

    LOADING = "work that no page is to blame for has begun"
    WORKING = "the work on the request goes on"


class Relay(NamedTuple):
    """Work for what the workers share, such as the large model. The wait for it counts against no time limit."""

    items: list[Any]


class Channel:
    def __init__(self) -> None:
        self._connection = Connection(adopt_channel())
        # A core dump would hold page images.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        self.settings: Settings = self._connection.recv()

    def serve(self, load_actions: Callable[["Channel"], Actions]) -> None:
        actions = None
        while True:
            action, arguments = self._connection.recv()
            try:
                actions = actions or load_actions(self)
                answer = actions[action](*arguments)
            except (DocumentError, ChartlakeError, Stopped) as error:
                answer = error
            except Exception as error:
                answer = RuntimeError(describe_fault(error))
            self._connection.send(answer)

    def notify(self, notice: Notice = Notice.WORKING) -> None:
        self._connection.send(notice)

    def relay(self, items: list[Any]) -> list[Any]:
        self._connection.send(Relay(items))
        answer = self._connection.recv()
        if isinstance(answer, Exception):
            raise answer
        return list(answer)

    @contextmanager
    def loading(self) -> Iterator[None]:
        self.notify(Notice.LOADING)
        try:
            yield
        except ChartlakeError:
            raise
        except Exception as error:
            # No page is involved in loading, so the message is safe to show.
            cause = " ".join(f"{describe_fault(error)}: {error}".split())
            raise ChartlakeError(f"The OCR engine cannot start: {cause}. Check the installation.") from None
        self.notify()
