"""A real Dask scheduler and worker processes, which share nothing with the flow but MinIO."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

from chartlake.errors import ChartlakeError
from chartlake.tasks.workers.pool import WorkerPool
from tests.support.lakes import checkpoints, contents, put, record
from tests.support.minio import free_port, wait_until


@pytest.fixture
def cluster(minio, tmp_path):
    address = f"tcp://127.0.0.1:{free_port()}"
    with ExitStack() as held, (tmp_path / "dask.log").open("w") as log:

        def dask(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            variables = {**os.environ, "TMPDIR": str(tmp_path)}
            process = held.enter_context(subprocess.Popen(command, cwd=tmp_path, env=variables, stderr=log))
            held.callback(process.kill)
            return process

        def add_worker(*options):
            return dask("worker", address, "--host", "127.0.0.1", "--no-nanny", "--nthreads", "1", *options)

        dask("scheduler", "--host", address)
        wait_until(lambda: "Scheduler at" in (tmp_path / "dask.log").read_text(), what="the scheduler")
        yield address, add_worker


def test_pages_go_to_the_cluster_and_survive_a_killed_worker(cluster, bucket, ingest, monkeypatch, tmp_path):
    address, add_worker = cluster
    source, lake, clean = bucket(), bucket(), bucket()
    for number in range(4):
        put(source, f"zebra-{number}.pdf", record(*(f"walrus {number} {page}" for page in range(15))))
    ingest(source, clean)
    doomed, _ = (add_worker("--resources", "GPU=1") for _ in range(2))
    wait_until(lambda: (tmp_path / "dask.log").read_text().count("Registered to") == 2, what="the workers")
    monkeypatch.delattr(WorkerPool, "checkpoint_page")
    read_before_the_kill = []

    def kill_one():
        wait_until(lambda: len(checkpoints(lake)) > 5, 300)
        doomed.kill()
        read_before_the_kill.extend(checkpoints(lake))

    killer = threading.Thread(target=kill_one)
    killer.start()
    run = ingest(source, lake, dask_scheduler=address).run
    killer.join()
    assert len(read_before_the_kill) < run.pages_read == 60
    assert contents(lake) == contents(clean)
    assert not any(word in (tmp_path / "dask.log").read_text() for word in ("zebra", "walrus"))


def test_a_cluster_that_cannot_do_the_work_is_an_error_not_a_wait(cluster, bucket, ingest):
    address, add_worker = cluster
    source = bucket()
    put(source, "a.pdf", record("a"))
    add_worker()
    with pytest.raises(ChartlakeError, match="No Dask worker offers GPU"):
        ingest(source, bucket(), dask_scheduler=address, dask_wait_seconds=3)
    with pytest.raises(ChartlakeError, match="cannot be reached"):
        ingest(source, bucket(), dask_scheduler=f"tcp://127.0.0.1:{free_port()}")
