"""Sends pages to a standing Dask cluster. Only addresses go out and only error codes come back."""

import logging
import threading
import time
from contextlib import suppress
from typing import Any

from chartlake.errors import ChartlakeError, DocumentError, ErrorCode, SettingsError, Stopped
from chartlake.models.registry import pages_in_flight
from chartlake.settings import Settings
from chartlake.storage.base import ObjectInfo
from chartlake.tasks.pages.checkpoints import Checkpoints
from chartlake.tasks.pages.cluster_worker import PageOrder, checkpoint_page

_LOST_WORKER_TRIES = 3
_POLL_SECONDS = 1


class Cluster:
    def __init__(self, settings: Settings, source_root: str, lake: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise SettingsError('dask_scheduler needs Dask. Install the extra: pip install ".[cluster]".') from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self._settings = settings
        self._source_root, self._lake = source_root, lake
        self._closed = threading.Event()
        try:
            self._client = Client(settings.dask_scheduler, timeout=5, set_as_default=False)
        except (OSError, ValueError):
            raise self._unreachable() from None
        try:
            offered = self._await_workers()
        except BaseException:
            self.close()
            raise
        self.pages_in_flight = settings.dask_pages_in_flight or max(2, round(2 * offered * pages_in_flight(settings)))

    def checkpoint_page(self, info: ObjectInfo, checkpoints: Checkpoints, page_number: int) -> None:
        from distributed import KilledWorker

        order = PageOrder(
            self._settings,
            self._source_root,
            info,
            self._lake,
            checkpoints.content_sha256,
            checkpoints.fingerprint,
            page_number,
        )
        # A fraction, so that as many pages meet on one worker as its engine wants in a batch.
        resources = {self._settings.dask_resource: 1 / pages_in_flight(self._settings)}
        for _ in range(_LOST_WORKER_TRIES):
            # Dask gives up on a task that was on several workers as they died, be it innocent or not.
            with suppress(KilledWorker):
                if fault := self._result(checkpoint_page, order, resources):
                    raise fault
                return
        raise DocumentError(ErrorCode.WORKER_LOST)

    def close(self) -> None:
        self._closed.set()
        with suppress(Exception):
            self._client.close(timeout=2)

    def _result(self, function: Any, order: PageOrder, resources: dict[str, float]) -> Exception | None:
        from distributed import KilledWorker

        try:
            future = self._client.submit(function, order, resources=resources, pure=False)
            while True:
                try:
                    fault: Exception | None = future.result(timeout=_POLL_SECONDS * 5)
                    return fault
                except TimeoutError:
                    self._await_workers()
        except (ChartlakeError, KilledWorker):
            raise
        except Exception:
            raise Stopped if self._closed.is_set() else self._unreachable() from None

    def _await_workers(self) -> float:
        """How much of the resource the cluster offers. Dask itself would wait for ever on none."""
        resource, give_up = self._settings.dask_resource, time.monotonic() + self._settings.dask_wait_seconds
        while True:
            workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
            if offered := sum(worker.get("resources", {}).get(resource, 0) for worker in workers):
                return float(offered)
            if time.monotonic() > give_up:
                raise ChartlakeError(f'No Dask worker offers {resource}. Start one with --resources "{resource}=1".')
            if self._closed.wait(_POLL_SECONDS):
                raise Stopped

    def _unreachable(self) -> ChartlakeError:
        return ChartlakeError(
            f"The Dask cluster at {self._settings.dask_scheduler} failed or cannot be reached. "
            "Check dask_scheduler, and that its workers have this release of chartlake."
        )
