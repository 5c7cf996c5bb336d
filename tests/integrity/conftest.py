from types import SimpleNamespace

import pytest

from chartlake.apps.integrity import rebuilding
from chartlake.settings import Settings
from chartlake.tasks.workers.pool import WorkerPool
from tests.review.site import site  # noqa: F401


@pytest.fixture(scope="module")
def _workers():
    # The chunks of the reviewed site are cut so.
    pool = WorkerPool(Settings(small_section_tokens=0), 1)
    yield pool
    pool.close()


@pytest.fixture
def shared_workers(_workers, monkeypatch):
    """Workers take seconds to start, so repairs in a folder share them."""
    shared = SimpleNamespace(submit=_workers.submit, call_gate_worker=_workers.call_gate_worker, close=lambda: None)
    monkeypatch.setattr(rebuilding, "WorkerPool", lambda settings, size: shared)
