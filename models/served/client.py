"""Spreads pages over the replicas, and goes round those that are busy, gone or of another version."""

import random
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import httpx

from chartlake.errors import ChartlakeError, DocumentError, ErrorCode, SettingsError, Stopped
from chartlake.models.contract import EngineReading
from chartlake.models.served.replicas import open_client, ready_replicas
from chartlake.models.served.wire import IMAGES_ROUTE, PageImage, Readings
from chartlake.settings import Settings

_REST_SECONDS = 2
_OTHER_VERSION, _BUSY = 409, (429, 504)


@dataclass(slots=True)
class _Replica:
    url: str
    requests: int = 0
    free_at: float = 0


class ServiceClient:
    """A client of the OCR service's replicas. Thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._replicas = [_Replica(url.rstrip("/")) for url in settings.ocr_services]
        self._client = open_client(settings)
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def read(self, images: Sequence[PageImage]) -> list[EngineReading]:
        # No more than a worker's batch, so that an interactive page never waits behind several.
        size = self._pages_per_request
        requests = [images[start : start + size] for start in range(0, len(images), size)]
        with ThreadPoolExecutor(len(requests)) as threads:
            return [reading for readings in threads.map(self._read, requests) for reading in readings]

    def close(self) -> None:
        self._closed.set()
        self._client.close()

    @cached_property
    def _pages_per_request(self) -> int:
        return min(health.pages_per_request for health in ready_replicas(self._settings))

    def _read(self, images: Sequence[PageImage]) -> list[EngineReading]:
        give_up = None
        while True:
            replica = self._least_busy()
            answer = self._post(replica, images)
            rest: float = _REST_SECONDS
            if answer is not None and answer.status_code == 200:
                return Readings.model_validate_json(answer.content).readings
            if answer is not None and answer.status_code in _BUSY:
                wait = answer.headers.get("Retry-After", "")
                give_up, rest = None, min(int(wait), 30) if wait.isdecimal() else rest
            else:
                if answer is not None:
                    _raise_if_lasting(answer, replica)
                    # Behind a load balancer, the next request may well reach the right version.
                    rest = 0.1 if answer.status_code == _OTHER_VERSION and len(self._replicas) == 1 else rest
                give_up = give_up or time.monotonic() + self._settings.ocr_service_wait_seconds
                if time.monotonic() > give_up:
                    cause = "no answer" if answer is None else f"status {answer.status_code}"
                    raise ChartlakeError(f"No OCR service takes pages ({cause}). Check them, then run again.")
            replica.free_at = time.monotonic() + rest

    def _least_busy(self) -> _Replica:
        while not self._closed.wait(min(each.free_at for each in self._replicas) - time.monotonic()):
            with self._lock:
                if free := [each for each in self._replicas if each.free_at <= time.monotonic()]:
                    # At random among equals, since each worker process has a client of its own.
                    replica = min(free, key=lambda each: (each.requests, random.random()))
                    replica.requests += 1
                    return replica
        raise Stopped

    def _post(self, replica: _Replica, images: Sequence[PageImage]) -> httpx.Response | None:
        settings = self._settings
        follows = [index for index, image in enumerate(images) if image.follows]
        seconds = settings.service_base_seconds + settings.page_timeout_seconds * len(images)
        try:
            return self._client.post(
                replica.url + IMAGES_ROUTE,
                params={"fingerprint": settings.ocr_service_fingerprint, "follows": follows},
                files=[("file", ("page.png", image.png, "image/png")) for image in images],
                timeout=httpx.Timeout(seconds, connect=10),
            )
        except (httpx.HTTPError, RuntimeError):
            return None
        finally:
            with self._lock:
                replica.requests -= 1


def _raise_if_lasting(answer: httpx.Response, replica: _Replica) -> None:
    if answer.status_code == 401:
        raise SettingsError(f"The OCR service at {replica.url} refused the token. Check api_token.")
    if answer.status_code >= 500 or answer.status_code in (408, _OTHER_VERSION):
        return
    try:
        code = ErrorCode(answer.json()["error_code"])
    except (ValueError, LookupError, TypeError):
        raise ChartlakeError(
            f"{replica.url} refused a page (status {answer.status_code}). Check ocr_services, and any proxy's limits."
        ) from None
    raise DocumentError(code)
