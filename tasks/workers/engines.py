"""A page worker's engine, and its way to a shared model or the OCR service. No image goes through the parent."""

import fcntl
import random
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from chartlake.models.contract import Engine, EngineReading
from chartlake.models.registry import family_of, load_engine
from chartlake.models.vlm.generation import Completion, Request
from chartlake.settings import Settings
from chartlake.tasks.workers.channel import Channel, Notice
from chartlake.tasks.workers.saved_images import with_images_saved
from chartlake.tasks.workers.shared_networks import SharedNetworks

if TYPE_CHECKING:
    from chartlake.models.served.wire import PageImage
    from chartlake.models.vlm.server import ServerBackend


class SharedModel:
    """The large model as a page worker's backend: a server, or the process that the parent keeps for each GPU."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.is_urgent = False

    def warm_up(self) -> None:
        if self._server:
            with self._channel.stage(Notice.WAITING):
                self._server.warm_up()

    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        requests = [replace(request, is_urgent=self.is_urgent) for request in requests]
        if self._server:
            with self._channel.stage(Notice.WAITING):
                return self._server.generate(requests)
        with tempfile.TemporaryDirectory(dir=self._channel.scratch) as folder:
            return self._channel.relay(with_images_saved(requests, Path(folder)))

    @cached_property
    def _server(self) -> "ServerBackend | None":
        settings = self._channel.settings
        if not settings.vlm_server or not (family := family_of(settings)):
            return None
        from chartlake.models.vlm.server import ServerBackend

        return ServerBackend(family, settings, self._slot)

    @contextmanager
    def _slot(self) -> Iterator[None]:
        """One of `vlm_server_concurrency` lock files, which all workers share and a killed one frees."""
        count = self._channel.settings.vlm_server_concurrency
        for tried, number in enumerate(random.sample(range(count), count), start=1):
            with (self._channel.scratch / f"slot-{number}").open("ab") as slot, suppress(BlockingIOError):
                fcntl.flock(slot, fcntl.LOCK_EX | (fcntl.LOCK_NB if tried < count else 0))
                yield
                return


def load_worker_engine(channel: Channel, model: SharedModel, settings: Settings) -> Engine:
    with channel.loading():
        if not settings.ocr_services:
            return load_engine(settings, model, SharedNetworks(channel))
        from chartlake.models.served.client import ServiceClient
        from chartlake.models.served.engine import ServedEngine

        client = ServiceClient(settings)

    def send(images: "list[PageImage]") -> list[EngineReading]:
        with channel.stage(Notice.WAITING):
            return client.read(images)

    return ServedEngine(settings, send)
