import gc
import os
import uuid

import pytest

import chartlake  # noqa: F401  Switches telemetry off before any library is imported.
from chartlake.processes import collect_garbage_rarely
from tests.support.minio import Minio

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["MINIO_UPDATE"] = "off"
# Tests must never reach the servers, or follow the settings, of whoever runs them.
for name in [name for name in os.environ if name.startswith(("CHARTLAKE_", "PREFECT_API_", "AWS_PROFILE"))]:
    del os.environ[name]
# Each core has a test process already, and idle threads of numpy and torch spin.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
collect_garbage_rarely()


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def own_prefect_home(tmp_path_factory):
    os.environ["PREFECT_HOME"] = str(tmp_path_factory.mktemp("prefect-home"))


@pytest.fixture(scope="session", autouse=True)
def forked_workers():
    from tests.support.forks import fork_server, fork_workers

    fork_workers()
    with fork_server():
        yield


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.variables.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture
def bucket(minio):
    """Makes a new bucket and returns its URI."""
    return lambda: minio.new_bucket(f"test-{uuid.uuid4().hex[:12]}")


@pytest.fixture(params=["folder", "s3"])
def place(request, tmp_path):
    """Makes a new folder, or a new bucket prefix, and returns its URI."""

    def new_folder():
        folder = tmp_path / uuid.uuid4().hex[:8]
        folder.mkdir()
        return str(folder)

    if request.param == "folder":
        return new_folder
    new_bucket = request.getfixturevalue("bucket")
    return lambda: f"{new_bucket()}/some/prefix"


@pytest.fixture
def ingest():
    """A whole run in this process, without Prefect. Returns its summary."""
    from tests.support.runs import run_pipeline

    return run_pipeline


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


@pytest.fixture
def faults(tmp_path):
    """Its `variables` give a command the worker that misbehaves."""
    from tests.support.faults import Faults

    return Faults(tmp_path / "faults")


@pytest.fixture
def faulty_worker(faults, monkeypatch):
    """Gives that worker, with an open gate, to the runs of this process."""
    from tests.support.faults import PROGRAM

    monkeypatch.setenv("FAULTY_WORKER_LOG", faults.variables["FAULTY_WORKER_LOG"])
    monkeypatch.setenv("FAULTY_WORKER_GATE", "open")
    monkeypatch.setattr("chartlake.tasks.workers.process.PROGRAM", PROGRAM)
    return faults
