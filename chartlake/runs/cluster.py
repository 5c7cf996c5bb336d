"""Runs tasks on a standing Dask cluster, through prefect-dask."""

import logging
import socket
import time
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from typing import Any

import httpx
from prefect.settings import get_current_settings

from chartlake.errors import ChartlakeError, SettingsError, Stage, WorkerLost
from chartlake.runs.runners import result_future
from chartlake.settings import Settings
from chartlake.tasks.prefect_task import PipelineTask
from chartlake.tasks.workers.retries import with_retries

logger = logging.getLogger(__name__)

# Two tasks share a Dask worker, so that its processes have work while one task starts or ends.
_SHARE_OF_A_WORKER = 0.5
_LOOK_SECONDS = 1


class ClusterRunner:
    """Only addresses, settings and codes pass through Dask: its workers use the source and the lake themselves."""

    def __init__(self, settings: Settings) -> None:
        try:
            from prefect_dask.task_runners import DaskTaskRunner
        except ImportError:
            raise SettingsError('dask_scheduler needs Dask. Install the extra: pip install ".[cluster]".') from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self._settings = settings
        self._held = ExitStack()
        self._runner = self._held.enter_context(
            DaskTaskRunner(address=settings.dask_scheduler, client_kwargs={"timeout": 5})
        )
        self._next_look = 0.0
        self._last_offer = time.monotonic()
        self.offered = 0.0
        """How much of `dask_resource` its workers had at the last look."""

    def wait_for_workers(self) -> None:
        self.check()
        while not self.offered:
            time.sleep(_LOOK_SECONDS)
            self.check()

    def check(self) -> None:
        """Raises once no worker has offered the resource for too long. Dask itself would wait for ever."""
        if time.monotonic() < self._next_look:
            return
        resource = self._settings.dask_resource
        try:
            workers = self._runner.client.scheduler_info(n_workers=-1)["workers"].values()
        except Exception:
            raise self._unreachable() from None
        self.offered = float(sum(worker.get("resources", {}).get(resource, 0) for worker in workers))
        self._next_look = time.monotonic() + _LOOK_SECONDS
        if self.offered:
            self._last_offer = time.monotonic()
        elif time.monotonic() - self._last_offer > self._settings.dask_wait_seconds:
            raise ChartlakeError(f'No Dask worker offers {resource}. Start one with --resources "{resource}=1".')

    def submit(self, task: PipelineTask, **parameters: Any) -> Future[Any]:
        """The result is `WorkerLost` if Dask gave up on the task, because several of its workers died with it."""
        from dask import annotate

        try:
            with annotate(resources={self._settings.dask_resource: _SHARE_OF_A_WORKER}):
                if self._workers_reach_prefect:
                    return result_future(
                        self._runner.submit(task.prefect_task, parameters).wrapped_future, self._translated
                    )
                plain = self._runner.client.submit(with_retries, partial(task.fn, **parameters), pure=False)
                return result_future(plain, self._translated)
        except Exception:
            raise self._unreachable() from None

    def close(self) -> None:
        with suppress(Exception):
            self._held.close()

    @cached_property
    def _workers_reach_prefect(self) -> bool:
        """A task run starts only where the server can be reached."""
        url = httpx.URL(get_current_settings().api.url or "")
        address = url.host, url.port or (443 if url.scheme == "https" else 80)
        if not url.host:
            return False
        if all(self._runner.client.run(_accepts_connections, address).values()):
            return True
        logger.info("The Dask workers cannot reach the Prefect server, so it will not show their tasks.")
        return False

    def _translated(self, error: BaseException) -> BaseException:
        from distributed import KilledWorker

        if isinstance(error, ChartlakeError):
            return error
        return WorkerLost(Stage.PAGE) if isinstance(error, KilledWorker) else self._unreachable()

    def _unreachable(self) -> ChartlakeError:
        return ChartlakeError(
            f"The Dask cluster at {self._settings.dask_scheduler} failed or cannot be reached. "
            "Check dask_scheduler, and that its workers have this release of chartlake."
        )


def _accepts_connections(address: tuple[str, int]) -> bool:
    with suppress(OSError), socket.create_connection(address, timeout=3):
        return True
    return False
