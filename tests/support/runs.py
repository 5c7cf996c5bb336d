import os
import threading

from chartlake.flows.pipeline import Pipeline
from chartlake.runs.request import Request
from chartlake.settings import Settings
from chartlake.tasks.discover.selection import Selection
from chartlake.tasks.pipeline_version import pipeline_version
from chartlake.tasks.workers import process
from chartlake.tasks.workers.pool import WorkerPool

_POOLS_KEPT = 4
_pools = []
_lock = threading.Lock()


def request_for(source, lake, delete=False, allow_mass_delete=False, selection=None, max_seconds=None, **settings):
    return Request(
        source=str(source),
        lake=str(lake),
        settings=Settings(**{"workers": 1, **settings}),
        selection=selection or Selection(),
        delete=delete,
        allow_mass_delete=allow_mass_delete,
        max_seconds=max_seconds,
    )


def run_pipeline(source, lake, **options):
    """Workers take seconds to start, so runs with the same settings and environment share them."""
    pipeline = Pipeline(request_for(source, lake, **options))
    settings = pipeline.request.settings
    variables = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    identity = settings, pipeline_version(settings), process.PROGRAM, variables
    with _lock:
        kept = next((each for each in _pools if each[0] == identity), None)
        if kept:
            _pools.remove(kept)
    pool = kept[1] if kept else WorkerPool(settings, settings.workers)
    try:
        summary = pipeline.run(pool=pool)
    except BaseException:
        pool.close()
        raise
    with _lock:
        _pools.append((identity, pool))
    close_pools(keep=_POOLS_KEPT)
    return summary


def close_pools(keep=0):
    with _lock:
        while len(_pools) > keep:
            _pools.pop(0)[1].close()
