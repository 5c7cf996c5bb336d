"""The worker pool of a Dask worker. It lives from one task to the next, so that models stay loaded."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from chartlake.errors import ChartlakeError
from chartlake.models.registry import family_of
from chartlake.scratch import scratch_folder
from chartlake.storage import open_store
from chartlake.tasks.pipeline_version import pipeline_version
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.run_spec import RunSpec
from chartlake.tasks.workers.site_files import with_site_files

# A document's last task may run on another host, so nothing tells this one that its copy is done with.
_IDLE_COPY_SECONDS = 30


class _HostPool:
    def __init__(self, run: RunSpec) -> None:
        self.identity = run.settings, run.pipeline_version
        with ExitStack() as held:
            folder = held.enter_context(scratch_folder(run.settings.scratch_folder))
            settings = with_site_files(run.settings, open_store(run.lake, run.settings), run.site_files, folder)
            if pipeline_version(settings) != run.pipeline_version:
                raise ChartlakeError("A Dask worker has another release or other weights. Install the same everywhere.")
            # A large model is fed by several workers, so that pages are rendered and checked while it reads others.
            size = settings.worker_count if family_of(settings) else 1
            self.pool = held.enter_context(closing(WorkerPool(settings, size)))
            self._held = held.pop_all()
        self.users = 0
        self._closed = threading.Event()
        threading.Thread(target=self._tidy, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._held.close()

    def _tidy(self) -> None:
        while not self._closed.wait(_IDLE_COPY_SECONDS / 3):
            self.pool.copies.discard_idle(_IDLE_COPY_SECONDS)


_lock = threading.Lock()
_pools: list[_HostPool] = []


@contextmanager
def host_pool(run: RunSpec) -> Iterator[WorkerPool]:
    with _lock:
        host = next((host for host in _pools if host.identity == (run.settings, run.pipeline_version)), None)
        if host is None:
            # An engine that no run is using would hold the GPU's memory.
            for idle in [host for host in _pools if not host.users]:
                _pools.remove(idle)
                idle.close()
            _pools.append(host := _HostPool(run))
        host.users += 1
    try:
        yield host.pool
    finally:
        with _lock:
            host.users -= 1
